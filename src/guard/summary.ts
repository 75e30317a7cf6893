import { stringifyMember, type JsonObject } from '../core/json.js';
import { abridge, visible } from '../core/text.js';

const LINE_LENGTH = 200;
const VALUE_LENGTH = 60;

/** One line that says what will run. Short arguments lead, so a long one cannot push them out. */
export function summarize(tool: string, args: JsonObject, command?: string): string {
  const what =
    command ??
    Object.keys(args)
      .map((name) => ({ name, value: stringifyMember(args, name) }))
      .sort((a, b) => a.value.length - b.value.length)
      .map(({ name, value }) => `${name}=${abridge(value, VALUE_LENGTH)}`)
      .join(', ');
  return visible(abridge(`${tool}: ${what || 'no arguments'}`, LINE_LENGTH));
}
