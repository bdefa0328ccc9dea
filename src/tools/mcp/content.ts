import type {
  CallToolResult,
  ElicitRequest,
  ElicitResult,
  jsonSchemaValidator,
  Tool,
} from '@modelcontextprotocol/client';
import { jsonOrText, objectOf } from '../../base/fields.ts';
import { restoreLongIntegers } from '../../base/json/integers.ts';
import {
  canonicalJson,
  isDeeperThan,
  type Json,
  type JsonObject,
  MAX_DEPTH,
  parseJson,
  stringifyJson,
} from '../../base/json/json.ts';
import { jsonSchemaProblem, schemaMismatch } from '../../base/json/schema.ts';
import { type RawMedia, resultOfParts } from '../../core/media-input.ts';
import { withinResultLimit } from '../../core/result-limit.ts';
import type { ToolDefinition, ToolResult } from '../../core/tool.ts';

export function definitionOf({ name, title, description, inputSchema }: Tool): ToolDefinition {
  const { $schema: _dialect, ...input } = inputSchema;
  return { name, description: description ?? title ?? '', input: usable(input as JsonObject) };
}

/**
 * A server's schema is not the user's to mend. What a check here would trip over, such as a pattern in another
 * language's dialect, is dropped: the server checks its arguments itself.
 */
function usable(schema: JsonObject): JsonObject {
  if (!jsonSchemaProblem(schema)) return schema;
  const isBroken = (key: string, value: Json) => {
    if (key === 'pattern' || key === '$ref' || key === '$dynamicRef') {
      const { $defs = {}, definitions = {} } = schema;
      const alone: JsonObject =
        key === 'pattern'
          ? { pattern: value }
          : { [key]: value, $defs: shells($defs), definitions: shells(definitions) };
      return typeof value === 'string' && jsonSchemaProblem(alone) !== undefined;
    }
    return key === 'patternProperties' && jsonSchemaProblem({ patternProperties: shells(value) }) !== undefined;
  };
  return parseJson(
    stringifyJson(schema, (key, value) => (isBroken(key, value as Json) ? undefined : value)),
  ) as JsonObject;
}

/** The same names with empty schemas. */
function shells(schemas: Json): JsonObject {
  return Object.fromEntries(Object.keys(Object(schemas)).map((name) => [name, {}]));
}

/** Checks structured results in place of the client's own validator, which would take a marked integer for text. */
export const resultValidator: jsonSchemaValidator = {
  getValidator<T>(written: object) {
    const { $schema: _dialect, ...schema } = restoreLongIntegers(written) as JsonObject;
    const checkable = usable(schema);
    const isCheckable = !jsonSchemaProblem(checkable);
    return (result: unknown) => {
      const errorMessage = isCheckable && schemaMismatch(checkable, restoreLongIntegers(result));
      return errorMessage
        ? { valid: false, data: undefined, errorMessage }
        : { valid: true, data: result as T, errorMessage: undefined };
    };
  },
};

/** Sounds, and files that are neither images nor PDFs, are named and left out. */
export function resultOf({ content = [], structuredContent, isError }: CallToolResult): ToolResult {
  const parts = content.map((part): string | RawMedia => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return `[${part.name}: ${part.uri}]`;
    if (part.type === 'image') return { type: 'image', bytes: Buffer.from(part.data, 'base64') };
    if (part.type !== 'resource') return `[${part.mimeType} left out]`;
    if ('text' in part.resource) return part.resource.text;
    const { uri, mimeType = '', blob } = part.resource;
    const isPdf = mimeType.startsWith('application/pdf') || /\.pdf$/i.test(uri);
    if (!isPdf && !mimeType.startsWith('image/')) return `[${uri} left out]`;
    return { type: isPdf ? 'document' : 'image', bytes: Buffer.from(blob, 'base64'), name: uri.split('/').at(-1) };
  });
  if (structuredContent !== undefined) {
    if (isDeeperThan(structuredContent, MAX_DEPTH))
      return { status: 'failed', output: `The tool ran, but its result is nested deeper than ${MAX_DEPTH} levels.` };
    const structured = restoreLongIntegers(structuredContent);
    if (!repeats(structured, parts)) parts.push(stringifyJson(structured));
  }
  return withinResultLimit(resultOfParts(isError ? 'failed' : 'ok', parts));
}

/** Whether the text says all that the structured result does. Servers wrap a lone value, as in `{ result: 3 }`. */
function repeats(structured: unknown, parts: readonly (string | RawMedia)[]): boolean {
  const texts = parts.filter((part) => typeof part === 'string');
  const values = texts.map(jsonOrText);
  const said = new Set(
    [...texts, ...values, ...(texts.length > 0 ? [texts, values] : [])].map((one) => canonicalJson(one)),
  );
  const members = Object.values(objectOf(structured));
  return [structured, ...(members.length === 1 ? members : [])].some((value) => said.has(canonicalJson(value)));
}

/** Fills in a server's form from the suite's `answers`. What the suite does not answer is never accepted. */
export function answerOf({ params }: ElicitRequest, answers: JsonObject = {}): ElicitResult {
  if (!('requestedSchema' in params)) return { action: 'decline' };
  const { properties, required = [] } = params.requestedSchema;
  const given = Object.entries(answers).filter(([field]) => Object.hasOwn(properties, field));
  if (given.length === 0 || required.some((field) => !Object.hasOwn(answers, field))) return { action: 'decline' };
  return { action: 'accept', content: Object.fromEntries(given) as ElicitResult['content'] };
}
