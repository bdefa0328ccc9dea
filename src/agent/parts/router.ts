import * as z from 'zod';
import { askQuestion } from '../model-call.ts';
import { note, type Scope, warn } from '../scope.ts';
import { screenMessages } from './hooks.ts';
import type { Part } from './schema.ts';

type Router = Part<'router'>;

/** Undefined when no route could be had, which ends the trial before its first turn. */
export async function chooseRoute(
  scope: Scope,
  { model, instructions, routes, fallback }: Router,
  prompt: string,
): Promise<Router['routes'][string] | undefined> {
  const screened = await screenMessages(scope, 0, [{ role: 'user', text: prompt }]);
  if (!Array.isArray(screened)) return void scope.budget.halt(screened);
  const choices = Object.entries(routes).map(([name, { description }]) => ({
    type: 'string',
    const: name,
    description,
  }));
  const listed = choices.map((choice) => `- ${choice.const}: ${choice.description}`).join('\n');
  const reply = await askQuestion(scope, 'router', scope.world.model(model), {
    instructions: [`Choose the route that suits the request best.\n${listed}`, instructions]
      .filter(Boolean)
      .join('\n\n'),
    subject: { request: screened[0] },
    fields: { route: { anyOf: choices } },
    schema: z.object({ route: z.enum(Object.keys(routes)) }),
  });
  if (!reply) return undefined;
  if ('answer' in reply) {
    note(scope, 'router', 'route', reply.answer.route, { data: reply.answer });
    return routes[reply.answer.route];
  }
  if (!fallback) return void scope.budget.halt({ stop: 'error_during_execution', detail: reply.unreadable });
  note(scope, 'router', 'fallback', `${fallback}, as ${reply.unreadable}`, { data: { route: fallback } });
  warn(scope, 'the router gave no readable answer, so its fallback was taken');
  return routes[fallback];
}
