import { HarnessError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { Message } from '../../core/model/message.ts';
import { isStub } from '../../core/spec/model.ts';
import { consult } from '../model-call.ts';
import type { Scope } from '../scope.ts';
import type { FollowUp, FollowUps } from './schema.ts';

const DONE = '[DONE]';
/** The word that ends the conversation, with any emphasis, quotes or full stop around it. */
const DONE_AS_WRITTEN = /[*_`"]{0,3}\[DONE\][*_`".!]{0,4}/g;
const DEFAULT_MAX_MESSAGES = 5;
const ROLE = `You play a user who is talking to an agent. Write only the user's next message. When you have nothing more to say, write ${DONE} alone.`;

export type UserTurn = FollowUp & { from: 'script' | 'model' };

/** Gives the user's reply to each answer: first the task's follow-ups, then a model's. Undefined: no more turns. */
export function createUser(
  scope: Scope,
  prompt: string,
  followUps: FollowUps,
): (answer: string) => Promise<UserTurn | undefined> {
  const messages: Message[] = [];
  // What the user's model has not been sent yet. It sees what a user would, and no tool call.
  let heard = [`You said: ${prompt}`];
  let scripted = 0;
  let played = 0;
  let isDone = false;
  return async (answer) => {
    heard.push(`The agent said: ${answer}`);
    const next = followUps[scripted++];
    if (next) {
      const followUp = typeof next === 'string' ? { say: next } : next;
      heard.push(`You said: ${followUp.say}`);
      return { ...followUp, from: 'script' };
    }
    const { user } = scope.parts;
    if (!user || isDone || user.max_messages === 0) return undefined;
    if (played >= (user.max_messages ?? DEFAULT_MAX_MESSAGES)) {
      const detail = `the simulated user reached max_messages after ${plural(played, 'message')}, and had not finished`;
      scope.budget.halt({ stop: 'error_max_user_messages', detail });
      return undefined;
    }
    played++;
    messages.push({ role: 'user', text: heard.join('\n\n') });
    heard = [];
    const system = `${ROLE}\n\n${user.instructions}`;
    const model = scope.world.model(user.model);
    const reply = await consult(scope, 'user', model, { system, tools: [], messages });
    if (!reply) return undefined;
    messages.push(reply);
    // A reply that was refused or cut off is empty too. Taking it for the end would pass an unfinished conversation.
    if (!reply.text.trim() && !isStub(model.spec)) {
      throw new HarnessError(`the simulated user gave neither a message nor ${DONE}`);
    }
    isDone = reply.text.includes(DONE);
    const say = reply.text.replace(DONE_AS_WRITTEN, '').trim();
    return say ? { say, from: 'model' } : undefined;
  };
}
