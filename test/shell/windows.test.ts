import { APP, sessionIn, sh, write } from './session.js';

const read = (file_path) => ['host/claude-code/Read', { file_path }];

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
  ...[
    ['head ENV~1', 'git diff HEAD~1 main~2'],
    ['head main~1.tfv', 'head C:/Users/RUNNER~1/a.txt'],
    [read('CLAUDE~1\\settings.json'), read('C:\\Users\\RUNNER~1\\a.txt')],
    ["rg x '.npmrc '", "rg x 'npmrc '"],
  ].flatMap(([hidden, plain]) => [
    [hidden, 'ask'],
    [plain, 'release'],
  ]),
  ['rm -r C:/Windows', 'deny'],
  ['rm -r C:/Windows/Temp/a', 'ask'],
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
    ...[
      'a | Get-ChildItem',
      'a | ForEach-Object Delete',
      'a | Set-Content ..\\b',
      'a -OutVariable b',
    ],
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

test.each([
  ['d=src/a; cat $d/b.ts', 'release'],
  ['head ENV~1', 'ask'],
  ["cat 'C:\\Users\\me\\.ssh\\config'", 'ask'],
])('on Windows, %j asks unless the tool is known to be bash, and then: %s', (command, outcome) => {
  const calls = [sh(command), ['host/claude-code/Bash', { command }]];
  expect(calls.map((call) => sessionIn('C:\\app').outcome(call))).toEqual(['ask', outcome]);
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
      ...["head '.env'x", 'head ".env"x', 'head $(echo .env)x', 'grep -ex.env', 'help a -Online'],
      ...["rg -e '' -e --pre=b", 'npm test -- --script-shell x', 'cat *.npmrc', 'head ?env'],
      ...['cat ~/*/config', "cd '?ssh'", "echo > '[.]mcp.json'", "echo | tee '.mcp.jso?'"],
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
    "head x'.txt' '.txt' *.md 'src/[id]/a.ts' && npm test -- --run a",
    'find src -name a -exec wc -l {} \\;',
  ])('%j runs', (command) => expect(outcomeIn('C:\\app', command)).toBe('release'));

  test('an alias is granted no more than its cmdlet', () => {
    const scopesIn = (workspace) => sessionIn(workspace).scopes('sal ls a');
    expect([APP, 'C:\\app'].map(scopesIn)).toEqual([['call', 'prefix'], ['call']]);
  });

  test.each([
    ['C:\\Users\\me', undefined, {}],
    ['\\\\host\\share\\app', undefined, {}],
    [undefined, 'C:/app', {}],
    [undefined, undefined, { workdir: 'C:\\app' }],
  ])('Windows is known by %j, %j, %j', (workspace, cwd, rest) => {
    const outcomeOf = (command) => sessionIn(workspace).outcome(sh(command, rest), cwd);
    expect(['echo a b', 'echo a\\; ri b'].map(outcomeOf)).toEqual(['release', 'ask']);
  });

  test.each([(path) => sh(`ls '${path}'`), (workdir) => sh('ls', { workdir }), read])(
    "only the workspace's share is reached unasked: %#",
    (callWith) => {
      const outcomeOf = (path) => sessionIn('\\\\host\\share\\app').outcome(callWith(path));
      expect(['\\\\host\\share\\app\\a', '\\\\else\\a'].map(outcomeOf)).toEqual(['release', 'ask']);
    },
  );
});

const ps = (command) => ['host/claude-code/PowerShell', { command }];
const byArgv = (script) => sh(['powershell.exe', '-NoProfile', '-Command', script]);

function outcomeWithGrants(callOf, script) {
  const session = sessionIn('C:\\app');
  for (const granted of ['ls > a', 'python a.py', './scripts/a.ps1'])
    session.grant(callOf(granted));
  return session.outcome(callOf(script));
}

