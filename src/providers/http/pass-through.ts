import type { Json } from '../../base/json/json.ts';
import { listOf, objectOf, textOf } from '../fields.ts';
import { throwIfError } from '../provider-error.ts';
import type { ReplyListener } from './exchange.ts';

const LAST_EVENT = /^(\[DONE\]|message_stop|response\.(completed|incomplete|failed))$/;

/** Passes one attempt's stream on to a program as it arrives, and keeps a reply that is not streamed. */
export class PassThrough implements ReplyListener {
  /** Whether the program has been sent anything. */
  hasBegun = false;
  whole: { type: string; text: string } | undefined;
  readonly #pass: (contentType: string, piece: string) => void;
  readonly #hidesUsage: boolean;
  #unsent = '';
  #lastEvent: Json | undefined;

  /** `hidesUsage` drops the chunk that holds only the usage, for a program that did not ask for it. */
  constructor(pass: (contentType: string, piece: string) => void, hidesUsage: boolean) {
    this.#pass = pass;
    this.#hidesUsage = hidesUsage;
  }

  onEvent(event: Json, data: string): void {
    throwIfError(objectOf(event));
    this.#lastEvent = event;
    const { usage, choices } = objectOf(event);
    if (this.#hidesUsage && !(usage && listOf(choices).length === 0))
      this.#unsent += `data: ${data.replaceAll('\n', '\ndata: ')}\n\n`;
  }

  onPiece(contentType: string, piece: string): boolean {
    if (!this.#hidesUsage) this.#unsent += piece;
    // Nothing is sent before the first event, so that a stream that opens with an error can be retried.
    if (this.#lastEvent === undefined) return false;
    this.hasBegun = true;
    this.#pass(contentType || 'text/event-stream', this.#unsent);
    this.#unsent = '';
    // The program acts on the last event at once, however long the connection stays open.
    return LAST_EVENT.test(textOf(objectOf(this.#lastEvent).type ?? this.#lastEvent));
  }

  onBody(type: string, text: string): void {
    this.whole = { type, text };
  }
}
