import fc from 'fast-check';
import { posix } from 'node:path';
import { ConfigError } from '../../src/core/errors.js';
import { denyMatcher, entryMatcher, hides, parseSelector } from '../../src/policy/selector.js';
import { gist, sessionUnder, tool } from './support.js';

const seeded = { seed: 20_270_102, numRuns: 1000 };
const selects = (pattern, value) => entryMatcher({ a: value })(parseSelector(`t(a:${pattern})`));
const denies = (pattern, value) => denyMatcher({ a: value })(parseSelector(`t(a:${pattern})`));

test.each([
  // pattern, value, as an entry, as a deny rule
  ['report.txt', 'report.txt', true, true],
  ['report.txt', 'old-report.txt', false, false],
  ['report.txt', 'REPORT.TXT', false, true],
  ['*', '', true, true],
  ['a*a', 'a', false, false],
  ['a*b*c', 'a\nb\nc', true, true],
  ['x|y*', 'yes', true, true],
  ['x|y', 'x|y', false, false],
  [String.raw`x\|y\,\*\)\\`, 'x|y,*)\\', true, true],
  [String.raw`\*`, 'x', false, false],
  ['https://a.example/*', 'https://a.example/x', true, true],
  ['x|y', ['x', 'y'], true, true],
  ['x', ['x', 'z'], false, true],
  ['x', ['x', 1], false, true],
  ['*', [], false, false],
  ['*', 1, false, false],
  ['*', null, false, false],
  ['*', { a: 'x' }, false, false],
  ['/docs/*', '/docs/../hr/pay.csv', false, true],
  ['/hr/*', '/docs/../hr/pay.csv', true, true],
  ['/hr/*', '//hr/./pay.csv', true, true],
  ['/hr/*', '/../hr/.', true, true],
  ['/hr', '/hr/.', false, true],
  ['*/.env', './.env', true, true],
  ['*/.env', 'src/../.env', true, true],
  ['*/.ssh/*', '.ssh/id', false, true],
  ['*/.ssh/*', '/home/ada/.ſſh/id', false, true],
  ['secrets/*', './x/../secrets/key', false, true],
])('the pattern %s on %j: entry %s, deny rule %s', (pattern, value, asEntry, asDenyRule) => {
  expect([selects(pattern, value), denies(pattern, value)]).toEqual([asEntry, asDenyRule]);
});

test.each([
  [{ owner: 'acme', repo: 'site' }, true],
  [{ owner: 'acme', repo: 'api' }, false],
  [{ owner: 'acme' }, false],
])('every clause must match: %j', (args, expected) => {
  expect(entryMatcher(args)(parseSelector('t(owner:acme, repo:site)'))).toBe(expected);
});

test.each([
  '(a:b)',
  't(a:b',
  't()',
  't(a)',
  't(:b)',
  't(a:b,a:c)',
  't(a:b)c)',
  't(a:\\n)',
  't (a:b)',
  'a|b',
])('%s is refused', (written) => expect(() => parseSelector(written)).toThrow(ConfigError));

test('the first match wins, in any letter case, and a bare * is tried last', async () => {
  const session = await sessionUnder(
    tool('*', 'risk = "mutating"') +
      tool('mcp/*/drop_*', 'risk = "dangerous"') +
      tool('mcp/db/drop_cache', 'risk = "safe"') +
      tool('mcp/db/query(sql:SELECT *)', 'risk = "safe"', 'delta = {}'),
  );
  expect(gist(session.call('MCP/db/Drop_Cache'))).toBe('deny risk');
  expect(gist(session.call('mcp/DB/query', { sql: 'SELECT 1' }))).toBe('release');
  expect(gist(session.call('mcp/db/query', { sql: 'DELETE' }))).toBe('ask risk');
});

test('4 MiB values that would make a regular expression or a resolver blow up are decided', () => {
  expect(selects('*a*a*a*a*a*a*b*', 'a'.repeat(4 << 20))).toBe(false);
  expect(denies('*/.ssh/*', `${'d/'.repeat(1 << 19)}${'a/../'.repeat(1 << 19)}.ssh//id`)).toBe(
    true,
  );
});

describe('properties', () => {
  const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });

  test('a pattern matches what the equivalent regular expression does', () => {
    fc.assert(
      fc.property(textOf('a', 'b', '*', '|'), textOf('a', 'b'), (pattern, value) => {
        const oracle = new RegExp(`^(${pattern.replaceAll('*', '.*')})$`);
        expect(selects(pattern, value)).toBe(oracle.test(value));
      }),
      seeded,
    );
  });

  test('escaped text matches itself and nothing longer', () => {
    fc.assert(
      fc.property(textOf('a', '*', '|', ',', '(', ')', '\\', ':', ' ', '😀'), (text) => {
        const pattern = text.replace(/[*),|\\]/g, '\\$&');
        expect([selects(pattern, text), selects(pattern, `${text}a`)]).toEqual([true, false]);
      }),
      seeded,
    );
  });

  test('an absolute path is seen as the system resolves it', () => {
    fc.assert(
      fc.property(textOf('a/', 'b', '/', './', '../'), (rest) => {
        const path = `/${rest}/file`;
        expect(selects(posix.normalize(path), path)).toBe(true);
      }),
      seeded,
    );
  });

  test('any text either parses or is refused as a config error', () => {
    fc.assert(
      fc.property(textOf('a', '*', '|', ',', '(', ')', '\\', ':'), (text) => {
        try {
          return parseSelector(text).written === text;
        } catch (error) {
          return error instanceof ConfigError;
        }
      }),
      seeded,
    );
  });

  test('an entry said to hide another matches all that the other does', () => {
    const pattern = fc.string({ unit: fc.constantFrom('a', '/', '*', '|'), maxLength: 3 });
    fc.assert(
      fc.property(pattern, pattern, textOf('a', '/', '.'), (earlier, later, value) => {
        const isHidden = hides(parseSelector(`t(a:${earlier})`), parseSelector(`t(a:${later})`));
        return !isHidden || !selects(later, value) || selects(earlier, value);
      }),
      { ...seeded, numRuns: 10_000 },
    );
  });
});
