import type { AppStart, HttpOutcome, Steps } from '../../core/journal.ts';

// What passes between Retake and a worker, as JSON. A worker only reports and obeys, so it can be in any language.

export interface Setup extends Omit<AppStart, 'env'> {
  type: 'setup';
  file: string;
  exportName: string;
  gateway: { url: string; token: string };
  freezesClock: boolean;
  /** Whether connections that cannot be recorded may be made. Those to `live` always may. */
  mayGoOut: boolean;
  live: string[];
}

export interface AppInput {
  prompt: string;
  /** The whole conversation, ending with `prompt`. */
  messages: { role: 'user' | 'assistant'; content: string }[];
  session: string;
}

/** Headers are left out, so credentials in them never leave the worker. */
export type Ask =
  | { kind: 'http'; method: string; url: string; text?: string; base64?: string }
  | { kind: 'function'; name: string; args: string };

export type Outcome = HttpOutcome | Steps['function']['output'];

export type ToWorker =
  | Setup
  | { type: 'message'; input: AppInput }
  /** Do what was asked for real, and send `performed`. */
  | { type: 'perform'; id: number }
  | { type: 'outcome'; id: number; outcome: Outcome; delayMs?: number };

export type FromWorker =
  | { type: 'ask'; id: number; ask: Ask }
  | { type: 'performed'; id: number; outcome: Outcome }
  /** The recorded function `name` may have sent an HTTP request. */
  | { type: 'inner-request'; name: string }
  /** A connection, a program or a native add-on whose traffic is not seen. */
  | { type: 'unseen'; target: string; isRefused: boolean }
  /**
   * `isDone` is false where the app has left work for later. `isReusable` is false where this trial could affect the
   * next one in the same process.
   */
  | { type: 'answer'; text: string; isDone: boolean; isReusable: boolean }
  | { type: 'failed'; message: string };

export const EMBEDDINGS_URL = 'https://api.openai.com/v1/embeddings';
