import type { ReadableSpan } from '@opentelemetry/sdk-trace-node';
import { plural } from '../base/text.ts';
import type { Env } from '../core/run.ts';
import { createExporter, type Exporter } from './exporter.ts';
import { type ExporterVariable, exporterVariable } from './settings.ts';

// Sizes are in characters of JSON. Collectors commonly refuse requests above 4 MB.
const BATCH_CHARS = 1_000_000;
const BACKLOG_CHARS = 4 * BATCH_CHARS;
/** After a failed request, sending pauses for this many times as long as the request took. */
const PAUSE_FACTOR = 10;

export function openCollector(endpoint: ExporterVariable, env: Env): Pick<Collector, 'add' | 'drained' | 'close'> {
  const protocol = exporterVariable(env, 'PROTOCOL');
  // The variable is often set for other programs, which is no reason to stop a run.
  if (protocol?.value.toLowerCase() === 'grpc') {
    const warning =
      `${protocol.name}=grpc is not supported, so no span was sent: use http/protobuf or http/json. ` +
      "Collectors take these on port 4318, beside gRPC's 4317. traces.jsonl has all the spans.";
    return { add() {}, drained: () => undefined, close: async () => [warning] };
  }
  return new Collector(createExporter(endpoint, env));
}

/**
 * Sends spans one request at a time; what gathers meanwhile is the next batch. The SDK's batch processor drops spans
 * when its queue is full, whereas this asks the run to wait.
 */
class Collector {
  private readonly exporter: Exporter;
  private queue: { span: ReadableSpan; chars: number }[] = [];
  private queuedChars = 0;
  private sending: Promise<void> | undefined;
  private pausedUntilMs = 0;
  private total = 0;
  private received = 0;
  private firstCause: string | undefined;

  constructor(exporter: Exporter) {
    this.exporter = exporter;
  }

  add(spans: readonly ReadableSpan[], totalChars: number): void {
    this.total += spans.length;
    if (performance.now() < this.pausedUntilMs) return;
    const chars = Math.ceil(totalChars / spans.length);
    for (const span of spans) this.queue.push({ span, chars });
    this.queuedChars += chars * spans.length;
    this.sending ??= this.sendAll();
  }

  drained(): Promise<void> | undefined {
    return this.queuedChars > BACKLOG_CHARS ? this.sending : undefined;
  }

  async close(): Promise<string[]> {
    await this.sending;
    await this.exporter.close();
    if (this.received === this.total) return [];
    const missed = `${plural(this.total - this.received, 'span')} (${this.received} arrived)`;
    return [
      `The collector at ${this.exporter.origin} missed ${missed}: ${this.firstCause}. traces.jsonl has them all.`,
    ];
  }

  private async sendAll(): Promise<void> {
    while (this.queue.length > 0) {
      const batch = this.takeBatch();
      const startMs = performance.now();
      const failure = await this.exporter.send(batch);
      this.received += batch.length - (failure?.missed ?? 0);
      this.firstCause ??= failure?.cause;
      if (failure?.isDown) {
        this.pausedUntilMs = performance.now() + PAUSE_FACTOR * (performance.now() - startMs);
        this.queue = [];
        this.queuedChars = 0;
      }
    }
    this.sending = undefined;
  }

  private takeBatch(): ReadableSpan[] {
    let count = 0;
    let chars = 0;
    for (const queued of this.queue) {
      if (count > 0 && chars + queued.chars > BATCH_CHARS) break;
      chars += queued.chars;
      count++;
    }
    this.queuedChars -= chars;
    return this.queue.splice(0, count).map(({ span }) => span);
  }
}
