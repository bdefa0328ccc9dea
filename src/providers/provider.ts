import type { Json, JsonObject } from '../base/json/json.ts';
import type { ModelReply, ModelRequest } from '../core/model/model.ts';
import type { Usage } from '../core/model/usage.ts';

export interface WireOptions {
  stream: boolean;
  /** Responses only: have the vendor store replies, and send only what is new. */
  chain: boolean;
}

/** One protocol's translation to and from the neutral types. It does no input or output, and needs no SDK. */
export interface Wire {
  /** Relative to the base URL. */
  readonly path: string;
  requestBody(request: ModelRequest, options: WireOptions): JsonObject;
  /**
   * The body that an unstreamed request would have got, from each event's data as `jsonOrText` reads it.
   * Throws `ProviderError` for a stream that holds an error or was cut.
   */
  foldStream(events: readonly Json[]): JsonObject;
  /** Throws `ProviderError` for a body that is no reply. `turn` names calls that came without an id. Not yet priced. */
  readReply(body: JsonObject, turn: number): ModelReply;
  /** The `usage` field that these events or bodies add up to, however the reply ended. */
  usageIn(received: readonly Json[]): JsonObject;
  readUsage(reported: Json | undefined): Usage | null;
  /** The field of this request that limits the reply's tokens, and the least that it may be. */
  outputLimit?(request: JsonObject): { field: string; least: number };
  /** Model calls that the vendor made for this reply, and bills apart from its `usage`. `model` is set for another one. */
  sideCalls?(body: JsonObject): { model: string | undefined; usage: Usage }[];
  /** What is billed beyond the four token counts, in the units of the price catalogue. */
  surcharges?(body: JsonObject): Record<string, number>;
}
