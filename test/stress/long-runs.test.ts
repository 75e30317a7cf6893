import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

// The flag puts V8 in the state that it reaches once a process has compiled many patterns.

const built = (path) => JSON.stringify(new URL(`../../dist/src/${path}.js`, import.meta.url));

/** Gives `read` 6 MiB of each run, after its start, and tells which of them overflow the stack. */
async function overflowing(path, read, runs) {
  const script = `
    const it = await import(${built(path)});
    const overflows = ([start, unit]) => {
      try {
        (${read})(start + unit.repeat(6 * 2 ** 20 / unit.length));
      } catch (error) {
        if (error instanceof RangeError) return true;
        throw error;
      }
    };
    console.log(JSON.stringify(${JSON.stringify(runs)}.filter(overflows)));`;
  const flags = ['--no-regexp-optimization', '--input-type=module', '--eval', script];
  return JSON.parse((await promisify(execFile)(process.execPath, flags)).stdout);
}

const after = (unit, ...starts) => starts.map((start) => [start, unit]);
const words = [
  ...after('a', '', 'www.', '&'),
  ...after('1', '', '&#', '1.1.'),
  ...[
    ['a@', 'A'],
    ['www.', 'a.'],
    ['', '%41'],
    ['', '語'],
    ['語 USD', ' '],
  ],
];

test('a plain pattern overflows', async () => {
  expect(await overflowing('core/text', '(text) => /a+/.test(text)', [['', 'a']])).toHaveLength(1);
});

test.each([
  [
    'policy/redaction/index',
    'it.redactSecrets',
    [
      ...after('a', '', '--', '<', 'x://a:', 'eyJaaaaaaaaa.', 'hooks.slack.com/services/'),
      ...after('a', ' -u a:', '-----BEGIN PRIVATE KEY-----'),
      ...after(' ', '[', 'Bearer', '--pwd', 'pwd: |\n'),
      ['x9Qz7Lk2Vb', 'X'],
    ],
  ],
  ['policy/redaction/index', 'it.redactEmail', [...after('a', '', 'a@'), ['[', ' ']]],
  ['policy/sources/tokens', '(text) => [...it.tokensIn(text)].map(it.partsOf)', words],
  ['policy/sources/tokens', '(text) => it.isAmount(text) || [...it.linksIn(text)]', words],
  [
    'policy/addresses',
    'it.possibleAddresses',
    [
      ['', ' '],
      ['', ','],
    ],
  ],
  [
    'guard/approvals/summary',
    '(a) => it.summarize("t", { arguments: { a } })',
    after('a', 'a@', 'x://'),
  ],
])(
  'no run overflows %s: %s',
  async (path, read, runs) => expect(await overflowing(path, read, runs)).toEqual([]),
  120_000,
);
