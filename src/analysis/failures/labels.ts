import { clip } from '../../base/text.ts';
import type { StopReason } from '../../core/event.ts';
import type { Cause, Grade } from '../../core/trial.ts';

/** A cause in words. Trials with one `title` are a group, and rare causes are merged under their `family`. */
export interface CauseLabel {
  title: string;
  family: string;
  tool?: string | undefined;
}

const MAX_TITLE_CHARS = 160;

const FAMILIES: Record<Cause['kind'], string> = {
  missing_call: 'An expected call was not made',
  extra_call: 'An unwanted call was made',
  wrong_argument: 'A call had a wrong argument',
  tool_error: 'A tool failed',
  invalid_call: 'A call was invalid',
  denial: 'A call was denied',
  missing_output: 'The agent left out something that it had to say',
  cut_off: 'The conversation ran out of steps',
};

export function causeLabel({ kind, tool, field }: Cause): CauseLabel {
  const titles: Partial<typeof FAMILIES> = {
    missing_call: `Missing call of ${tool}`,
    extra_call: `Unwanted call of ${tool}`,
    wrong_argument: `Wrong ${field} in a call of ${tool}`,
    tool_error: `The tool ${tool} failed`,
    invalid_call: `Invalid call of ${tool}`,
    denial: `A call of ${tool} was denied`,
  };
  return { title: clip(titles[kind] ?? FAMILIES[kind], MAX_TITLE_CHARS), family: FAMILIES[kind], tool };
}

export function stopLabel(stop: StopReason): CauseLabel {
  return { title: `The trial ended in ${stop}`, family: 'The trial ended early' };
}

const CHECK_FAMILIES = new Map([
  ['contains', 'The answer lacks the expected text'],
  ['equals', 'The answer is not the expected one'],
  ['matches', 'The answer does not match its pattern'],
  ['number', 'The answer has a wrong number'],
  ['json_schema', 'The answer does not fit its schema'],
  ['state', 'The state is not as expected'],
  ['at_most', 'The trial used more than it may'],
  ['not', 'Something forbidden happened'],
]);

/** A reason up to its first semicolon outside quotes: what was expected. */
const EXPECTATION = /^(?:"(?:[^"\\]|\\.)*"|[^;])*/;
/** Words, with the punctuation that ids, dates and amounts have inside. */
const WORDS = /[\p{Sc}#]?[\w@]+(?:[-.,:/][\w@]+)*%?/gu;
/** Expectations that say no more than their family once ids and amounts are left out. */
const SAYS_NO_MORE =
  /^expected (a (reward|score) of …|the answer to ((contain|equal) "?…"?|have … as its last number))$/;

/** For a grade that names no cause: the check itself. */
export function checkLabel({ grader, criterion, reason }: Grade): CauseLabel {
  const family = CHECK_FAMILIES.get(grader) ?? `A check by ${grader} failed`;
  if (criterion !== undefined)
    return { title: `The criterion ${criterion} was not met`, family: 'A criterion was not met' };
  if (!reason.startsWith('expected ')) return { title: family, family };
  // A user's grader has one expectation, and tells its failures apart in its own words.
  const words = grader === 'code' ? reason : (EXPECTATION.exec(reason)?.[0] ?? '');
  const general = words.replace(WORDS, (word) => (/[\d@]/.test(word) ? '…' : word));
  return { title: SAYS_NO_MORE.test(general) ? family : clip(`E${general.slice(1)}`, MAX_TITLE_CHARS), family };
}
