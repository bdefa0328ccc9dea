import { isRecord, type Json, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import { clip } from '../../base/text.ts';
import type { Log } from '../../core/importer.ts';
import type { Grade } from '../../core/trial.ts';
import { objectOf, objectsOf, textOf } from '../../providers/fields.ts';
import { isOnScale, numberOf, scoreGrade } from '../reward.ts';

/** Inspect's own values for its letters and words. */
const WORDS = new Map(Object.entries({ C: 1, P: 0.5, I: 0, N: 0, YES: 1, NO: 0 }));

interface Score {
  scorer: string;
  name: string;
  value: Json | undefined;
  explanation: string;
}

/** The scores that exceed 1 somewhere in a log. They are on another scale, so 1 is not a pass. */
export type Scales = ReadonlyMap<string, 'count' | 'unknown'>;

const numberIn = ({ value }: Score) => WORDS.get(textOf(value).toUpperCase()) ?? numberOf(value);

function scoresOf(sample: JsonObject): Score[] {
  return Object.entries(objectOf(sample.scores)).flatMap(([scorer, score]) => {
    const explanation = textOf(objectOf(score).explanation);
    const members = (name: string, value: Json | undefined): Score[] =>
      isRecord(value)
        ? Object.entries(value).flatMap(([key, one]) => members(`${name}.${key}`, one as Json))
        : [{ scorer, name, value, explanation }];
    return members(scorer, objectOf(score).value);
  });
}

/** Where a scorer gives a verdict such as `true` or `C`, the whole numbers beside it count things. */
export async function readScales(log: Log): Promise<Scales> {
  const large = new Map<string, Score>();
  const fractional = new Set<string>();
  const withVerdict = new Set<string>();
  for await (const { value: record } of log.records({ quiet: true })) {
    for (const score of [record, ...objectsOf(record.samples)].flatMap(scoresOf)) {
      const number = numberIn(score);
      if (Number.isNaN(number)) continue;
      if (!isOnScale(number)) large.set(score.name, score);
      if (!Number.isInteger(number)) fractional.add(score.name);
      if (typeof score.value === 'boolean' || WORDS.has(textOf(score.value).toUpperCase()))
        withVerdict.add(score.scorer);
    }
  }
  const scales = new Map<string, 'count' | 'unknown'>();
  for (const [name, { scorer }] of large) {
    const isCount = name !== scorer && withVerdict.has(scorer) && !fractional.has(name);
    if (isCount) log.warn(`${name} is a count, and is left out of the grades`);
    scales.set(name, isCount ? 'count' : 'unknown');
  }
  return scales;
}

export function gradesOf(sample: JsonObject, scales: Scales): Grade[] {
  return scoresOf(sample).flatMap((score): Grade[] => {
    const { name: grader, value, explanation } = score;
    if (scales.get(grader) === 'count') return [];
    const shown = clip(stringifyJson(value ?? null), 60);
    if (scales.has(grader) || !isOnScale(numberIn(score))) {
      return [{ grader, verdict: 'unknown', reason: `the score ${shown} is on no known scale of pass and fail` }];
    }
    return [scoreGrade(grader, numberIn(score), explanation ? `${shown}: ${clip(explanation, 500)}` : shown)];
  });
}
