import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BetaManagedAgentsEventParams as Outgoing } from '@anthropic-ai/sdk/resources/beta/sessions/events';
import { withMarkedIntegers } from '../../base/json/integers.ts';
import { type JsonObject, mapStrings } from '../../base/json/json.ts';
import type { StepContext } from '../../core/step-context.ts';
import { readAnthropicUsage } from '../../providers/anthropic/client.ts';
import { objectOf } from '../../providers/fields.ts';
import { asProviderError } from '../../providers/http/failures.ts';
import { Feed } from './feed.ts';
import { once, type Service } from './service.ts';
import type { Setup } from './setup.ts';

const REMOVAL_MS = 15_000;
const POLL_MS = 200;

interface Created {
  what: string;
  remove(options: { signal: AbortSignal }): Promise<unknown>;
}

/** One trial's agent, environment and session on the service. Used only inside journal steps, so never on replay. */
export class Remote {
  readonly #service: Service;
  readonly #closing = new AbortController();
  readonly #created: Created[] = [];
  #opening: Promise<string> | undefined;
  #feed: Feed | undefined;

  constructor(service: Service) {
    this.#service = service;
  }

  get isCutOff(): boolean {
    return this.#feed?.isBroken ?? false;
  }

  /** Sends these events, and waits for the session's next. Whatever goes wrong comes back as a `failure` event. */
  async exchange(setup: Setup, outgoing: Outgoing[], step: StepContext): Promise<JsonObject> {
    const service = this.#service;
    const { signal } = this.#closing;
    try {
      this.#opening ??= step.offClock(this.#open(wellFormed(setup)));
      const id = await this.#opening;
      this.#feed ??= new Feed(service, id, signal);
      if (outgoing.length > 0) {
        const send = () =>
          service.sessions.events.send(id, { events: wellFormed(outgoing) }, { signal: AbortSignal.any([signal]) });
        await once(service, send, signal);
      }
      const event = objectOf(await this.#feed.next());
      if (event.type !== 'span.model_request_end') return event;
      const { usage } = readAnthropicUsage(event.model_usage);
      return { ...event, list_cost_usd: (usage && service.pricer?.(usage)) ?? null };
    } catch (error) {
      return { type: 'failure', ...service.explain(error) };
    }
  }

  /** Interrupts the session and removes all that was created. Gives a message for each thing that is left. */
  async close(): Promise<string[]> {
    this.#closing.abort();
    await this.#opening?.catch(() => {});
    const left: string[] = [];
    for (const { what, remove } of this.#created.toReversed()) {
      const signal = AbortSignal.timeout(REMOVAL_MS);
      const attempt = () =>
        remove({ signal }).catch((error) => {
          if (asProviderError(error).details.status !== 404) throw error;
        });
      await this.#service.persist(attempt, signal).catch((error) => {
        left.push(`${what} is left on the service: ${this.#service.explain(error).message}`);
      });
    }
    return left;
  }

  /** A request to create is never aborted: without its reply, there would be no id to remove. */
  async #open({ budget, ...definition }: Setup): Promise<string> {
    const service = this.#service;
    const { agents, environments, sessions } = service;
    const { signal } = this.#closing;
    const name = `retake-${randomUUID()}`;

    const agent = await once(service, () => agents.create(withMarkedIntegers({ ...definition, name })), signal);
    this.#created.push({ what: `the agent ${agent.id}`, remove: (options) => agents.archive(agent.id, {}, options) });

    const networking = { type: 'limited', allow_package_managers: false, allow_mcp_servers: false } as const;
    const config = { type: 'cloud', networking } as const;
    const { id: environment_id } = await once(service, () => environments.create({ name, config }), signal);
    this.#created.push({
      what: `the environment ${environment_id}`,
      remove: (options) => environments.delete(environment_id, {}, options),
    });

    const session = { agent: agent.id, environment_id, title: name, ...(budget && { budget }) };
    const { id } = await once(service, () => sessions.create(session), signal);
    this.#created.push({ what: `the session ${id}`, remove: (options) => this.#endSession(id, options) });
    return id;
  }

  /** A running session cannot be deleted. One that waits for us is interrupted too, in case our answer is on its way. */
  async #endSession(id: string, options: { signal: AbortSignal }): Promise<void> {
    const { sessions } = this.#service;
    const fresh = () => ({ signal: AbortSignal.any([options.signal]) });
    await sessions.events.send(id, { events: [{ type: 'user.interrupt' }] }, fresh()).catch((error) => {
      // A session that has ended takes no events.
      if (asProviderError(error).kind !== 'rejected') throw error;
    });
    while (['running', 'rescheduling'].includes((await sessions.retrieve(id, {}, fresh())).status)) {
      await sleep(POLL_MS, undefined, options);
    }
    await sessions.delete(id, {}, fresh());
  }
}

/** Half a surrogate pair is not Unicode, and the whole request would be refused for it. */
function wellFormed<T>(value: T): T {
  return mapStrings(value, (text) => text.toWellFormed());
}
