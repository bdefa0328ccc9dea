import { delimiter, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { describeError } from '../../base/error.ts';
import { restoreLongIntegers, withMarkedIntegers } from '../../base/json/integers.ts';
import { markingFetch } from '../../base/json/integers-stream.ts';
import type { JsonObject } from '../../base/json/json.ts';
import { clip } from '../../base/text.ts';
import { VERSION } from '../../base/version.ts';
import type { Env } from '../../core/run.ts';
import { fillVariables, type McpServerSpec } from '../../core/spec/mcp.ts';
import { LONGEST_TIMER_MS } from '../../core/step-context.ts';
import type { ToolDefinition, ToolResult } from '../../core/tool.ts';
import { answerOf, definitionOf, resultOf, resultValidator } from './content.ts';
import { markMessage } from './integers.ts';
import { patientFetch } from './rate-limit.ts';
import { TreeTransport } from './stdio.ts';

const DEFAULT_START_SECONDS = 30;
/** The journal enforces a call's deadline, so the client's own must never fire. */
const NO_DEADLINE_MS = LONGEST_TIMER_MS;
const GOODBYE_MS = 1000;
const INHERITED = ['HOME', 'LOGNAME', 'SHELL', 'TERM', 'USER', 'LANG', 'TMPDIR', 'SYSTEMROOT', 'APPDATA'];
const IDEMPOTENCY_KEY = 'retake/idempotencyKey';

export interface Launch {
  spec: McpServerSpec;
  /** The folder of the suite that names the server. */
  folder: string;
  project: string;
  env: Env;
  workspace: string | undefined;
  /** Aborts the server's start. */
  signal: AbortSignal;
}

/** One trial's connection to one server. Its errors do not name the server. */
export class Connection {
  readonly tools: ToolDefinition[] = [];
  readonly #client: Client;
  readonly #transport: TreeTransport | StreamableHTTPClientTransport;
  readonly #abandon = new AbortController();
  readonly #startMs: number;

  /** Discovers the server's revision, unless it is known to be an older one, and lists its tools. */
  static async open(launch: Launch, isOlder: boolean): Promise<Connection> {
    const connection = new Connection(launch, isOlder);
    try {
      await connection.#start(launch.signal);
      return connection;
    } catch (error) {
      const transport = connection.#transport;
      const hasQuit = transport instanceof TreeTransport && transport.ending !== undefined;
      const explained = connection.#explain(error);
      await connection.close();
      // Some older servers quit when the first request is not their handshake.
      if (hasQuit && !isOlder && !launch.signal.aborted) return Connection.open(launch, true);
      throw explained;
    }
  }

  private constructor(launch: Launch, isOlder: boolean) {
    this.#startMs = Math.ceil((launch.spec.start_timeout_seconds ?? DEFAULT_START_SECONDS) * 1000);
    this.#transport = transportOf(launch, this.#abandon.signal);
    const probe = { timeoutMs: launch.spec.url ? this.#startMs : this.#startMs / 2 };
    this.#client = new Client(
      { name: 'retake-evals', version: VERSION },
      {
        capabilities: { elicitation: { form: {} } },
        versionNegotiation: { mode: isOlder ? 'legacy' : 'auto', probe },
        jsonSchemaValidator: resultValidator,
      },
    );
    this.#client.setRequestHandler('elicitation/create', (request) => answerOf(request, launch.spec.answers));
  }

  get isOlder(): boolean {
    return this.#client.getProtocolEra() !== 'modern';
  }

  /** What the server refuses is a failed call. A server that is gone throws. */
  async call(name: string, args: JsonObject, idempotencyKey: string, signal: AbortSignal): Promise<ToolResult> {
    const params = { name, arguments: args, _meta: { [IDEMPOTENCY_KEY]: idempotencyKey } };
    try {
      return resultOf(await this.#client.callTool(params, { signal, timeout: NO_DEADLINE_MS }));
    } catch (error) {
      const keptAsking = error instanceof SdkError && error.code === SdkErrorCode.InputRequiredRoundsExceeded;
      if (error instanceof ProtocolError || keptAsking) return { status: 'failed', output: describeError(error) };
      throw this.#explain(error);
    }
  }

  async close(): Promise<void> {
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      const goodbye = this.#transport.terminateSession().catch(() => {});
      await Promise.race([goodbye, setTimeout(GOODBYE_MS, undefined, { ref: false })]);
    }
    await Promise.allSettled([this.#client.close(), this.#transport.close()]);
  }

  async #start(signal: AbortSignal): Promise<void> {
    const deadline = AbortSignal.timeout(Math.min(this.#startMs, NO_DEADLINE_MS));
    let giveUp = () => {};
    const givenUp = new Promise<never>((_, reject) => {
      giveUp = () => {
        reject(new Error(deadline.aborted ? `no answer within ${this.#startMs / 1000} s` : 'the trial has ended'));
        this.#abandon.abort();
      };
    });
    signal.throwIfAborted();
    for (const cause of [signal, deadline]) cause.addEventListener('abort', giveUp);
    const options = { timeout: NO_DEADLINE_MS };
    try {
      const listing = this.#client
        .connect(this.#transport, options)
        .then(() => this.#client.listTools(undefined, options));
      this.tools.push(...(await Promise.race([listing, givenUp])).tools.map(restoreLongIntegers).map(definitionOf));
    } finally {
      for (const cause of [signal, deadline]) cause.removeEventListener('abort', giveUp);
    }
  }

  #explain(error: unknown): Error {
    if (!(this.#transport instanceof TreeTransport)) return new Error(clip(describeError(error), 500));
    const { ending = describeError(error), log } = this.#transport;
    const lines = log.split('\n').filter((line) => line.trim() && !/^\s+at /.test(line));
    return new Error([ending, ...lines.slice(-8)].join('\n  '));
  }
}

/** The client's own transport cannot write a `bigint`. `markingFetch` puts the digits back. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    return super.send(withMarkedIntegers(message), options);
  }
}

function transportOf({ spec, folder, project, env, workspace }: Launch, signal: AbortSignal) {
  const fill = (text: string) =>
    fillVariables(text, env, (name) => {
      throw new Error(`the variable ${name} is not set`);
    }).replaceAll('<workspace>', () => {
      if (workspace === undefined) throw new Error('<workspace> needs agent.workspace');
      return workspace;
    });
  const fillAll = (texts: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, fill(text)]));
  if (spec.url) {
    return new HttpTransport(new URL(fill(spec.url)), {
      fetch: markingFetch(markMessage, patientFetch),
      requestInit: { headers: fillAll(spec.headers) },
    });
  }
  const PATH = [join(project, 'node_modules', '.bin'), env.PATH].filter(Boolean).join(delimiter);
  const inherited = Object.fromEntries(INHERITED.map((name) => [name, env[name]]));
  const options = { cwd: spec.cwd ?? folder, env: { ...inherited, PATH, ...fillAll(spec.env) }, signal };
  return new TreeTransport([spec.command ?? '', ...(spec.args ?? [])].map(fill), options);
}