describe.each([
  ['its own tool', ps],
  ['-Command', byArgv],
])('PowerShell, by %s,', (_, callOf) => {
  test.each([
    // Programs
    ['git status -sb; git.exe log -3 | Select-Object -First 1', 'git status; git push'],
    ['npm.cmd test && python src\\a.py', 'npm run deploy'],
    ["& { . '.\\scripts\\a.ps1' -Json '' }", '& .\\scripts\\b.ps1'],
    ["rg 'a|b' src\\lib -g '*.ts'", "npm test 'a|b'"],
    ["npm test 'a b'", "npm test '%KEY% b'"],
    ["rg 'a b' c", `rg 'a" --pre=b "' c`],
    ["rg 'a b\\c' 'd --pre=e'", "rg 'a b\\' 'd --pre=e'"],
    ["rg -e 'a' -e --pre=b", "rg -e '' -e --pre=b"],
    ['grep -ex a', 'grep -ex.env'],
    ['head ./*.md', "head '.e?v'"],
    ['git log a', 'git log --% %KEY%'],
    ['rg a b', 'rg a \\\\host\\b'],
    ['head a', 'head .env.'],
    ['head a', 'find a .env'],
    ['npm test -- --run a', 'npm test -- --script-shell x'],
    ['git show HEAD~1', 'head ENV~1'],
    ['python -c "print(open(\'a\').read())"', 'python -c "print(open(\'ENV~1\').read())"'],
    ['Get-Command git', "where.exe -Id '\\\\host\\a:b'"],
    ['git diff a b', 'expand a b'],
    ["@'\nprint(1)\n'@ | python -", "@'\nimport subprocess\n'@ | python -"],
    ["$env:CI = '1'; npm test", "$env:Path = '.'; git status"],
    // Variables
    ['$p = \'a\'; gc $P; rg x "$p\\b"', "$p = '.env'; gc $P"],
    ["$p = 'a'; if ($?) { $q = '.env' }; gc $p", "$p = '.env'; if ($?) { $p = 'a' }; gc $p"],
    ["$p = 'a'; 1, 2 | % { gc $p }", "$p = 'a'; 1, 2 | % { gc $p; $p = '.env' }"],
    ["$p = 'a'; $p = 'b'; gc $p", "$p = '.e'; $p += 'nv'; gc $p"],
    ["$top = 'src'; sls a $top\\b", "$home = 'src'; sls a $home\\b"],
    ['$l = gc a; $l[1..3] -join "`n"', '$l = gc a; gci $l'],
    ['echo $LASTEXITCODE', 'echo $env:KEY'],
    ["$ErrorActionPreference = 'Stop'; ls", "$PSDefaultParameterValues = 'a'; ls"],
    ["$p = '.env'; & { ls }; $p = 'a'; gc $p", "$p = '.env'; & { ls } $p='a'; gc $p"],
    ['echo a"; ri b; #"', 'echo :a"; ri b; #"'],
    // Expressions
    ['(Get-Content a | Measure-Object -Word).Words', '(Get-Item a).Delete()'],
    [
      "gci | ? { $_.Name.Trim() -like 'a*' } | % { $_.FullName }",
      "gci | % { $_.Replace('b', 'c') }",
    ],
    ['gci | ForEach-Object { $_.Name }', 'gci | ForEach-Object Delete'],
    ["'a' -eq 'IO.StreamWriter'", "'a' -as 'IO.StreamWriter'"],
    ['(gc a)[0]', "[IO.File]::Delete('a')"],
    [
      "if (Test-Path a) { gc a } else { 'none'; exit 1 }",
      'if (Test-Path a) { gc a } else { ri a }',
    ],
    ['foreach ($f in gci) { "a $($f.Name)" }', 'foreach ($f in gci) { "a $(ri b)" }'],
    ['gci | Sort-Object { $_.Length }', '$b = echo { gc config }; cd src; gci | Sort-Object $b'],
    ['echo "it’s" # ri b', "echo 'a’; ri b; ‘'"],
    ["echo @'\na ’@; ri b\n'@", "echo @'\na\n’@; ri b; @'\n'@"],
    ['ls # requires a', '#requires -Modules a\nls'],
    ['Get-Command git', 'Get-Command .\\a\\b'],
    // Places
    ['cd src; gc config', 'cd ~\\.ssh; gc config'],
    ['Set-Location src; ni a', 'Set-Location ..; ni a'],
    ['cd src; ls', 'cd Env:; ls'],
    ['gci ~\\a *.md | sls a', 'gci ~\\.m2\\a ..\\app\\..\\settings.xml | sls a'],
    ['cd src; ni a', 'cd\\; ni a'],
    ['gc ~\\*.md', 'gc ~\\*.netrc'],
    ['cd src; cd ..', '1, 2 | % { cd .. }'],
    ['gci src\\*sh\\* | sls a', 'gci ~\\*sh\\* | sls a'],
    ["gc -LiteralPath '[id]\\a'", "gc '[.]env'"],
    ["gc 'a b'", "gc '.e`nv'"],
    // Edits
    ['ni a', 'Remove-Item -Recurse -Force a'],
    ["@'\n$(a)\n'@ | Set-Content -Path a -Encoding UTF8", '@"\n$(ri b)\n"@ | Set-Content -Path a'],
    ["Add-Content a '.mcp.json'", "Add-Content -Value a '.mcp.json'"],
    ['git log > a 2>$null', 'git log 2> ..\\a'],
    ['ls | Out-File C:\\app\\a', 'ls | Out-File /c/app/a'],
    ['New-Item -ItemType Directory -Force a | Out-Null', 'New-Item -ItemType Junction a -Value ..'],
    ['New-Item a', 'New-Item a -Name ..\\..\\b'],
    ['Set-Content a b', 'Set-Content * b'],
    ['gci | Set-Content a', 'gci | Set-Content -Value a'],
  ])('runs %j, and asks for %j', (...scripts) => {
    expect(scripts.map((one) => outcomeWithGrants(callOf, one))).toEqual(['release', 'ask']);
  });

  test.each([
    'cd .claude; Set-Content settings.json a',
    "$p = '.codex'; git add $p\\hooks.json",
    "[IO.File]::WriteAllText('.claude\\settings.json', 'a')",
    'Remove-Item -Recurse .postern',
    'Remove-Item -Recurse -Force C:\\Users\\me',
    ...['C:\\', 'D:\\*', 'C:\\Windows', "'C:\\Program Files'"].map((at) => `ri -Recurse ${at}`),
    'if ([int]1) { rm -rf / }',
  ])('denies %j', (script) => expect(outcomeWithGrants(callOf, script)).toBe('deny'));

  test('edits only under a grant, and is denied the network by the strict preset', () => {
    expect(sessionIn('C:\\app').scopes(callOf('ls > a'))).toEqual(['call', 'workspace']);
    const { outcome } = sessionIn('C:\\app', 'coding-agent-strict');
    expect(
      ['ls', '[int]1; git push', 'Send-MailMessage'].map((one) => outcome(callOf(one))),
    ).toEqual(['release', 'deny', 'deny']);
  });
});

