import { z } from 'zod';

const text = z.string();
const bound = z.number();
const count = z.int().nonnegative();
const typeName = z.enum(['array', 'boolean', 'integer', 'null', 'number', 'object', 'string']);

const areDistinct = (items: readonly unknown[]) => new Set(items).size === items.length;

function isPattern(source: string): boolean {
  try {
    RegExp(source, 'u');
    return true;
  } catch {
    return false;
  }
}

const subschema: z.ZodType = z.union([z.lazy(() => plainSchema), z.boolean()]);
const branches = z.array(subschema).min(1);

const plainSchema = z
  .strictObject({
    title: text,
    description: text,
    format: text,
    default: z.unknown(),
    example: z.unknown(),
    examples: z.array(z.unknown()),
    type: z.union([typeName, z.array(typeName).min(1).refine(areDistinct)]),
    const: z.json(),
    enum: z.array(z.json()).min(1),
    minimum: bound,
    maximum: bound,
    exclusiveMinimum: bound,
    exclusiveMaximum: bound,
    minLength: count,
    maxLength: count,
    pattern: text.refine(isPattern),
    items: subschema,
    minItems: count,
    maxItems: count,
    uniqueItems: z.boolean(),
    properties: z.record(text, subschema),
    additionalProperties: subschema,
    required: z.array(text).refine(areDistinct),
    allOf: branches,
    anyOf: branches,
    oneOf: branches,
  })
  .partial();

/** Whether a JSON Schema has only the everyday keywords, well used, and so is sure to compile. */
export function isPlain(schema: unknown): boolean {
  return plainSchema.safeParse(schema).success;
}
