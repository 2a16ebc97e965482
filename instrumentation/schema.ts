import { diag } from '@opentelemetry/api';
import { isObject, safely } from './shared.js';

interface StandardSchema {
  readonly '~standard': { readonly jsonSchema?: { input(options: { target: string }): unknown } };
}

/**
 * Gives `gen_ai.tool.definitions` for one tool. Its schema is a JSON Schema, or a Standard Schema that can give one.
 * It is computed on first use, so that a tool costs nothing to define.
 */
export function definitionOf(name: string, schema: unknown, given?: unknown): () => string | undefined {
  const description = typeof given === 'string' && given !== '' ? given : undefined;
  let pending = schema !== undefined || description !== undefined;
  let definition: string | undefined;
  return () => {
    if (pending) {
      pending = false;
      const parameters = schema === undefined ? undefined : safely(() => parametersOf(name, schema));
      if (parameters || description) {
        definition = safely(() => JSON.stringify([{ type: 'function', name, description, parameters }]));
      }
    }
    return definition;
  };
}

function parametersOf(name: string, schema: unknown): object | undefined {
  const parameters = jsonSchemaOf(schema);
  if (isObject(parameters)) return parameters;
  diag.warn(`trailcheck cannot turn the schema of the tool ${name} into JSON Schema; pass JSON Schema instead`);
  return undefined;
}

function jsonSchemaOf(schema: unknown): unknown {
  const standard = (schema as Partial<StandardSchema> | null)?.['~standard'];
  return standard ? standard.jsonSchema?.input({ target: 'draft-07' }) : schema;
}
