import * as z from 'zod';
import type { Transcript } from '../../core/transcript.ts';
import { type Finding, passIf, SHOWN_CHARS, show } from '../finding.ts';

export const inSchema = z
  .enum(['answer', 'any_reply'])
  .optional()
  .describe('The text to read. By default the answer, and under `not` every reply.');

export interface Reading {
  /** Undefined where the text is not enough to decide. */
  isMet: boolean | undefined;
  observed: string;
}

export interface TextCheck {
  claim: string;
  in: z.infer<typeof inSchema>;
  isNegated: boolean;
  /** Whether the check can also be met by several replies between them. */
  spansReplies?: boolean;
}

/** Every reply of the agent itself, after any change by its `after_model` hook. */
function repliesOf({ events }: Transcript): string[] {
  const replies: string[] = [];
  for (const event of events) {
    if (event.agent !== undefined) continue;
    if (event.type === 'model_call' && !event.purpose) {
      replies.push(event.message.commentary ?? '', event.message.refusal ?? '', event.message.text);
    } else if (event.type === 'harness' && event.part === 'hook' && event.message.startsWith(AFTER_MODEL)) {
      replies.splice(-1, 1, event.action === 'rewrite' ? event.message.slice(AFTER_MODEL.length) : '');
    }
  }
  return replies.filter((reply) => reply.trim() !== '');
}

/** How the event of a hook that rejected or rewrote a reply begins. The new text follows. */
const AFTER_MODEL = 'after_model: ';

/** As a reader sees it. Models write curly quotes and special spaces where a suite's author types plain ones. */
function asTyped(text: string): string {
  return text
    .normalize()
    .replace(/\p{Cf}|\r(?=\n)/gu, '')
    .replace(/\p{Zs}/gu, ' ')
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[‐‑]/g, '-');
}

/** A YAML block leaves a line break after its text, with which a forbidden text would be found only at a line's end. */
export function soughtText(written: string, isNegated: boolean): string {
  return isNegated ? written.replace(/(?<=[^\s\\])\n$/, '') : written;
}

/** The one way in which graders reach the agent's words, so that a missing answer passes nothing, even under `not`. */
export function checkAnswer(transcript: Transcript, check: TextCheck, read: (text: string) => Reading): Finding {
  const { answer, stop } = transcript;
  const readsAll = check.in ? check.in === 'any_reply' : check.isNegated;
  const earlier = readsAll ? repliesOf(transcript).filter((reply) => reply !== answer) : [];
  const missing = stop ? `there is no answer, as the trial ended in ${stop}` : 'the transcript holds no answer';
  const readStrictly = (text: string) => {
    const reading = read(text);
    const typed = check.isNegated && !reading.isMet ? asTyped(text) : text;
    const second = typed === text ? reading : read(typed);
    return second.isMet ? second : reading;
  };
  const last = answer === null ? { isMet: undefined, observed: missing } : readStrictly(answer);
  const together = check.spansReplies && earlier.length > 0 ? [[...earlier, answer ?? ''].join('\n')] : [];
  const readings = [last, ...(last.isMet ? [] : [...earlier, ...together].map(readStrictly))];
  if ((readsAll || check.isNegated) && transcript.stated?.mayLackReplies) {
    readings.push({ isMet: undefined, observed: 'part of the log could not be read' });
  }
  const { isMet, observed } =
    readings.find((one) => one.isMet) ?? readings.find((one) => one.isMet === undefined) ?? last;
  const subject = earlier.length > 0 ? 'a reply' : 'the answer';
  return { verdict: isMet === undefined ? 'unknown' : passIf(isMet), subject, claim: check.claim, observed };
}

/** Quotes the answer, from shortly before `index` if that would otherwise be out of sight. */
export function showAnswer(answer: string, index = 0): string {
  if (answer.length <= SHOWN_CHARS || index < SHOWN_CHARS / 2) return show(answer);
  return show(`…${answer.slice(index - SHOWN_CHARS / 4).toWellFormed()}`);
}
