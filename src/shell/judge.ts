import { hostOf } from './hosts.js';
import { judgeOperands } from './operands.js';
import { flagsIn, parseOptions, valuesOf, type Flag, type Options } from './options.js';
import { lookUp, type Invocation, type Program } from './program.js';
import { identify } from './programs/index.js';
import { combine, opaque, readOnly, unproven, type Rating } from './rating.js';
import { withAnyDigits, type Word } from './word.js';

export type Context = Omit<Invocation, keyof Options | 'args'>;

/** What the table says of a call, in parts because a policy may override only some of it. */
export interface Judgement {
  readonly does: Rating;
  /** Code that this call hands to a program which does not always run code. */
  readonly code: Rating | undefined;
  /** What it touches, and what its global flags do. Never overridden. */
  readonly doubts: Rating;
  /** The words of its prefix, after the program. */
  readonly path: readonly string[];
  readonly family?: string | undefined;
  readonly writes?: readonly Word[] | undefined;
  readonly hosts?: readonly string[];
  /** Arguments that are prose. */
  readonly texts?: readonly Word[];
}

export function judge(program: Program, args: readonly Word[], context: Context): Judgement {
  if (describesItself(program, args)) {
    return { does: readOnly, code: undefined, doubts: readOnly, path: [] };
  }
  for (const form of program.forms ?? []) {
    const call = callOf(form, args, context);
    const needed = flagsIn(call, form.needs ?? '').find(({ declared }) => declared);
    if ((form.needs !== undefined && !needed) || !fits(form, call)) continue;
    form.runs?.(call);
    const judgement = judgeLeaf(form, call);
    return needed ? { ...judgement, path: [needed.name, ...judgement.path] } : judgement;
  }
  const skipped = args[0]?.known && program.skips?.test(args[0].text);
  const call = callOf(program, skipped ? args.slice(1) : args, context);
  const { folderFlags, scriptFlags, subcommands } = program;
  if (folderFlags) for (const folder of valuesOf(call, folderFlags)) call.state.moveTo(folder);
  if (scriptFlags) for (const script of valuesOf(call, scriptFlags)) call.runScript(script.text);
  if (program.launches) runLaunched(call);
  program.runs?.(call);
  if (subcommands && call.operands.length > 0) return judgeSubcommand(program, call);
  const judgement = judgeLeaf(program, call);
  if (program.variant === undefined || !onlyReads(judgement)) return judgement;
  return judge({ ...program, variant: undefined, ...program.variant }, args, context);
}

const onlyReads = ({ does, code, doubts }: Judgement) =>
  combine(combine(does, code), doubts).class === 'read-only';

function callOf(program: Program, args: readonly Word[], context: Context): Invocation {
  const inOrder = program.inOrder ?? (program.wraps !== undefined || !!program.subcommands);
  const { flags, operands, unsure } = parseOptions(
    args,
    program.flags ?? program.valued ?? '',
    inOrder,
  );
  const { name, text, input, state, run, runScript, runPowerShell } = context;
  return { name, text, input, state, run, runScript, runPowerShell, args, flags, operands, unsure };
}

function runLaunched({ args, operands, run, runScript }: Invocation): void {
  const dashes = args.findIndex(({ text }) => text === '--');
  const candidates = dashes < 0 ? operands : args.slice(dashes + 1, dashes + 2);
  const isKnown = ({ text }: Word) => text !== '.' && identify(text.replace(/ .*/s, '')).program;
  const first = candidates.find(isKnown) ?? candidates[0];
  if (first?.text.includes(' ')) runScript(first.text);
  else if (first) run(args.slice(args.indexOf(first)));
}

/** A program that only reads does no more when it is asked about itself. */
const describesItself = ({ does }: Program, args: readonly Word[]) =>
  does === readOnly && args.length === 1 && /^--(?:help|version)$/.test(args[0]?.text ?? '');

const fits = (form: Program, call: Invocation) =>
  judgeFlags(form, call) === readOnly && fitsOperands(form, call) && (form.only?.(call) ?? true);

