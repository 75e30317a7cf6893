import { byPurpose, type Finding, mutating, opaque, readOnly, runsCode } from '../finding.js';
import { type FlagList, hasFlag, valuesOf } from '../options.js';
import { type Call, type Program, reads, type Table, version } from '../program.js';
import { someWordFits } from '../word.js';

const inlineCode = opaque('runs inline code that cannot be checked');
const runsFile = mutating('runs a script');

function readsScriptFromInput({ operands: [script] }: Call): boolean {
  return !script?.known || /^(?:-$|\+|\/dev\/|\/proc\/)/.test(script.text);
}

/** A program that runs the script that it is given, with these flags that leave that alone. */
export const interpreter = (
  flags: FlagList,
  inline: FlagList,
  versionFlags: FlagList,
): Program => ({
  does: runsFile,
  flags,
  inOrder: true,
  prefixOperands: 1,
  forms: version(versionFlags),
  when: { [inline]: inlineCode },
  check: (call) => (readsScriptFromInput(call) ? inlineCode : undefined),
});

/** Other shells read these differently: to dash, `true &>/dev/null curl` is two commands. */
const bashOnly = /\$['[~=^]|\$\{[(~=^]|(?<!\$)\(\(|\[\[|&>|=\(|[*?+@!]\(/;

function runShell(call: Call): Finding | undefined {
  const { operands, input, runScript, name } = call;
  const [script, ...parameters] = operands;
  if (hasFlag(call, '-c') && script !== undefined) {
    // `bash -c +x SCRIPT`: flags may also start with a plus.
    const plus = script.text.startsWith('+');
    for (const { text } of plus ? parameters : [script]) runScript(text, parameters);
    const options = valuesOf(call, '-o').map(({ text }) => text);
    const plain = options.every((option) => /^(?:pipefail|errexit|nounset|xtrace)$/.test(option));
    const understood = name === 'bash' || !bashOnly.test(script.text);
    return script.known && !plus && plain && understood ? undefined : inlineCode;
  }
  if (!hasFlag(call, '-s') && !readsScriptFromInput(call)) return runsFile;
  if (input.text !== undefined) runScript(input.text);
  return opaque('runs a script from its input');
}

const shell: Program = {
  does: readOnly,
  flags: '-c -e -l -u -x -v -s -o= -O= --login --norc --noprofile --rcfile= --init-file=',
  when: { '-i -O --rcfile --init-file': inlineCode },
  inOrder: true,
  operands: 'names',
  check: runShell,
};

/** `+n` would undo `-n`. */
const checksSyntax = reads('-n', {
  needs: '-n',
  only: ({ operands }) => !someWordFits(operands, /^\+/),
});

export const interpreters: Table = {
  'bash sh dash ash zsh ksh': {
    ...shell,
    prefixOperands: 1,
    forms: [...version(), checksSyntax, { ...shell, needs: '-c' }],
  },
  'fish csh tcsh nu pwsh powershell cmd': {
    does: inlineCode,
    valued: '-c= -Command=',
    scriptFlags: '-c -Command',
  },
  perl: interpreter('-w -T', '-e -E -M -m -n -p -i', '-v --version'),
  ruby: interpreter('-w -I=', '-e -r', '-v --version'),
  php: interpreter('-l', '-r -R -B -E -d -a', '-v --version'),
  'lua luajit Rscript R julia elixir groovy scala kotlin tclsh osascript': interpreter(
    '',
    '-e -E --eval',
    '--version',
  ),
  'irb ipython jshell ghci erl iex': { does: runsCode },
  'gem bundle bundler composer cpan cpanm mix cabal stack luarocks pod dart flutter': {
    does: mutating('runs a package tool'),
    forms: version('-v --version'),
    alone: byPurpose.egress,
    subcommands: {
      [`install i update upgrade add require fetch push publish yank outdated search create-project
        deps.get deps.update hex.publish pub upload`]: { does: byPurpose.egress },
      exec: { does: mutating('runs a command'), flags: '', wraps: 0 },
    },
  },
  'rake rails': {
    does: mutating('runs a task of the project'),
    flags: '-T',
    subcommands: { 'runner r console c dbconsole db': { does: runsCode } },
  },
  'rspec rubocop phpunit phpstan shellcheck shfmt': { does: byPurpose.verify, forms: version() },
};