test.each([
  ['(Get-Content a).Count', '(Get-Content a).Count; ri b'],
  ['Get-ChildItem | Where-Object { $_.Length -gt 9 }', "Write-Output 'a'; $_"],
  ['if (Test-Path a) { git log }', "Write-Output @'\n'; rm b; '\n'@\n(Get-Item a).Name"],
  ['Get-Content a | Set-Content b', 'Write-Output "`make b`"'],
  [`pwsh -c 'gci -Path "a b" -Recurse'`, `pwsh -c 'rg "a|b"'`],
  [`pwsh -c 'echo '"'"'a; b'"'"''`, `pwsh -c 'echo '"'"'a''; ri b; ''c'"'"''`],
  [`pwsh -c 'head '"'"'.env.example'"'"''`, `pwsh -c 'head .env'"'"'.example'"'"''`],
  [`pwsh -c 'rg a -- --pre=b'`, `pwsh -c 'rg a '"'"'--'"'"' --pre=b'`],
  [
    `'C:\\Program Files\\PowerShell\\7\\pwsh.exe' -Command 'rg "a|b"'`,
    "'C:\\7\\pwsh.exe' -Command ls",
  ],
  ['pwsh -c gc a', 'pwsh -c gc .ssh\\config'],
  ['C:\\Program Files\\PowerShell\\7', 'C:\\app'].map((at) => [`${at}\\pwsh.exe`, '-c', 'ls']),
])('where either shell may run it, %j runs and %j asks', (...scripts) => {
  expect(scripts.map((one) => outcomeWithGrants(sh, one))).toEqual(['release', 'ask']);
});