function judgeSubcommand(program: Program, call: Invocation): Judgement {
  const { operands } = call;
  const at = (i: number): Judgement | undefined => {
    const word = operands[i];
    const subcommand = word?.known ? lookUp(program.subcommands, word.text) : undefined;
    if (word === undefined || subcommand === undefined) return undefined;
    const judgement = judge(subcommand, operands.slice(i + 1), call);
    return { ...judgement, path: [word.text, ...judgement.path] };
  };
  const judgement = at(0) ?? judgeOtherSubcommand(program, call);
  let { does } = judgement;
  // What looked like the subcommand may be the value of a flag that the table does not know.
  if (call.flags.some(({ declared, value }) => !declared && value === undefined)) {
    for (let i = 1; i < Math.min(operands.length, 8); i++) does = combine(does, at(i)?.does);
  }
  if (program.staysHome?.(call) === false) does = { ...does, only: undefined };
  let doubts = combine(combine(judgement.doubts, judgeFlags(program, call)), program.check?.(call));
  if (does.class === 'read-only' && !isSurelySubcommand(call)) {
    doubts = combine(doubts, unproven('has a word that may not be its subcommand'));
  }
  return { ...judgement, does, doubts };
}

/** An unknown flag may take the word as its value, and after `--` it may be a path. */
const isSurelySubcommand = ({ args, flags, operands, unsure }: Invocation) =>
  !unsure &&
  flags.every(({ declared }) => declared) &&
  args.at(-operands.length - 1)?.text !== '--';

function judgeOtherSubcommand({ does, runsPrograms }: Program, call: Invocation): Judgement {
  const [word] = call.operands;
  if (runsPrograms && word && identify(word.text).program) call.run(call.operands);
  const judgement = judgeLeaf({ does, prefixOperands: 1 }, call);
  if (word?.known) return judgement;
  return { ...judgement, doubts: opaque('takes its subcommand from an expansion') };
}

function judgeLeaf(program: Program, call: Invocation): Judgement {
  const { operands } = call;
  const { wraps, prefixOperands = 0 } = program;
  const named = ownOperands(program, call).slice(0, prefixOperands);
  let besides = combine(judgeFlags(program, call), program.check?.(call));
  if (!fitsOperands(program, call)) besides = combine(besides, unproven('may write to an operand'));
  if (named.some((word) => !word.known || /\s|^$/.test(word.text))) {
    besides = combine(besides, unproven('runs something that no prefix can name'));
  }
  const hosts = program.addresses?.(call).map(withAnyDigits).map(hostOf) ?? [];
  if (hosts.includes(undefined)) besides = combine(besides, unproven('may name any host'));
  const usual = (operands.length <= (wraps ?? 0) ? program.alone : undefined) ?? program.does;
  const code = besides.class === 'opaque' ? besides : undefined;
  const does = code ? usual : combine(usual, besides);
  const path = named.map((word) => word.text);
  if (wraps === undefined) {
    return {
      does,
      code,
      path,
      doubts: judgeOperands(program, call, does.class === 'read-only'),
      family: program.family?.(call),
      writes: does.class === 'read-only' ? undefined : program.writes?.(call),
      hosts: hosts.filter((host) => host !== undefined),
      texts: valuesOf(call, program.textFlags ?? ''),
    };
  }
  call.run(operands.slice(wraps));
  return { does, code, path, doubts: readOnly };
}

function ownOperands({ passesOn }: Program, { args, operands }: Invocation): readonly Word[] {
  const dashes = passesOn ? args.findIndex(({ text }) => text === '--') : -1;
  const passed = dashes < 0 ? 0 : args.length - dashes - 1;
  return passed < operands.length ? operands.slice(0, operands.length - passed) : operands;
}

function fitsOperands({ maxOperands }: Program, { operands }: Invocation): boolean {
  if (maxOperands === undefined) return true;
  return operands.length <= maxOperands && operands.every((word) => word.becomes === 'one');
}

function judgeFlags({ flags, when, wraps }: Program, call: Invocation): Rating {
  if (flags === undefined && when === undefined) return readOnly;
  let rating = readOnly;
  const explained = new Set<Flag>();
  for (const [list, effect] of Object.entries(when ?? {})) {
    const given = flagsIn(call, list);
    if (given.length > 0) rating = combine(rating, effect);
    for (const flag of given) explained.add(flag);
  }
  // A wrapper that is misread hides the command that it runs.
  const doubt = wraps === undefined ? unproven : opaque;
  if (flags !== undefined && call.flags.some((flag) => !flag.declared && !explained.has(flag))) {
    return combine(rating, doubt('has a flag that is not known to be harmless'));
  }
  if (call.unsure || call.operands.slice(0, wraps ?? 0).some((word) => word.becomes !== 'one')) {
    return combine(rating, doubt('has an expansion or glob that could turn into a flag'));
  }
  return rating;
}
