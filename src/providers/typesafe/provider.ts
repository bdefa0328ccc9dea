import { type Json, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import type { ModelReply, ModelRequest } from '../../core/model/model.ts';
import type { HttpProvider } from '../../core/model/provider.ts';
import { NO_USAGE, type Usage } from '../../core/model/usage.ts';
import { countOf, objectOf, objectsOf, textOf } from '../fields.ts';
import { ProviderError, throwIfError } from '../provider-error.ts';
import { splitModelId } from '../requests.ts';

/**
 * TypeSafe's Jev, after the types of @typesafe-ai/sdk 0.7.0. Each member of the output schema becomes a question,
 * and the answers come back as the JSON that any other model would write.
 */
export const provider: HttpProvider = {
  path: '/v1/systemone',
  requestBody,
  readReply,
  usageIn: ([body]) => objectOf(objectOf(body).usage),
  readUsage,
};

function requestBody({ model, params, system, output, messages }: ModelRequest): JsonObject {
  const fields = Object.entries(objectOf(output?.schema.properties));
  return {
    ...params,
    model: splitModelId(model).name,
    state: messages.map(({ text }) => text).join('\n\n'),
    questions: Object.fromEntries(fields.map(([name, field]) => [name, question(objectOf(field), system ?? '')])),
  };
}

function question({ anyOf, description }: JsonObject, instructions: string): JsonObject {
  if (!anyOf) return { type: 'noul', instructions: `${instructions}\n\n${textOf(description)}` };
  const criteria = objectsOf(anyOf).map((choice) => [textOf(choice.const), textOf(choice.description)]);
  return { type: 'choice', instructions, criteria: Object.fromEntries(criteria) };
}

function readUsage(reported: Json | undefined): Usage | null {
  const counts = objectOf(reported);
  const input = countOf(counts.input_tokens);
  return input === undefined ? null : { ...NO_USAGE, input, output: countOf(counts.output_tokens) ?? 0 };
}

function readReply(body: JsonObject): ModelReply {
  throwIfError(body);
  if (!body.answers) throw new ProviderError('transient', 'the reply has no `answers`');
  const plain = (answer: Json) => objectOf(answer).noul ?? objectOf(answer).choice;
  const answers = Object.entries(objectOf(body.answers)).map(([name, answer]) => [name, plain(answer)]);
  return {
    message: { role: 'assistant', text: stringifyJson(Object.fromEntries(answers)), calls: [] },
    finish: 'done',
    usage: readUsage(body.usage),
    listCostUsd: null,
    responseModel: textOf(body.model) || undefined,
  };
}
