import { JsonWriter } from '../json-writer.js';

export const MAX_VALUE_LENGTH = 16_777_216;

/** The guard judges values as they are, so the capture settings do not apply to this. */
export const written = (value: unknown): JsonWriter => new JsonWriter(MAX_VALUE_LENGTH).write(value);

export function messageOf(error: unknown): string {
  const message = (error as { message?: unknown } | null)?.message ?? error;
  return typeof message === 'string' ? message : written(message).text;
}
