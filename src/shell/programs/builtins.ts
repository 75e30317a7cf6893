import { flagsIn, valuesOf } from '../options.js';
import { isCredential } from '../paths.js';
import { informs, reads, type Invocation, type Program, type Table } from '../program.js';
import {
  dumpsEnvironment,
  mutating,
  opaque,
  readOnly,
  readsCredentials,
  runsCode,
  unproven,
} from '../rating.js';
import { isVariableName } from '../variables.js';
import { after, ANY, literal, mayHideFlag, someWordFits, textsOf } from '../word.js';

const subscript = opaque('names a variable in a way that could run a command');

function changeFolder({ name, operands, state }: Invocation) {
  const [folder = literal(name === 'cd' ? '~' : '-'), replacement] = operands;
  // `-` and `+1` go back to an earlier folder, and zsh's `cd old new` to a similar one.
  const isNamed = !replacement && !someWordFits([folder], /^(?:-|\+\d+)$/);
  state.moveTo(isNamed ? folder : { ...folder, shapes: [ANY] });
  // The shell may live on, and the next command would be judged without knowing where it is.
  return isCredential(state.cwd) ? readsCredentials : undefined;
}

/** `test -v 'a[$(…)]'` runs the substitution. */
function checkTest({ args }: Invocation) {
  const evaluates = args.some((word, i) => {
    const next = args[i + 1];
    if (word.becomes !== 'one' && mayHideFlag(word)) return true;
    return (
      (word.text === '-v' || mayHideFlag(word)) && next && (!next.known || next.text.includes('['))
    );
  });
  return evaluates ? subscript : undefined;
}

function readLine(call: Invocation) {
  const { operands, state, input, text } = call;
  const names = [...operands, ...valuesOf(call, '-a')];
  const wholeLines =
    operands.length === 1 &&
    flagsIn(call, '-a -d -n -N -u').every(({ name, value }) => name === '-d' && value?.text === '');
  for (const name of names) state.bind(text, name.text, wholeLines ? input.lines : [ANY]);

  return names.every((name) => isVariableName(name.text)) ? undefined : subscript;
}

function declare({ operands, state, name: builtin }: Invocation) {
  for (const word of operands) {
    const [name = ''] = word.text.split('=', 1);
    if (!isVariableName(name)) return subscript;
    // `declare 'a=($(…))'` runs the substitution if `a` is an array.
    if (word.text.startsWith('(', name.length + 1)) return subscript;
    const value = name === word.text ? [ANY] : after(word, name.length + 1).shapes;
    state.bind(word.text, name, value, builtin === 'export');
  }
  return undefined;
}

const runsItsOperands: Program = {
  does: runsCode,
  operands: 'names',
  inOrder: true,
  runs({ operands, runScript, name }) {
    const texts = operands.map((word) => word.text);
    if (name === 'eval') runScript(texts.join(' '));
    else for (const text of texts) runScript(name === 'alias' ? text.replace(/^[^=]*=/, '') : text);
  },
};

export const builtins: Table = {
  'echo true false : pwd dirs exit return break continue type help times sleep': informs,
  'cd pushd': { ...informs, check: changeFolder },
  popd: { ...informs, check: (call) => changeFolder({ ...call, operands: [literal('-')] }) },
  'test [': { ...informs, check: checkTest },
  printf: reads('', {
    operands: 'names',
    inOrder: true,
    when: { '-v': subscript },
    // `%n` assigns to the variable that its argument names.
    check: ({ operands: [format = literal('')] }) =>
      (textsOf(format)?.some((text) => /%[^a-zL%]*[hjlLtz]*n/.test(text)) ?? true)
        ? unproven('has a format that could set a variable')
        : undefined,
  }),
  read: reads('-r -s -a= -d= -n= -N= -p= -t= -u=', { operands: 'names', check: readLine }),
  'export declare typeset': reads('', {
    operands: 'names',
    alone: dumpsEnvironment,
    when: { '-i -n -a -A': subscript },
    check: declare,
  }),
  set: {
    ...informs,
    check: ({ args }) =>
      args.length === 0
        ? dumpsEnvironment
        : /^(?: [-+][euxvE]*(?:o (?:pipefail|errexit|nounset|xtrace))?)+$/.test(
              args.map((word) => ` ${word.text}`).join(''),
            ) && args.every((word) => word.text.length > 1)
          ? undefined
          : unproven('changes how the shell runs commands'),
  },
  'wait jobs': reads('-l', { operands: 'names' }),
  'umask ulimit': reads('-a -n -s -u -S -H', { maxOperands: 0 }),
  'local readonly shift unset shopt getopts history disown fg bg': {
    does: unproven("changes or shows the shell's own state"),
  },
  'eval trap alias': runsItsOperands,
  'let mapfile readarray enable hash bind complete compgen fc unalias': { does: runsCode },
  'source .': {
    does: mutating('runs a script'),
    inOrder: true,
    prefixOperands: 1,
    check: (call) =>
      call.operands[0]?.known && !call.operands[0].text.startsWith('/dev/') ? undefined : runsCode,
  },
  command: {
    does: readOnly,
    flags: '-p',
    wraps: 0,
    forms: [reads('-v -V', { needs: '-v -V', operands: 'names', inOrder: true })],
  },
  'builtin exec': {
    does: readOnly,
    flags: '-c -l -a=',
    alone: unproven("changes the shell's own input or output"),
    wraps: 0,
    when: { '-a -l': unproven('runs a program under another name') },
  },
};
