import { families } from '../families.js';
import { hasFlag, valuesOf, type FlagList } from '../options.js';
import { isPlainCode } from '../inline-code.js';
import { familyOfRunning, familyOfTool } from '../own-code.js';
import {
  checkTasks,
  reads,
  verifies,
  versioned,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import {
  byPurpose,
  editsFiles,
  inlineCode,
  mutating,
  opaque,
  readOnly,
  runsCode,
  type Rating,
  unproven,
} from '../rating.js';
import { someWordFits } from '../word.js';

const runsFile = mutating('runs a script');

function readsScriptFromInput({ operands: [script] }: Invocation): boolean {
  return !script?.known || /^(?:-$|\+|\/dev\/|\/proc\/)/.test(script.text);
}

const familyOfFile = ({ operands: [file, first], state }: Invocation) =>
  file && familyOfTool(file, first, state);

const familyOfScript = (call: Invocation) =>
  /\.\w+$/.test(call.operands[0]?.text ?? '')
    ? (familyOfRunning(call.operands[0], call) ?? familyOfFile(call))
    : undefined;

/** The code that follows one of these flags, or else stands in a here-document. */
function codeGiven(call: Invocation, codeFlags: FlagList): string | undefined {
  const { args, operands, input } = call;
  if (!args.every(({ known }) => known)) return undefined;
  if (hasFlag(call, codeFlags)) return args.map(({ text }) => text).join(' ');
  return input.exact && (operands[0]?.text ?? '-') === '-' ? input.text : undefined;
}

/** The form of an interpreter in which a grant for the agent's own code covers inline code. */
export const withPlainCode = (flags: FlagList, codeFlags: FlagList): Program => ({
  does: runsFile,
  flags: `${flags} ${codeFlags}`,
  inOrder: true,
  family: () => families.code,
  only(call) {
    const code = codeGiven(call, codeFlags);
    return code !== undefined && isPlainCode(code, call);
  },
  check: () => ({ ...inlineCode, grantable: true }),
});

/** A program that runs the script that it is given, with these flags that leave that alone. */
export const interpreter = (flags: FlagList, inline: FlagList): Program => ({
  does: runsFile,
  flags,
  inOrder: true,
  prefixOperands: 1,
  family: familyOfScript,
  when: { [inline]: inlineCode },
  check: (call) => (readsScriptFromInput(call) ? inlineCode : undefined),
});

/** Other shells read these differently: to dash, `true &>/dev/null curl` is two commands. */
const bashOnly = /\$['[~=^]|\$\{[(~=^]|(?<!\$)\(\(|\[\[|&>|=\(|[*?+@!]\(/;

function runShell(call: Invocation): Rating | undefined {
  const { args, operands, input, runScript, name } = call;
  const [script, ...parameters] = operands;
  if (hasFlag(call, '-c') && script !== undefined) {
    // `bash -c +x SCRIPT`: flags may also start with a plus.
    const plus = script.text.startsWith('+');
    for (const { text } of plus ? parameters : [script]) runScript(text, parameters);
    // To bash, `-oxtrace history` is seven flags, the first of which takes `history`.
    const plain = valuesOf(call, '-o').every(
      (option) =>
        args.includes(option) && /^(?:pipefail|errexit|nounset|xtrace)$/.test(option.text),
    );
    const understood = name === 'bash' || !bashOnly.test(script.text);
    if (!script.known || plus || !plain || !understood) return inlineCode;
    // With `-s`, dash goes on to run its input.
    if (!hasFlag(call, '-s')) return undefined;
  }
  if (!hasFlag(call, '-s') && !readsScriptFromInput(call)) return runsFile;
  if (input.text !== undefined) runScript(input.text);
  return opaque('runs a script from its input');
}

const shell: Program = {
  does: runsFile,
  flags: '-c -e -l -u -x -v -s -o= -O= --login --norc --noprofile --rcfile= --init-file=',
  when: { '-i -O --rcfile --init-file': inlineCode },
  inOrder: true,
  operands: 'names',
  check: runShell,
};

/** `+n` would undo `-n`, and a `-n` after the script is the script's own. */
const checksSyntax = reads('-n', {
  needs: '-n',
  inOrder: true,
  only: ({ operands }) => !someWordFits(operands, /^\+/),
});

const posixShell: Program = {
  ...shell,
  prefixOperands: 1,
  family: (call) => (call.args[0] === call.operands[0] ? familyOfFile(call) : undefined),
  forms: [checksSyntax, { ...shell, does: readOnly, needs: '-c' }],
};

/** Text in which Perl finds no code: no subscript, block, named character or property. */
const inert = String.raw`(?:\\[^cNpP]|\$\d(?![\d[{:']|->)|\$(?=\1)|(?!\1|\([?*]+\{)[^\\$@])*`;
const substitutions = new RegExp(String.raw`^(?:s([/#|])${inert}\1${inert}\1[gims]*(?:;\s*|$))+$`);

/** As `sed -i`. What follows `-i` in one word would be a suffix for backups. */
const perlEdits: Program = {
  does: editsFiles,
  flags: '-0 -7 -p -i -e=',
  inOrder: true,
  only: ({ args, operands }) => {
    const texts = args.slice(0, args.length - operands.length).map(({ text }) => text);
    const script = texts.pop() ?? '';
    return (
      args.every(({ known }) => known) &&
      /^-(?:0(?:777)?(?: -)?)?(?:pi -|p -i -|i -p(?: -)?)e$/.test(texts.join(' ')) &&
      script.length < 8192 &&
      substitutions.test(script) &&
      !someWordFits(operands, /[|<>]/)
    );
  },
  writes: ({ operands }) => operands,
};

const otherLanguage = interpreter('', '-e -E --eval');

const packageTool: Program = {
  does: mutating('runs a package tool'),
  subcommands: {
    [`install i update upgrade add require fetch push publish yank outdated search create-project
      deps.get deps.update hex.publish pub upload`]: { does: byPurpose.egress },
    exec: { does: mutating('runs a command'), flags: '', wraps: 0 },
    run: { does: mutating('runs a package tool'), prefixOperands: 1 },
  },
};
const installsWhenAlone: Program = { ...packageTool, alone: byPurpose.egress };

const rails: Program = {
  does: mutating('runs a task of the project'),
  flags: '-T',
  subcommands: { 'runner r console c dbconsole db': { does: runsCode } },
  check: ({ args }) =>
    someWordFits(args, /(?:^|=)(?:production|staging)$/)
      ? unproven('names an environment that others use')
      : undefined,
};

export const interpreters: Table = {
  'bash zsh ksh': versioned('--version --help', posixShell),
  // BusyBox passes over `--version`, and runs its input.
  'sh dash ash': posixShell,
  'fish csh tcsh nu cmd': {
    does: inlineCode,
    valued: '-c= -Command=',
    scriptFlags: '-c -Command',
  },
  perl: versioned('-v --version', {
    ...interpreter('-w -T', '-e -E -M -m -n -p -i'),
    forms: [perlEdits],
  }),
  ruby: versioned('-v --version', {
    ...interpreter('-w -I=', '-e -r'),
    forms: [withPlainCode('-w', '-e=')],
  }),
  php: versioned('-v --version', {
    ...interpreter('-l', '-r -R -B -E -d -a'),
    forms: [withPlainCode('', '-r=')],
  }),
  'Rscript R julia elixir groovy': versioned('--version', otherLanguage),
  'scala kotlin': versioned('-version', otherLanguage),
  'lua luajit': versioned('-v', otherLanguage),
  'tclsh osascript': otherLanguage,
  'irb ipython jshell ghci erl iex': { does: runsCode },
  'bundle bundler': versioned('-v --version', installsWhenAlone),
  cpanm: versioned('-V --version', installsWhenAlone),
  cpan: installsWhenAlone,
  'gem mix': versioned('-v --version', packageTool),
  'composer cabal': versioned('-V --version', packageTool),
  'stack luarocks pod dart': versioned('--version', packageTool),
  // `flutter --version` fetches from its repository.
  flutter: packageTool,
  rails,
  rake: { ...rails, check: checkTasks },
  'rspec rubocop phpunit phpstan shellcheck shfmt': versioned('--version', verifies),
};
