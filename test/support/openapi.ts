import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';

const pointer = (...parts) =>
  parts.map((part) => encodeURIComponent(String(part).replaceAll('/', '~1'))).join('/');

/** Holds real responses against one of the committed OpenAPI documents. */
export function openApiChecker(name) {
  const document = JSON.parse(readFileSync(new URL(`../../openapi/${name}.json`, import.meta.url)));
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, name);
  const templates = Object.keys(document.paths).map((template) => ({
    template,
    pattern: new RegExp(`^${template.replace(/\{\w+\}/g, '[^/]+')}(\\?|$)`),
  }));

  /** What is wrong with a response: nothing, if the document describes it. */
  return function faultsOf({ method, path, status, type, body }) {
    const verb = method.toLowerCase();
    const { template } =
      templates.find((each) => each.pattern.test(path) && document.paths[each.template][verb]) ??
      {};
    const response = document.paths[template]?.[verb].responses[status];
    if (!response) return [`${method} ${path} has no documented ${status}`];
    if (!response.content) return body === undefined ? [] : ['the response has a body'];
    const mediaType = type.split(';')[0];
    if (!response.content[mediaType]) return [`${mediaType} is not documented`];
    const place = pointer('paths', template, verb, 'responses', status, 'content', mediaType);
    const validate = ajv.getSchema(`${name}#/${place}/schema`);
    return validate(body) ? [] : validate.errors;
  };
}
