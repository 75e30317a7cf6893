import { APP, sessionIn, sh, write } from './session.js';

test.each([
  ["echo x > 'C:\\Windows\\a'", 'ask'],
  ['echo x > D:/a', 'ask'],
  ['cd C:/Windows && touch a', 'ask'],
  ["echo x > '..\\a'", 'ask'],
  ["echo x > '.husky\\pre-push'", 'ask'],
  ['echo x > .mcp.json.', 'ask'],
  [write('MCP~1.JSO'), 'ask'],
  [write('.git::$INDEX_ALLOCATION\\info\\a'), 'ask'],
  [write('.husky:$I30:$INDEX_ALLOCATION\\pre-push'), 'ask'],
  ["cat 'C:\\Users\\me\\.ssh\\id_rsa'", 'ask'],
  ["cat '.claude\\settings.json'", 'deny'],
  ['echo x > src/a.ts', 'release'],
  ['echo x > /c/app/a.ts', 'release'],
  ['cd "C:/app/src" && touch a \'c:\\app\\b\'', 'release'],
  ...['C:/app/../a', 'C:/app/CLAUDE.md.', '/mnt/c/app/a', '..\\a'].map((a) => [
    `touch ${a}`,
    'ask',
  ]),
  ['grep -r key C:/Users/me', 'ask'],
  ['cat .claude\\settings.json', 'deny'],
  ['rg -n a\\.b src\\lib', 'release'],
  ...[
    'Get-Content -Raw C:\\app\\src\\a.ts | Select-Object -Skip 5 -First 9',
    'Get-ChildItem -Recurse -Include *.ts,*.md | Select-String -Pattern "a|b"',
    "rg x | Measure-Object -Line; Test-Path 'src\\(shop)\\.env.example'",
    `powershell.exe -NoProfile -Command 'Get-Content "C:\\app\\a.md"; Get-Location'`,
  ].map((call) => [call, 'release']),
  ...[
    ...[
      'a,.ssh\\config',
      '.ENV.',
      '*',
      '.e?v',
      'Env:KEY',
      '\\\\host\\a',
      '$a',
      '-Pat:.env',
      'ENV~1',
    ],
    ...['a > ..\\b', 'a\\; Remove-Item b', '"a\\"; b; "', "'a’; b; ‘'", 'a | Get-Content', '@a'],
    ...['a | Get-ChildItem', 'a | ForEach-Object Delete', 'a | Set-Content b', 'a -OutVariable b'],
  ].map((rest) => [`Get-Content ${rest}`, 'ask']),
  ['Get-ChildItem ~ -Recurse | Select-String key', 'ask'],
  ['Select-String key -Path .env', 'ask'],
  ['Get-Process | Select-Object -ExpandProperty Id', 'release'],
  ['Get-Process | Select-Object -ExpandProperty StartInfo', 'ask'],
  ['Get-Process | ConvertTo-Json', 'ask'],
  ["ls <# '\n#> '\nri b #'", 'ask'],
  [`powershell -Command 'Get-Content "a; Remove-Item b"'`, 'ask'],
  ["powershell -Command 'Get-Content a' '; Remove-Item b'", 'ask'],
  ["powershell -WorkingDirectory .ssh -Command 'Get-Content config'", 'ask'],
  ["pwsh -c 'Get-Content a, .claude\\settings.json'", 'deny'],
])('with a workspace grant on Windows, %j: %s', (call, outcome) => {
  const session = sessionIn('C:\\app');
  session.grant(write('a.ts'));
  expect(session.outcome(call)).toBe(outcome);
});

describe('where PowerShell may run the script,', () => {
  const outcomeIn = (workspace, call, cwd = undefined) => {
    const session = sessionIn(workspace);
    for (const granted of ['touch a', 'npm test', 'git commit']) session.grant(granted);
    return session.outcome(call, cwd);
  };

  test.each(
    [
      ...['echo a\\; Remove-Item b', 'echo a\\| Remove-Item', 'npm test a\\\nRemove-Item b'],
      ...['echo "a\\"; ri b; #"', "echo \\'a'; ri b; '\\'", "echo $'a\\'; ri b; #'"],
      ...[
        'echo "\\$(ri b)"',
        'echo \\(ri b\\)',
        'echo @(ri b)',
        'x=(ri b)',
        'echo {ri b}',
        'exit ri b',
        'ls; <a echo \\; ri b',
        'ls &>a/../b.ps1',
        'a=/../b.ps1',
      ],
      ...["echo 'a’; ri b; ‘'", 'echo "a”; ri b; “"', 'echo a\rri b', 'ls # a\rri b'],
      ...["echo @'\n'a'\n'@'; ri b'", 'echo "a"#\'\nri b #\''],
      ...['echo "\\`" " ; ri b #"', 'git log \'"--output=a"\'', 'l\\s', 'echo --% %KEY%'],
      ...['echo $env:KEY', 'PROFILE=a; echo x > $PROFILE', 'ls Env:', 'cat a,.npmrc', 'type .env'],
      ...["cat '.e?v'", 'cat ./*', 'ls .env | cat', 'ls .. | rm a', 'cat a+\\..\\.ssh\\config'],
      ...[
        'cat \\\\host\\a',
        'ls "\\\\host\\a"',
        'rg x //host/a',
        'cat < //host/a',
        'ls //a.example',
      ],
      ['cat', '\\\\host\\a'],
    ].map((command) => [command]),
  )('%j asks', (command) => {
    const outcomes = [APP, 'C:\\app'].map((workspace) => outcomeIn(workspace, sh(command)));
    expect(outcomes).toEqual(['release', 'ask']);
  });

  test.each([
    "grep \"a\\|b$\" f && rg '\\(a\\);' src\\lib | head -n 3 2>&1 # it's here",
    `git commit -m "$(cat <<'EOF'\nUse \`a\` and “b”\nEOF\n)"`,
    "cat > a.md <<'EOF'\n`a`\nEOF",
    'for f in src/*.ts; do cat "$f"; done',
    'cd "C:\\app\\src" && (mkdir -p a/{b,c}; git show stash@{0} | cat) && grep \'"a"\' $HOME/a',
    'grep return a || exit 1',
    'find src -name a -exec wc -l {} \\;',
  ])('%j runs', (command) => expect(outcomeIn('C:\\app', command)).toBe('release'));

  test.each([
    ['C:\\Users\\me', undefined, {}],
    ['\\\\host\\share\\app', undefined, {}],
    [undefined, 'C:/app', {}],
    [undefined, undefined, { workdir: 'C:\\app' }],
  ])('Windows is known by %j, %j, %j', (workspace, cwd, rest) => {
    const outcomeOf = (command) => sessionIn(workspace).outcome(sh(command, rest), cwd);
    expect(['echo a b', 'echo a\\; ri b'].map(outcomeOf)).toEqual(['release', 'ask']);
  });

  test.each([
    (path) => sh(`ls '${path}'`),
    (workdir) => sh('ls', { workdir }),
    (file_path) => ['host/claude-code/Read', { file_path }],
  ])("only the workspace's share is reached unasked: %#", (callWith) => {
    const outcomeOf = (path) => sessionIn('\\\\host\\share\\app').outcome(callWith(path));
    expect(['\\\\host\\share\\app\\a', '\\\\else\\a'].map(outcomeOf)).toEqual(['release', 'ask']);
  });
});
