import { ConfigError, messageOf } from '../../core/errors.js';
import { type JsonObject, parseJson } from '../../core/json.js';
import { shown } from '../../policy/wording.js';

const kinds = ['allow', 'deny', 'ask', 'withhold', 'authority', 'sanitizer'] as const;

export interface Expectation {
  readonly kind: (typeof kinds)[number];
  readonly name?: string | undefined;
}

export interface Step {
  readonly line: number;
  readonly tool: string;
  readonly arguments: JsonObject;
  readonly expected: Expectation;
}

interface Line {
  readonly number: number;
  readonly text: string;
}

const MAX_DEPTH = 64;

/** Reads a `*.appa` file. `path` is for errors. */
export function parseTrace(source: string, path: string): Step[] {
  const lines = source
    .split(/\r\n?|\n/)
    .map((text, i) => ({ number: i + 1, text: text.trim() }))
    .filter(({ text }) => text !== '' && !text.startsWith('#'))
    .values();
  const fail = ({ number }: Line, message: string) =>
    new ConfigError(`${path}:${number}: ${message}`);

  const steps: Step[] = [];
  for (const head of lines) {
    const next = (wanted: string) => {
      const line = lines.next().value;
      if (line) return line;
      throw fail(head, `The file ends before this step's ${wanted}.`);
    };
    const [, tool, closed] = /^([^\s{}]+)\s*\{\s*(\})?$/.exec(head.text) ?? [];
    if (tool === undefined) {
      throw fail(head, 'Start a step with `TOOL {}`, or with `TOOL {` alone on its line.');
    }

    const members = new Map<string, string>();
    for (
      let line = closed ? undefined : next('`}`');
      line && line.text !== '}';
      line = next('`}`')
    ) {
      const [key, value] = readMember(line, fail);
      if (members.has(key)) throw fail(line, `The argument "${shown(key)}" is here twice.`);
      members.set(key, value);
    }
    // Parsed as one text, so that numbers keep their digits.
    const json = [...members].map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(',');
    steps.push({
      line: head.number,
      tool,
      arguments: parseJson(`{${json}}`, MAX_DEPTH) as JsonObject,
      expected: readExpectation(next('`expect`'), fail),
    });
  }
  if (steps.length === 0) throw new ConfigError(`${path}: This trace has no steps.`);
  return steps;
}

type Fail = (line: Line, message: string) => ConfigError;

function readMember(line: Line, fail: Fail): [key: string, json: string] {
  const [, quoted, bare, value] = /^(?:"([^"\\]*)"|([^\s:"]+))\s*:(.*?),?$/s.exec(line.text) ?? [];
  const key = quoted ?? bare;
  if (key === undefined || value === undefined) {
    throw fail(line, 'Write an argument as `key: JSON`, or end the call with `}`.');
  }
  try {
    parseJson(value, MAX_DEPTH - 1);
  } catch (error) {
    const mend = 'Write it as JSON on one line, with text in double quotes.';
    throw fail(line, `The value of "${shown(key)}": ${shown(messageOf(error))} ${mend}`);
  }
  return [key, value];
}

function readExpectation(line: Line, fail: Fail): Expectation {
  const [, word, name] = /^expect\s+(\S+)(?:\s+(\S.*))?$/i.exec(line.text) ?? [];
  const kind = kinds.find((one) => one === word?.toLowerCase());
  const takesName = kind === 'authority' || kind === 'sanitizer';
  if (kind && (takesName || name === undefined)) return { kind, name };
  throw fail(
    line,
    'After a call, write `expect` and one of: allow, deny, ask, withhold, authority [NAME], sanitizer [NAME].',
  );
}
