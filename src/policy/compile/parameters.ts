import { Ajv2020, type ErrorObject } from 'ajv/dist/2020.js';
import { ConfigError, messageOf } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { Parameters } from '../policy.js';
import { isPlain } from './plain-schema.js';

export function createParametersCompiler(): (schema: JsonObject) => Parameters {
  const ajv = new Ajv2020({
    // A misspelled keyword would check nothing, so it is an error; the other strict rules are style.
    strict: false,
    strictSchema: true,
    strictNumbers: true,
    keywords: ['example'],
    validateFormats: false,
    ownProperties: true,
    validateSchema: false,
    addUsedSchema: false,
    code: { optimize: false },
    logger: false,
  });

  const compileChecked = (schema: JsonObject) => {
    // Its validator would return a promise, which passes for true.
    if ('$async' in schema) throw new ConfigError('Remove $async.');
    try {
      void ajv.validateSchema(schema, true);
      return ajv.compile(schema);
    } catch (error) {
      throw new ConfigError(`This is not a JSON Schema 2020-12: ${messageOf(error)}`);
    }
  };

  return (schema) => {
    // Compiling takes a millisecond, so it waits for the first call where it cannot fail.
    let validate = isPlain(schema) ? undefined : compileChecked(schema);
    return {
      schema,
      fault(args) {
        validate ??= ajv.compile(schema);
        return validate(args) ? undefined : describe(validate.errors);
      },
    };
  };
}

function describe(errors: ErrorObject[] | null | undefined): string {
  const { instancePath = '', message = 'is invalid', params = {} } = errors?.at(-1) ?? {};
  const detail: unknown = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
  const subject = instancePath === '' ? 'the arguments' : `"${instancePath.slice(1)}"`;
  return `${subject} ${message}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`;
}
