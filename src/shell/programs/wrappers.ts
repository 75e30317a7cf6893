import { flagsIn, hasFlag, valuesOf, type FlagList } from '../options.js';
import {
  egress,
  reads,
  verifies,
  versioned,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import { dumpsEnvironment, mutating, readOnly, runsCode, unproven } from '../rating.js';
import { after, ANY, isGlob, literal, someWordFits, type Shape, type Word } from '../word.js';

const passes = (flags: FlagList, rest?: Partial<Program>): Program => ({
  does: readOnly,
  flags,
  wraps: 0,
  ...rest,
});

const writesLog = unproven('writes to a file');
const asAnotherUser = unproven('runs a command as another user');

/** Judges leading `NAME=value` words, and then the command after them. */
function runWithVariables({ operands, state, run }: Invocation) {
  const start = operands.findIndex(
    (word) => word.becomes !== 'one' || !/^(?:[^=$`]+=|-$)/.test(word.text),
  );
  for (const word of start < 0 ? operands : operands.slice(0, start)) {
    const [name = ''] = word.text.split('=', 1);
    state.assign(word.text, name, after(word, name.length + 1).shapes, true);
  }
  if (start < 0) return dumpsEnvironment;
  // `env X=$y cmd`: the value may split, but what is written is still worth a look.
  const command = operands.slice(start);
  if (/^\w+=/.test(command[0]?.text ?? '')) {
    run(command.slice(command.findIndex((word) => !/^\w+=/.test(word.text))));
    return runsCode;
  }
  run(command);
  return undefined;
}

const takesVariables = { wraps: undefined, inOrder: true, operands: 'names' } as const;

/** Puts what a program such as `xargs -I` or `find -exec` supplies in its placeholder's place. */
export function fillIn(
  words: readonly Word[],
  placeholder: string,
  items: readonly Shape[],
): Word[] {
  return words.map((word) => {
    if (!word.text.includes(placeholder)) return word;
    const small = word.known && word.text.length < 256 && items.length <= 32;
    const shapes = small ? items.map((item) => word.text.split(placeholder).join(item)) : [ANY];
    // Or with `-I n`, the flag `-n` would be read as written.
    const text = word.text.split(placeholder).join('{}');
    return { ...word, text, shapes, known: false };
  });
}

/** The lines of its input, unless it would cut them up or take quotes out of them. */
function itemsOf(call: Invocation): readonly Shape[] {
  const { lines } = call.input;
  const cuts = valuesOf(call, '-d --delimiter').some(({ text }) => !/^(?:\\n|\n)$/.test(text));
  const differ = cuts || lines.some((line) => /[\s'"\\]/.test(line));
  return differ || hasFlag(call, '-a --arg-file') ? [...lines, ANY] : lines;
}

function runForEachItem(call: Invocation) {
  const command = call.operands.length > 0 ? call.operands : [literal('echo')];
  const items = itemsOf(call);
  const [replace, another] = flagsIn(call, '-I -J -i --replace');
  if (replace !== undefined) {
    call.run(fillIn(command, replace.value?.text ?? '{}', items));
    // GNU drops the placeholder for a later one, or for a count. BSD puts many words in that of `-J`.
    const counts = flagsIn(call, '-n --max-args').some(({ value }) => value?.text !== '1');
    const differs = another !== undefined || counts || hasFlag(call, '-J -L -l --max-lines');
    return differs || replace.value?.known === false ? runsCode : undefined;
  }
  const splits =
    !hasFlag(call, '-0 --null') && items.some((item) => isGlob(item) || item.includes(ANY));
  call.run([
    ...command,
    { text: '…', shapes: items, known: false, becomes: splits ? 'any' : 'several' },
  ]);
  return undefined;
}

/** For programs that join their operands and hand them to a shell. */
function runJoined({ operands, runScript }: Invocation) {
  const end = operands.findIndex((word) => word.text.startsWith(':::'));
  const words = end < 0 ? operands : operands.slice(0, end);
  runScript(words.map((word) => word.text).join(' '));
  return words.every((word) => word.known) ? undefined : runsCode;
}

const launches: Program = { does: runsCode, valued: '-e= -E= -n= -o= -p= -s= -t=', launches: true };

const versionManager = (subcommands?: Table): Program =>
  versioned('--version', {
    does: unproven('changes which programs run'),
    subcommands: {
      ...subcommands,
      'install use upgrade plugin plugins': egress,
      'exec x': launches,
    },
  });

export const wrappers: Table = {
  env: passes(
    '-i -0 -v -u= -C= -S= --ignore-environment --null --unset= --chdir= --split-string=',
    {
      ...takesVariables,
      folderFlags: '-C --chdir',
      check(call) {
        const [split] = valuesOf(call, '-S --split-string');
        if (split === undefined) return runWithVariables(call);
        call.runScript(['env', split.text, ...call.operands.map((word) => word.text)].join(' '));
        return runsCode;
      },
    },
  ),
  'cross-env': passes('', {
    ...takesVariables,
    does: mutating('runs a command'),
    check: runWithVariables,
  }),
  'sudo doas pkexec': passes(
    `-A -b -E -H -i -k -n -P -S -s -u= -g= -h= -p= -C= -D= -r= -t= -T= -U= --user= --group= --chdir=
     --prompt= --preserve-env --login --shell --non-interactive --set-home --stdin`,
    { ...takesVariables, does: asAnotherUser, folderFlags: '-D --chdir', check: runWithVariables },
  ),
  'su runuser sg': {
    does: runsCode,
    valued: '-c= --command= -s= -u= -g=',
    scriptFlags: '-c --command',
    runs: (call) => call.run(hasFlag(call, '-u') ? call.operands : []),
  },
  'gosu su-exec': passes('', { does: asAnotherUser, wraps: 1 }),
  'time gtime': passes('-p -v -l -a -f= -o= --format= --output= --verbose --portability', {
    when: { '-o --output': writesLog },
  }),
  'timeout gtimeout': passes('-v -k= -s= --kill-after= --signal= --foreground --preserve-status', {
    wraps: 1,
  }),
  nice: passes('-n= -# --adjustment='),
  ionice: passes('-t -c= -n= --class= --classdata='),
  stdbuf: passes('-i= -o= -e= --input= --output= --error='),
  nohup: passes('', { does: mutating('may write to nohup.out') }),
  'busybox toybox unbuffer chronic noglob': passes(''),
  arch: passes('-arm64 -arm64e -x86_64'),
  setsid: passes('-f -w --fork --wait'),
  caffeinate: passes('-d -i -m -s -u -t='),
  'taskset chrt': passes('-a -b -c -f -i -o -r', {
    wraps: 1,
    // `chrt` can do without a priority, and then the first word is the command.
    check: ({ operands }) => (/^\d/.test(operands[0]?.text ?? '0') ? undefined : runsCode),
  }),
  flock: passes('-n -s -u -x -o -w= -E= -c= --nonblock --timeout= --command=', {
    does: writesLog,
    wraps: 1,
    runs({ operands: [, flag, script], runScript }) {
      if (script && /^(?:-c|--command)$/.test(flag?.text ?? '')) runScript(script.text);
    },
  }),
  chroot: passes('--userspec=', { does: runsCode, wraps: 1 }),
  [`strace ltrace valgrind fakeroot unshare nsenter firejail bwrap sandbox-exec setpriv prlimit
    numactl cpulimit systemd-inhibit xvfb-run dotenv dotenvx env-cmd envdir entr watchexec
    retry faketime proxychains torsocks screen`]: launches,
  xcrun: {
    ...launches,
    forms: [
      reads('-j --json', {
        only: ({ args }) => args[0]?.text === 'simctl' && args[1]?.text === 'list',
      }),
    ],
  },
  'script at batch expect': {
    does: runsCode,
    valued: '-c= --command=',
    scriptFlags: '-c --command',
  },
  'direnv perf': { does: runsCode, subcommands: { 'exec stat record trace': launches } },
  'asdf rbenv': versionManager(),
  mise: versionManager({
    'run r': {
      ...verifies,
      flags: '-f -q -j= --force --quiet',
      prefixOperands: Infinity,
      passesOn: true,
      check: ({ args }) =>
        someWordFits(args, /^:::/) ? unproven('runs several tasks') : undefined,
    },
    'tasks ls list current which where doctor': { ...verifies, prefixOperands: 1 },
  }),
  xargs: passes(
    `-0 -r -t -x -a< -d= -E= -I= -J= -i? -L= -l? -n= -P= -s= --null --no-run-if-empty --verbose
     --arg-file< --delimiter= --replace --max-args= --max-lines --max-procs=`,
    { ...takesVariables, check: runForEachItem },
  ),
  watch: passes('-d? -t -b -e -g -c -n= --interval= --differences --no-title --color', {
    ...takesVariables,
    check: runJoined,
  }),
  parallel: {
    does: runsCode,
    valued: '-j= -n= -N= -I= -P= --jobs=',
    inOrder: true,
    check: runJoined,
  },
  'hyperfine concurrently': {
    does: runsCode,
    runs({ operands, runScript }) {
      for (const { text } of operands) runScript(text);
    },
  },
};
