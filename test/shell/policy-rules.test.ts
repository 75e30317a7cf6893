import { commandMatcher } from '../../src/shell/index.js';
import { classifier, classify } from './classifier.js';

describe('[[policy.command]]', () => {
  test.each([
    ['npm install', 'implement', 'npm install zod', 'mutating'],
    ['npm install', 'implement', 'env CI=1 /usr/bin/npm --prefix web install', 'mutating'],
    ['npm install', 'implement', 'npm publish', 'egress'],
    ['npm install', 'implement', 'npm install && curl x', 'egress'],
    ['kubectl get', 'discover', 'kubectl -n web get pods', 'read-only'],
    ['kubectl get', 'discover', 'kubectl --cache-dir get delete pods', 'operate'],
    ['kubectl get', 'discover', 'kubectl get pods > pods.txt', 'mutating'],
    ['kubectl get', 'discover', './kubectl get pods', 'mutating'],
    ['./scripts/status.sh', 'discover', './scripts/status.sh -v', 'read-only'],
    ['viewer', 'discover', 'viewer .env', 'mutating'],
    ['sqlite3', 'verify', 'sqlite3 app.db', 'mutating'],
    ['python3 -m pip install', 'implement', 'python3 -m pip install six', 'mutating'],
    ['make deploy', 'operate', 'make -j4 deploy', 'operate'],
    ['make deploy', 'operate', 'make --unheard-of value deploy', 'operate'],
    ['make deploy', 'operate', 'make test', 'mutating'],
    ['cat', 'egress', 'cat notes', 'egress'],
    ['python3', 'verify', 'python3 -c pass', 'opaque'],
    ['python3 -c', 'verify', 'python3 -c pass', 'mutating'],
    ['git log', 'discover', 'git -c core.pager=x log', 'opaque'],
    ['sudo', 'discover', 'sudo curl x', 'egress'],
    ['rm', 'discover', 'rm -rf /', 'destructive'],
    ['mkfs.ext4', 'implement', 'mkfs.ext4 /dev/sda', 'destructive'],
  ])('with %s as %s, %s is %s', (match, purpose, script, shellClass) => {
    expect(classify(script, { commands: [{ match, purpose }] }).class).toBe(shellClass);
  });

  test('the longest match wins, and is the prefix', () => {
    const commands = [
      { match: 'gh', purpose: 'operate' },
      { match: 'gh pr view', purpose: 'verify' },
    ];
    expect(classify('gh pr view 1; gh pr merge 1', { commands }).commands).toMatchObject([
      { purposes: ['verify'], prefix: 'gh pr view' },
      { purposes: ['operate'] },
    ]);
  });
});

describe('[[policy.deny]] command', () => {
  const denies = (pattern: string, script: string) =>
    classify(script).commands.some(commandMatcher(pattern));

  test.each([
    ['git reset --hard', 'git reset --hard'],
    ['git reset --hard', 'git -C app --no-pager reset HEAD~1 --hard'],
    ['git reset --hard', 'ls && sudo env A=1 /usr/bin/git "reset" --har'],
    ['git reset --hard', `bash -c 'echo $(GIT reset --hard)'`],
    ['git reset --hard', 'mode=--hard; git reset $mode'],
    ['git push --force', 'git push -uf origin main'],
    ['git push origin main', 'git push -u origin topic main'],
    ['rm -rf', 'rm -f x -R'],
    ['rm -rf', 'find . -exec rm --recursive --force {} +'],
    ['find -delete', 'find . -name x -delete'],
    ['npm run deploy*', 'npm run deploy:prod'],
    ['sudo', 'time sudo ls'],
    ['cat notes', 'cat a ./notes'],
    ['* */vault/*', 'cd vault && cat a'],
    ['* */vault/*', 'echo > x/../vault/a'],
    ['* */vault/*', 'cat va?lt/a'],
    ['* */app.db', 'dd of=app.db'],
    ['* */app.db', 'f=app; wc < "$f.db"'],
    ['* */app.db', 'rm *.db'],
    ['* */app.db', "apply_patch <<'EOF'\n*** Delete File: app.db\nEOF"],
  ])('%s matches %s', (pattern, script) => {
    expect(denies(pattern, script)).toBe(true);
  });

  test.each([
    ['git reset --hard', 'git reset --soft HEAD~1'],
    ['git reset --hard', 'echo git reset --hard'],
    ['git reset --hard', 'git commit -m "git reset --hard"'],
    ['git push', 'git stash push'],
    ['git push', 'git log --grep push'],
    ['git push --force', 'git push --follow-tags'],
    ['rm -rf', 'rm -r x'],
    ['find -delete', 'find . -type d'],
    ['* */app.db', 'ls * my-app.db'],
    ['* */app.db', "apply_patch <<'EOF'\n*** Delete File: my-app.db\nEOF"],
    ['* */app.db', "find . -name '*.db'"],
  ])('%s does not match %s', (pattern, script) => {
    expect(denies(pattern, script)).toBe(false);
  });
});

test.each(['', 'a | b', 'a; b', 'a > b', 'A=1 a', 'a "b'])(
  '%j is refused as a pattern',
  (match) => {
    expect(() => commandMatcher(match)).toThrow('is not one plain command');
    expect(() => classifier({ commands: [{ match, purpose: 'verify' }] })).toThrow('plain command');
  },
);
