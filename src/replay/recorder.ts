import { firstDifference, mapStrings, stringifyJson } from '../base/json/json.ts';
import type { Steps } from '../core/journal.ts';
import type { Message } from '../core/model/message.ts';
import { LITERAL_MARK, REDACTED } from '../core/secrets/hidden.ts';
import { hasOwnMarks } from '../core/secrets/own-marks.ts';
import type { Redactor } from '../core/secrets/redact.ts';
import type { CassetteLine } from './cassette-file.ts';
import type { StepLine, StoredMessage, StoredModelInput } from './cassette-format.ts';
import type { StepAnswer, StepSource } from './journal.ts';
import { isModelStep } from './step-kinds.ts';

/** Records what another source answers, in the order asked, with each message written once. */
export class Recorder {
  readonly #lines: CassetteLine[] = [];
  readonly #threads = new Map<string, { settings: object; messages: readonly Message[] }>();
  readonly #stepOfReply = new Map<Message, number>();
  readonly #stepOfOutput = new Map<string, number>();
  readonly #linesWithOwnMarks = new Set<CassetteLine>();
  #steps = 0;

  get lines(): readonly CassetteLine[] {
    return this.#lines;
  }

  wrap(source: StepSource): StepSource {
    return async (request) => {
      const input = isModelStep(request) ? this.#storeRequest(request.input) : request.input;
      const line: StepLine = { step: request.kind, input, output: undefined, timeout: undefined, ms: 0 };
      const number = ++this.#steps;
      this.#lines.push(line);
      const result = await source(request);
      this.#storeAnswer(line, number, result);
      return result;
    };
  }

  /** The lines as they are stored: scrubbed whole, since the suite itself may have put a secret into a request. */
  serialise(redactor: Redactor): string[] {
    const spellOut = (text: string) => {
      if (!text.includes(REDACTED)) return text;
      const [spelled, scrubbed] = [text.replaceAll(REDACTED, LITERAL_MARK), redactor.text(text)];
      // A mark may be part of a secret, which would not be found once the mark was spelled out.
      const isSafe = scrubbed === text || redactor.text(spelled).replaceAll(LITERAL_MARK, REDACTED) === scrubbed;
      return isSafe ? spelled : text;
    };
    // A result may reach the model inside other text, so the messages of tools are spelled out with it.
    const literalRoles = this.#linesWithOwnMarks.size > 0 ? ['user', 'tool'] : ['user'];
    const withLiteralMarks = (line: CassetteLine) => {
      if ('settings' in line) return mapStrings(line, spellOut);
      if (this.#linesWithOwnMarks.has(line)) return { ...line, output: mapStrings(line.output, spellOut) };
      if (line.step !== 'model') return line;
      const input = line.input as StoredModelInput;
      // A judge's prompt is scrubbed before it is sent, so its marks do hide secrets.
      if (input.thread === 'judge') return line;
      const add = input.add.map((message) =>
        'role' in message && literalRoles.includes(message.role) ? mapStrings(message, spellOut) : message,
      );
      return { ...line, input: { ...input, add } };
    };
    return this.#lines.map((line) => stringifyJson(redactor.value(withLiteralMarks(line))));
  }

  #storeRequest({ thread, messages, ...settings }: Steps['model']['input']): StoredModelInput {
    const last = this.#threads.get(thread);
    if (!last || firstDifference(last.settings, settings)) this.#lines.push({ thread, settings });
    this.#threads.set(thread, { settings, messages: [...messages] });
    let keep = 0;
    while (keep < messages.length && messages[keep] === last?.messages[keep]) keep++;
    return { thread, keep, add: messages.slice(keep).map((message) => this.#storeMessage(message)) };
  }

  #storeMessage(message: Message): StoredMessage {
    const reply = this.#stepOfReply.get(message);
    if (reply) return { reply_of: reply };
    if (message.role !== 'tool' || message.media) return message;
    const { role, callId, name, text, isError } = message;
    const output = this.#stepOfOutput.get(text);
    return output ? { role, callId, name, isError, output_of: output } : message;
  }

  #storeAnswer(line: StepLine, number: number, result: StepAnswer): void {
    line.ms = result.durationMs;
    if (result.ended !== 'done') {
      line.timeout = true;
      return;
    }
    const { value } = result;
    line.output = value;
    if (hasOwnMarks(value)) this.#linesWithOwnMarks.add(line);
    if (line.step === 'model' && 'finish' in value) this.#stepOfReply.set(value.message, number);
    // The latest step wins, whichever of two overlapping ones answered first.
    if (line.step === 'tool' && 'output' in value) {
      this.#stepOfOutput.set(value.output, Math.max(number, this.#stepOfOutput.get(value.output) ?? 0));
    }
  }
}
