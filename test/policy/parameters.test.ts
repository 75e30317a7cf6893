import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { createParametersCompiler } from '../../src/policy/compile/parameters.js';
import { isPlain } from '../../src/policy/compile/plain-schema.js';

const compile = createParametersCompiler();
const within = (schema) => ({ properties: { a: { items: { anyOf: [schema] } } } });

test.each([
  { type: 'text' },
  { type: [] },
  { type: ['string', 'string'] },
  { maxLenght: 1 },
  { maxLength: -1 },
  { minimum: '1' },
  { pattern: '(' },
  { pattern: '\\-' },
  { enum: [] },
  { required: ['a', 'a'] },
  { items: [{}] },
  { oneOf: [] },
  { $ref: '#/$defs/missing' },
])('%j fails the load, not the first call', (schema) => {
  expect(() => compile(within(schema))).toThrow(/not a JSON Schema/);
});

test.each([
  ['plain', within({ type: 'string' }), true],
  [
    'with a reference',
    { ...within({ $ref: '#/$defs/a' }), $defs: { a: { type: 'string' } } },
    false,
  ],
])('a schema that is %s checks its first call', (_name, schema, plain) => {
  expect(isPlain(schema)).toBe(plain);
  const { fault } = compile(schema);
  expect(fault({ a: [1] })).toMatch(/"a\/0"/);
  expect(fault({ a: ['x'] })).toBeUndefined();
});

test('whatever passes for plain is valid, and compiles', () => {
  const ajv = new Ajv2020();
  const keyword = fc.constantFrom(...Object.keys(ajv.RULES.keywords), 'example');
  const awkward = [-1, 0, 1.5, NaN, Infinity, true, '', '(', 'string', new Date(0), {}, { a: 1 }];
  const value = fc.constantFrom(...awkward, [], { a: {} }, ...awkward.map((item) => [item, item]));
  const schemas = fc.dictionary(keyword, value, { minKeys: 1, maxKeys: 2, noNullPrototype: true });
  fc.assert(
    fc.property(schemas.filter(isPlain), (schema) => {
      expect(ajv.validateSchema(schema)).toBe(true);
      expect(() => compile(within(schema)).fault({ a: [1] })).not.toThrow();
    }),
    { numRuns: 300 },
  );
});
