import { classifier } from './classifier.js';

const classify = classifier();
const nest = (open: string, close: string, depth: number) =>
  `${open.repeat(depth)}ls${close.repeat(depth)}`;
const tooDeep = {
  outcome: 'too_large',
  reason: 'The command is nested more than 64 levels deep (shell_depth).',
};

test('size is counted in bytes, for a script and an argv alike', () => {
  const small = classifier({ maxBytes: 9 });
  const tooLong = {
    outcome: 'too_large',
    reason: 'The command is over 9 bytes long (shell_bytes).',
  };
  expect(small('echo éé').outcome).toBe('classified');
  expect(small('echo ééé')).toEqual(tooLong);
  expect(small(['echo', 'ééé'])).toEqual(tooLong);
});

describe.each([
  ['echo $(', ')'],
  ['echo "$(', ')"'],
  ['cat <(', ')'],
  ['( ', ' )'],
  ['{ ', '; }'],
  ['if true; then ', '; fi'],
  ['while true; do ', '; done'],
  ['for a in b; do ', '; done'],
  ['nice -n 5 ', ''],
  ['case a in a) ', ';; esac'],
  ['${a:-', '}'],
  ['env ', ''],
  ['eval ', ''],
])('%s … %s', (open, close) => {
  test('may be nested 64 deep, and no more', () => {
    expect(classify(nest(open, close, 64)).outcome).toBe('classified');
    expect(classify(nest(open, close, 65))).toEqual(tooDeep);
  });

  test('is refused when it fills the whole script, closed or not', () => {
    expect(classify(nest(open, close, 10_000)).outcome).toBe('too_large');
    expect(classify(nest(open, '', 10_000)).outcome).toBe('too_large');
  });
});

test.each([
  ['a chain of definitions', 'f() '.repeat(60_000), /nested/],
  ['here-documents on one line', `cat ${'<<a '.repeat(60_000)}`, /here-documents/],
  ['too many commands', 'ls;'.repeat(16_385), /16384 words/],
  ['a value repeated', `a=${'x'.repeat(1000)}; echo ${'$a'.repeat(100_000)}`, /expands/],
])('refuses %s', (_name, script, reason) => {
  expect(classify(script).reason).toMatch(reason);
});

test.each([
  ['commands in a row', 'ls;'.repeat(8000)],
  ['blocks in a row', 'if true; then { ls; }; fi\nfor a in b; do env nice ls; done\n'.repeat(500)],
  ['keywords and wrappers as arguments', `echo ${'x if for { env env '.repeat(500)}`],
  ['a pipeline', `${'cat|'.repeat(8000)}cat`],
  ['brackets in quotes', `echo '${'('.repeat(1000)}' "${'('.repeat(1000)}" # ${'('.repeat(1000)}`],
  ['brackets in a here-document', `cat <<'E'\n${"$(it's ${\n".repeat(20_000)}E`],
  ['prose in a here-document', `cat <<E\n${'it\'s (a "b\n'.repeat(20_000)}E`],
  ['shifts', `echo ${'$((1 << 2)) '.repeat(200)}`],
  ['one long path', `cat ${'../'.repeat(80_000)}a`],
  ['one long glob', `cat a/${'*z'.repeat(100_000)}`],
])('%s are neither too deep nor too long', (_name, script) => {
  expect(classify(script).class).toBe('read-only');
});
