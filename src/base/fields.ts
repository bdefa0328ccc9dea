import { isRecord, type Json, type JsonObject, MAX_DEPTH, parseJson } from './json/json.ts';

// Tolerant readers for parsed JSON: API-compatible servers omit fields, set them to null or change their type.

export function objectOf(value: unknown): JsonObject {
  return isRecord(value) ? (value as JsonObject) : {};
}

export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function objectsOf(value: Json | undefined): JsonObject[] {
  return listOf(value).filter((item): item is JsonObject => isRecord(item));
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** Text that is not JSON, or is nested too deep, stays text. */
export function jsonOrText(text: string): Json {
  try {
    return parseJson(text, MAX_DEPTH);
  } catch {
    return text;
  }
}
