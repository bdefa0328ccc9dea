import { shortHash } from '../../base/hash.ts';
import { isRecord, type Json, type JsonObject } from '../../base/json/json.ts';
import type { AssistantMessage } from '../../core/model/message.ts';
import type { ModelReply, ModelRequest } from '../../core/model/model.ts';
import { objectOf, textOf } from '../fields.ts';
import { mapSchemas } from '../portable/tool-schema.ts';

const ACCEPTED_KEY = /^[\w.-]{1,64}$/;

type Names = Map<string, string>;

const renamedSchemas = new WeakMap<JsonObject, { input: JsonObject; aliases: Names }>();

/** Messages refuses a property such as `$filter`. The model sees an alias, and everything else sees the real name. */
export function withPlainKeys(request: ModelRequest) {
  const renamed = request.tools.map((tool) => ({ tool, ...renamedSchema(tool.input) }));
  const aliases: Names = new Map(renamed.flatMap((one) => [...one.aliases]));
  if (aliases.size === 0) return { request, restoreKeys: (reply: ModelReply) => reply };
  const originals: Names = new Map([...aliases].map(([key, alias]) => [alias, key]));
  const aliased = new Set(renamed.flatMap((one) => (one.aliases.size > 0 ? one.tool.name : [])));
  const renameCalls = (message: AssistantMessage, names: Names): AssistantMessage => ({
    ...message,
    calls: message.calls.map((call) =>
      aliased.has(call.name) ? { ...call, args: renameKeys(call.args, names) } : call,
    ),
  });
  return {
    request: {
      ...request,
      tools: renamed.map(({ tool, input }) => ({ ...tool, input })),
      messages: request.messages.map((one) => (one.role === 'assistant' ? renameCalls(one, aliases) : one)),
    },
    restoreKeys: (reply: ModelReply) => ({ ...reply, message: renameCalls(reply.message, originals) }),
  };
}

function renamedSchema(schema: JsonObject) {
  const known = renamedSchemas.get(schema);
  if (known) return known;
  const aliases: Names = new Map();
  const aliasOf = (key: string) => {
    if (ACCEPTED_KEY.test(key)) return key;
    // The hash keeps `$filter` apart from `filter` and `@filter`.
    const alias = `${key.replace(/[^\w.-]/g, '').slice(0, 56)}_${shortHash(key).slice(0, 6)}`;
    aliases.set(key, alias);
    return alias;
  };
  const input = mapSchemas(schema, (node) => {
    const properties = Object.entries(objectOf(node.properties)).map(([key, value]) => [aliasOf(key), value]);
    return {
      ...node,
      ...(properties.length > 0 && { properties: Object.fromEntries(properties) }),
      ...(Array.isArray(node.required) && { required: node.required.map((key) => aliasOf(textOf(key))) }),
    };
  });
  renamedSchemas.set(schema, { input, aliases });
  return { input, aliases };
}

function renameKeys(value: Json, names: Names): Json {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, names));
  if (!isRecord(value)) return value;
  const members = Object.entries(objectOf(value));
  return Object.fromEntries(members.map(([key, member]) => [names.get(key) ?? key, renameKeys(member, names)]));
}
