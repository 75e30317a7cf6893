import fc from 'fast-check';
import { parseTrace } from '../../src/cli/policy/trace.js';
import { ConfigError } from '../../src/core/errors.js';
import { stringifyJson } from '../../src/core/json.js';

const clean =
  '# A note.\nread {\n  path: "/a#b"\n  n: [1, 2]\n}\nexpect authority lead\n\nping {}\nexpect deny\n';

test('a trace is its calls, each with its line and what is expected', () => {
  expect(parseTrace(clean, 'x')).toEqual([
    {
      line: 2,
      tool: 'read',
      arguments: { path: '/a#b', n: [1, 2] },
      expected: { kind: 'authority', name: 'lead' },
    },
    { line: 8, tool: 'ping', arguments: {}, expected: { kind: 'deny' } },
  ]);
});

test.each([
  ['a byte-order mark', `\ufeff${clean}`],
  ['CRLF', clean.replaceAll('\n', '\r\n')],
  ['no last newline', clean.trimEnd()],
  ['tabs and trailing blanks', clean.replaceAll('  ', '\t').replaceAll('\n', ' \n')],
  ['capitals', clean.replace('expect deny', 'Expect DENY')],
  ['quoted keys and commas', clean.replace('path: "/a#b"', '"path" : "/a#b",')],
  ['other spacing', clean.replace('ping {}', 'ping{ }')],
])('%s changes nothing', (_name, text) => {
  expect(parseTrace(text, 'x')).toEqual(parseTrace(clean, 'x'));
});

test.each([
  ['# nothing', /^x: .*no steps/],
  ['\nread', /^x:2: Start a step/],
  ['read {}', /^x:1: .*`expect`/],
  ['read {}\nread {}\nexpect allow', /^x:2: After a call/],
  ['read {}\nexpect allowed', /^x:2: After a call/],
  ['read {}\nexpect allow lead', /^x:2: After a call/],
  ['read {\na: 1', /^x:1: .*`}`/],
  ['read {\na: 1\nexpect allow', /^x:3: Write an argument/],
  ['read {\na: text\n}\nexpect allow', /^x:2: The value of "a"/],
  ['read {\na:\n}\nexpect allow', /^x:2: The value of "a"/],
  ['read {\na: 1, "b": 2\n}\nexpect allow', /^x:2: The value of "a"/],
  ['read {\na: 1\na: 2\n}\nexpect allow', /^x:3: .*twice/],
])('%j is refused at its line', (text, expected) => {
  expect(() => parseTrace(text, 'x')).toThrow(expected);
});

test('any arguments survive being written as a trace', () => {
  const args = fc.dictionary(
    fc.stringMatching(/^[a-z_][\w-]*$/),
    fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }),
  );
  fc.assert(
    fc.property(args, fc.constantFrom('\n', '\r\n'), (written, newline) => {
      const members = Object.entries(written).map(
        ([key, value]) => `${key}: ${JSON.stringify(value)}`,
      );
      const [step] = parseTrace(['t {', ...members, '}', 'expect allow'].join(newline), 'x');
      expect(stringifyJson(step.arguments)).toBe(JSON.stringify(written));
    }),
    { seed: 3, numRuns: 500 },
  );
});

test('any shuffle of lines either parses or is refused as a config error', () => {
  const line = fc.constantFrom(...clean.split('\n'), '{', 'a: {', ':', 'expect', 'a: "');
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      try {
        return parseTrace(lines.join('\n'), 'x').length > 0;
      } catch (error) {
        return error instanceof ConfigError;
      }
    }),
    { seed: 3, numRuns: 2000 },
  );
});
