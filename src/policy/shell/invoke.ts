import { combine, type Finding, mutating, opaque, readOnly, unproven } from './finding.js';
import { judgeOperands } from './operands.js';
import { flagsIn, hasFlag, type Options, parseOptions, valuesOf } from './options.js';
import { outputOf } from './output.js';
import { applyOverride } from './overrides.js';
import { type Call, lookUp, type Program, type Shell } from './program.js';
import { identify } from './programs/index.js';
import { type Stream, unknownStream } from './survey.js';
import { namesIn, type Word } from './word.js';

type Context = Omit<Call, keyof Options | 'args'>;

/** What a program does, and apart from that, the doubts that no override may lift. */
interface Judgement {
  readonly does: Finding;
  readonly doubts: Finding;
  /** The words of its prefix, after the program. */
  readonly path: readonly string[];
}

const unknownProgram = mutating('is not a program known to be read-only');
const subcommandLike = /^[a-z][\w:-]*$/i;

/** Judges one command, and then those that it runs. */
export function invoke(shell: Shell, words: readonly Word[], text: string, input: Stream): Stream {
  const { survey } = shell;
  const [first, ...args] = words;
  if (first === undefined) return unknownStream;
  survey.spend(words.reduce((sum, word) => sum + word.text.length + 1, 0));
  const { name, program, genuine } = identify(first.text);
  const argv = [name, ...args.map((word) => word.text)];
  const paths = survey.pathsOf(args);
  const { cwd } = survey;

  const inner: (() => void)[] = [];
  const later = (judge: () => void) => inner.push(() => void survey.nested(judge));
  const context: Context = {
    name,
    text,
    input,
    survey,
    run: (command) => later(() => void invoke(shell, command, text, input)),
    runScript: (source, parameters = []) =>
      later(() => {
        survey.variables.inNewShell(() => {
          for (const [i, word] of parameters.entries()) survey.variables.set(`${i}`, word.shapes);
          const rest = parameters.slice(1).flatMap((word) => word.shapes);
          survey.variables.set('@', rest);
          survey.keepingCwd(() => shell.script(source));
        });
      }),
  };

  const subcommand = args[0]?.known && subcommandLike.test(args[0].text) ? [args[0].text] : [];
  const judgement = program
    ? judge(program, args, context)
    : { ...judge({ does: unknownProgram }, args, context), path: subcommand };
  const override = shell.overrides.find({ name, written: first.text, program, args });
  let finding = combine(applyOverride(judgement.does, override), judgement.doubts);
  if (!first.known || /\s/.test(first.text)) {
    finding = combine(finding, opaque('takes its program from an expansion'));
  } else if (!genuine && override?.words[0] !== first.text) {
    finding = combine(mutating('runs a program from outside the system folders'), finding);
  }
  const path = override && override.words.length > judgement.path.length + 1;
  const prefix = [
    genuine ? name : first.text,
    ...(path ? override.words.slice(1) : judgement.path),
  ];
  survey.add(text, finding, { argv, paths, prefix: prefix.join(' ') });

  for (const judgeInner of inner) judgeInner();
  if (program?.folderFlags !== undefined) survey.cwd = cwd;
  return finding.class === 'read-only' ? outputOf(name, args, input) : unknownStream;
}

function callOf(program: Program, args: readonly Word[], context: Context): Call {
  const inOrder = program.inOrder ?? (program.wraps !== undefined || !!program.subcommands);
  const { flags, operands, unsure } = parseOptions(
    args,
    program.flags ?? program.valued ?? '',
    inOrder,
  );
  const { name, text, input, survey, run, runScript } = context;
  return { name, text, input, survey, run, runScript, args, flags, operands, unsure };
}

