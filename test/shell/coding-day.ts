const use = (kind: string, tool: string, args: object) => ({
  kind,
  tool: `host/agent/${tool}`,
  args,
});
const shell = (kind: string, command: string) => use(kind, 'shell_run', { command });

/** One task of 60 calls: look around, read a page, change and test in rounds, and commit. */
function task(topic: string, chore: string) {
  const source = (n: number) => `src/${topic}/part-${n}.ts`;
  const spec = `test/${topic}.test.ts`;
  const read = (path: string) => use('read', 'read_file', { path });
  const edit = (path: string, round: number) =>
    use('edit', 'edit_file', { path, old: `v${round}`, new: `v${round + 1}` });

  const round = (n: number, look: string, check: string) => [
    read(source(n)),
    shell('read', look),
    use('read', 'search', { query: `${topic}${n}`, path: 'src' }),
    edit(source(n), n),
    read(spec),
    edit(spec, n),
    shell('check', `npm test -- ${spec} -t 'case ${n}' 2>&1 | tail -40`),
    n === 1 ? use('edit', 'write_file', { path: source(0), content: '' }) : edit(source(0), n),
    shell('check', check),
  ];

  return [
    shell('read', 'git status --short && git log --oneline -5'),
    shell('git', `git checkout -b fix-${topic}`),
    use('read', 'list_dir', { path: 'src' }),
    shell('read', `rg -n -i ${topic} src test | head -30`),
    read('package.json'),
    read('README.md'),
    shell('read', `find src -name '*${topic}*' -type f | xargs wc -l`),
    shell('read', `git log -3 --stat -- src/${topic}`),
    ...round(1, `sed -n '1,80p' ${source(2)}`, 'npx tsc --noEmit'),
    ...round(2, `grep -rn "import .*${topic}" --include='*.ts' .`, 'npm run lint'),
    use('web', 'web_fetch', { url: `https://docs.example.com/${topic}` }),
    ...round(3, `cd src/${topic} && ls -la`, 'npx tsc --noEmit'),
    shell('chore', chore),
    ...round(4, `git blame -L 10,40 ${source(4)}`, 'CI=1 npm run build'),
    ...round(5, `jq .scripts package.json`, 'npm test'),
    shell('read', 'git diff --stat'),
    shell('read', 'git diff $(git merge-base HEAD main)'),
    shell('git', 'git add -A'),
    shell('git', `git commit -m "$(cat <<'EOF'\nFix ${topic}\n\nIt didn't handle errors.\nEOF\n)"`),
    shell('read', 'git status'),
  ];
}

/** Model-written. The commands are only ever classified. */
export const codingDay = [
  ...task('login', 'mkdir -p test/fixtures'),
  ...task('billing', `node -e "console.log(new Date(0))"`),
  ...task('search', 'rm -rf dist'),
  ...task('upload', 'npm test > /tmp/test.log 2>&1'),
  ...task('export', 'mv src/export/old.ts src/export/legacy.ts'),
];
