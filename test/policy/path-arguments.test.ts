import { Session, policyOf, tool } from './support.js';

const paths = [
  '*/.env',
  '*.pem',
  '*/.ssh/*',
  '*/.claude/settings*',
  '*/id_ed25519',
  '*/credentials',
];

let policy;
beforeAll(async () => {
  policy = await policyOf(`${tool('t')}[[policy.deny]]\npaths = ${JSON.stringify(paths)}`);
});

const outcomeOf = (args, cwd = '/app') => new Session(policy).call('t', args, { cwd }).outcome;
const many = (length, each) => Array.from({ length }, (_, i) => each(i));

test.each([
  ['.ENV', '.envy'],
  ['a/../.env/', '.env/../a'],
  ['C:\\app\\.env. ', 'C:\\app\\env'],
  ['@.env', 'a@env'],
  ['file:///app/%2Eenv', 'file:///app/env'],
  ['credentialſ', 'credential'],
  ['a.p*em', '*.json'],
  ['.e??', '.e?'],
  ['.en[v]', 'en[v]'],
  ['cr*ls', 'cr*lz'],
  ['*.ts, .env', '*.ts, env'],
  ['a,C:*tials', 'a,C:*tialz'],
  ['.{a,e}nv', '.{a,b}nv'],
  ['.cl*/settings', '.cl*/agents'],
  ['*5519', '****5519'],
  ['settings.json', 'agents.json', '/app/.claude'],
  ['config', '/etc/config', '/home/me/.ssh'],
  ['a/..', 'a/.', '/app/credentials'],
  ['.', 'a', '/app/credentials'],
])('%j is denied and %j is not, alone or among many', (...[denied, allowed, cwd]) => {
  for (const others of [[], many(100, (i) => `/v${i}`)]) {
    const outcomes = [denied, allowed].map((path) => outcomeOf({ others, path }, cwd));
    expect(outcomes).toEqual(['deny', 'release']);
  }
});

test.each(['file_name', 'projectRoot', 'include'])(
  '%s holds a path, even one with a blank',
  (name) => {
    expect(outcomeOf({ [name]: 'my app/.env' })).toBe('deny');
    expect(outcomeOf({ note: 'my app/.env' })).toBe('release');
  },
);

test('values that no rule can mean count for little against the limit', () => {
  expect(outcomeOf({ ids: many(100_000, (i) => `id-${i}`) })).toBe('release');
  expect(outcomeOf({ ids: many(100_000, (i) => `../id-${i}`) })).toBe('too_large');
});

test('padding hides no glob from a rule', () => {
  const others = many(2000, (i) => `{a,b}${i}`);
  expect(outcomeOf({ others, glob: '.{a,e}nv' })).toBe('deny');
  expect(outcomeOf({ paths: [...others, '.{a,e}nv'] })).toBe('deny');
  expect(outcomeOf({ others, glob: '.{a,b}nv' })).toBe('release');
  for (const glob of [`${'{a,b}'.repeat(40)}/.env`, `${'**/'.repeat(400)}.e??`]) {
    expect(outcomeOf({ glob })).toBe('too_large');
  }
});