function judge(program: Program, args: readonly Word[], context: Context): Judgement {
  for (const form of program.readsAs ?? []) {
    const call = callOf(form, args, context);
    const needed = form.needs === undefined || flagsIn(call, form.needs).some((f) => f.declared);
    if (needed && judgeFlags(form, call) === readOnly && fitsOperands(form, call)) {
      return judgeLeaf(form, call);
    }
  }
  const call = callOf(program, args, context);
  for (const folder of valuesOf(call, program.folderFlags ?? '')) call.survey.moveTo(folder);
  for (const script of valuesOf(call, program.scriptFlags ?? '')) call.runScript(script.text);
  if (program.subcommands && call.operands.length > 0) return judgeSubcommand(program, call);
  return judgeLeaf(program, call);
}

function judgeSubcommand(program: Program, call: Call): Judgement {
  const { operands } = call;
  const byFlags = judgeFlags(program, call);
  const at = (i: number): Judgement | undefined => {
    const word = operands[i];
    const subcommand = word?.known ? lookUp(program.subcommands ?? {}, word.text) : undefined;
    if (word === undefined || subcommand === undefined) return undefined;
    const { does, doubts, path } = judge(subcommand, operands.slice(i + 1), call);
    return { does, doubts, path: [word.text, ...path] };
  };
  const other = () => {
    const leaf = judgeLeaf({ does: program.does, prefixOperands: 1 }, call);
    const hidden = operands[0]?.known
      ? undefined
      : opaque('takes its subcommand from an expansion');
    return { ...leaf, doubts: combine(leaf.doubts, hidden) };
  };
  const judgement = at(0) ?? other();
  let { does } = judgement;
  // What looked like the subcommand may be the value of a flag that the table does not know.
  if (call.flags.some(({ declared, value }) => !declared && value === undefined)) {
    for (let i = 1; i < Math.min(operands.length, 8); i++) does = combine(does, at(i)?.does);
  }
  return { ...judgement, does, doubts: combine(judgement.doubts, byFlags) };
}

function judgeLeaf(program: Program, call: Call): Judgement {
  const { operands } = call;
  const { wraps, prefixOperands = 0 } = program;
  const alone = operands.length <= (wraps ?? 0) ? program.alone : undefined;
  let does = combine(alone ?? program.does, judgeFlags(program, call));
  if (!fitsOperands(program, call)) does = combine(does, unproven('may write to an operand'));
  does = combine(does, program.check?.(call));

  const named = operands.slice(0, prefixOperands);
  if (named.some((word) => !word.known || namesIn(word.text).length !== 1)) {
    does = combine(does, unproven('runs something whose name is not known yet'));
  }
  if (wraps !== undefined) call.run(operands.slice(wraps));
  const doubts =
    wraps === undefined ? judgeOperands(program, call, does.class === 'read-only') : readOnly;
  return { does, doubts, path: named.map((word) => word.text) };
}

function fitsOperands({ maxOperands }: Program, { operands }: Call): boolean {
  if (maxOperands === undefined) return true;
  return operands.length <= maxOperands && operands.every((word) => word.becomes === 'one');
}

function judgeFlags(program: Program, call: Call): Finding {
  let finding = readOnly;
  let explained = new Set<unknown>();
  for (const [list, effect] of Object.entries(program.when ?? {})) {
    if (!hasFlag(call, list)) continue;
    finding = combine(finding, effect);
    explained = new Set([...explained, ...flagsIn(call, list)]);
  }
  // A wrapper that is misread hides the command that it runs.
  const doubt = program.wraps === undefined ? unproven : opaque;
  if (program.flags !== undefined && call.flags.some((f) => !f.declared && !explained.has(f))) {
    return combine(finding, doubt('has a flag that is not known to be harmless'));
  }
  const shifts = call.operands.slice(0, program.wraps ?? 0).some((word) => word.becomes !== 'one');
  if (shifts || (call.unsure && (program.flags ?? program.when) !== undefined)) {
    return combine(finding, doubt('has an expansion or glob that could turn into a flag'));
  }
  return finding;
}
