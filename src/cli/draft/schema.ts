import { isJsonObject, objectOrEmpty, type Json, type JsonObject } from '../../core/json.js';
import { listOrEmpty, type References } from './references.js';

/** These bound a schema that refers to itself, or to most of its document. */
const MAX_DEPTH = 5;
const MAX_NESTED_SCHEMAS = 200;

const types: readonly Json[] = [
  'object',
  'array',
  'string',
  'number',
  'integer',
  'boolean',
  'null',
];
const ranges = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
const counts = ['minLength', 'maxLength', 'minItems', 'maxItems'];

interface Walk {
  readonly references: References;
  schemasLeft: number;
}

/**
 * A service's schema, in any dialect, as JSON Schema 2020-12 that TOML can hold. Whatever is left
 * out only loosens it, so a call that the service would take is never refused. Patterns are left
 * out because the gateway would have to run them.
 */
export function draftSchema(schema: JsonObject, references: References): JsonObject {
  return translate(schema, { references, schemasLeft: MAX_NESTED_SCHEMAS }, 0);
}

/** TOML has no null, and a double holds no larger integer exactly. */
function isWritable(value: Json | undefined): value is string | number | boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return typeof value === 'boolean' || (typeof value === 'string' && !/\p{Cs}/u.test(value));
}

/** A server need not be sent what it fills in itself. */
export function requiredNames(schema: JsonObject, references: References): string[] {
  const properties = objectOrEmpty(schema.properties);
  const names = listOrEmpty(schema.required).filter((name) => typeof name === 'string');
  return [...new Set(names)].filter((name) => !references.resolve(properties[name]).readOnly);
}

function translate(written: Json | undefined, walk: Walk, depth: number): JsonObject {
  const schema = walk.references.resolve(written);
  const own = valueKeywords(schema);
  // Each of a tool's own arguments keeps its type, however large the ones before it were.
  if (depth >= MAX_DEPTH || walk.schemasLeft <= 0) return own;
  const nested = (child: Json | undefined) => {
    if (depth > 0 || !schema.properties) walk.schemasLeft--;
    return translate(child, walk, depth + 1);
  };

  const drafted: Record<string, Json> = { ...own };
  const required = requiredNames(schema, walk.references);
  if (required.length > 0) drafted.required = required;
  const properties = Object.entries(objectOrEmpty(schema.properties));
  if (properties.length > 0) {
    drafted.properties = Object.fromEntries(
      properties.map(([name, child]) => [name, nested(child)]),
    );
  }
  if (schema.additionalProperties === false && !schema.patternProperties) {
    drafted.additionalProperties = false;
  }
  if (isJsonObject(schema.items) && !schema.prefixItems) drafted.items = nested(schema.items);

  const orNull = (child: Json) =>
    schema.nullable === true ? { anyOf: [nested(child), { type: 'null' }] } : nested(child);
  const all = listOrEmpty(schema.allOf);
  if (all.length > 0) drafted.allOf = all.map(orNull);
  // Two loosened alternatives may both match, which `oneOf` would refuse.
  const alternatives = listOrEmpty(schema.anyOf ?? schema.oneOf);
  if (alternatives.length > 0) drafted.anyOf = alternatives.map(orNull);
  return drafted;
}

function valueKeywords(schema: JsonObject): JsonObject {
  const drafted: Record<string, Json> = {};
  const nullable = schema.nullable === true;

  const named = [...new Set([schema.type ?? null, ...(nullable ? ['null'] : [])].flat())];
  if (named.length > 0 && named.every((type) => types.includes(type))) {
    drafted.type = named.length === 1 ? (named[0] ?? null) : named;
  }
  const choices = schema.const === undefined ? listOrEmpty(schema.enum) : [schema.const];
  if (choices.length > 0 && !nullable && choices.every(isWritable)) {
    drafted.enum = [...new Set(choices)];
  }
  for (const keyword of [...ranges, ...counts]) {
    const bound = schema[keyword];
    if (typeof bound !== 'number' || !isWritable(bound)) continue;
    if (ranges.includes(keyword) || (Number.isInteger(bound) && bound >= 0))
      drafted[keyword] = bound;
  }
  return drafted;
}
