import { families, soundsOutward } from './families.js';
import type { FlagList, Options } from './options.js';
import type { Overrides } from './overrides.js';
import { byPurpose, readOnly, unproven, type Rating } from './rating.js';
import type { Stream, WalkState } from './walk-state.js';
import { mayHideFlag, namesIn, type Shape, type Word } from './word.js';

/** Keys are lists of names, separated by blanks. */
export type Table = Readonly<Record<string, Program>>;

/** What is known of a program, or of one of its subcommands. */
export interface Program {
  /** With `subcommands`, what any other subcommand does. */
  readonly does: Rating;
  /** An allow-list: with any other flag it is not read-only, and no prefix covers it. */
  readonly flags?: FlagList;
  /** In place of `flags`, where any flag is harmless: those that take a value. */
  readonly valued?: FlagList;
  /** What it does besides, given one of these flags. */
  readonly when?: Readonly<Record<FlagList, Rating>>;
  /** Ways to call it that are judged apart. The first whose flags and operands fit is taken. */
  readonly forms?: readonly Program[];
  /** How another build, such as BSD's, reads the same arguments. Read-only must hold for both. */
  readonly variant?: Partial<Program>;
  /** For one of `forms`: one of these flags must be given. It becomes part of the prefix. */
  readonly needs?: FlagList;
  /** For one of `forms`: this must hold as well. */
  readonly only?: (call: Invocation) => boolean;
  /** A first argument that fits is passed over, as the toolchain is in `cargo +nightly test`. */
  readonly skips?: RegExp;
  /** `names` are not opened, or not shown. `pattern` is followed by files, the default. */
  readonly operands?: 'names' | 'pattern';
  /** Flags that supply the pattern, so that every operand is a file. */
  readonly patternFlags?: FlagList;
  /** Whether it can read whole folders, the current one included. */
  readonly recursive?: boolean;
  /** An operand beyond these is an output, or changes something. */
  readonly maxOperands?: number;
  /** How many operands belong to its prefix, as the script does in `npm run build`. */
  readonly prefixOperands?: number;
  /** What follows `--` goes to the task that it runs, and is no part of its prefix. */
  readonly passesOn?: boolean;
  /** Its family, where its prefix cannot tell. */
  readonly family?: (call: Invocation) => string | undefined;
  /** Whether flags end at the first operand. They always do for wrappers and before subcommands. */
  readonly inOrder?: boolean;
  readonly subcommands?: Table;
  /** Whether the flags before a subcommand leave it with the server that is set up. */
  readonly staysHome?: (call: Invocation) => boolean;
  /** Whether any other subcommand may be a program, as in `pnpm vitest`. */
  readonly runsPrograms?: boolean;
  /** What it does with no subcommand, or no command to wrap. */
  readonly alone?: Rating;
  /** It runs the command that follows this many operands. */
  readonly wraps?: number;
  /** It runs a command that stands somewhere among its arguments, after `--` or under a known name. */
  readonly launches?: boolean;
  /** Flags whose value is a shell script that it runs. */
  readonly scriptFlags?: FlagList;
  /** Flags whose value is the folder that it works in. */
  readonly folderFlags?: FlagList;
  /** Flags whose value is prose, such as a commit's message, and names no file. */
  readonly textFlags?: FlagList;
  /** The files that it changes. */
  readonly writes?: (call: Invocation) => readonly Word[];
  /** The addresses that it is given to reach. */
  readonly addresses?: (call: Invocation) => readonly Shape[];
  /** Finds the commands that it runs, where `wraps` and `scriptFlags` cannot. */
  readonly runs?: (call: Invocation) => void;
  /** For what a table cannot say. With `subcommands`, it is given the flags before the subcommand. */
  readonly check?: (call: Invocation) => Rating | undefined;
}

/** What judging a program needs from the walk around it. */
export interface Shell {
  readonly state: WalkState;
  readonly overrides: Overrides;
  script(source: string): void;
  powerShell(source: string): void;
}

/** One run of a program, as its `check` sees it. */
export interface Invocation extends Options {
  readonly name: string;
  readonly text: string;
  /** All that follows the program and its subcommand. */
  readonly args: readonly Word[];
  readonly input: Stream;
  readonly state: WalkState;
  /** Judges a command that it runs. */
  readonly run: (words: readonly Word[], where?: 'in a container') => void;
  /** Judges a script that it gives to a new shell, with `$0`, `$1` and so on. */
  readonly runScript: (source: string, parameters?: readonly Word[]) => void;
  readonly runPowerShell: (source: string) => void;
}

export const edits: Program = { does: byPurpose.implement };
export const verifies: Program = { does: byPurpose.verify };
export const egress: Program = { does: byPurpose.egress };
export const fetches: Program = {
  does: { ...byPurpose.egress, reason: 'reads from the network', only: 'fetches' },
  family: () => families.remoteReads,
};
export const transfers: Program = { does: { ...byPurpose.egress, only: 'transfers' } };
export const operates: Program = { does: byPurpose.operate };

/** It sets something up, or may be given an address. */
const doesMore =
  /(?:^|[\s/-])(?:add|create|init|new|update|upgrade|login)\b|:\/\/|@[\w.-]+:|\uFDD0/;

/**
 * The form of `npx` and its kin that runs a package by its bare name, and downloads it if need be.
 * Whoever has allowed that once has trusted the package, so it can be granted.
 */
export const runsPackage: Program = {
  does: { ...byPurpose.egress, reason: 'may download the tool that it runs', only: 'starts' },
  flags: '-q --quiet --silent --bun',
  wraps: 0,
  prefixOperands: 1,
  only({ operands, state }) {
    const command = operands
      .flatMap(({ shapes }) => shapes.map((one) => state.fromProject(one)))
      .join(' ');
    const isNamed = /^(?:@[\w-]+\/)?\w[\w-]*$/.test(operands[0]?.text ?? '');
    return state.hasProject && isNamed && !doesMore.test(command) && !soundsOutward(command);
  },
};

/** A `check` for runners whose prefix does not name each task: `rake test release`, `tox -e publish`. */
export function checkTasks({ args }: Invocation): Rating | undefined {
  const words = args.map(({ text }) => text);
  const end = words.indexOf('--');
  const [, ...further] = words
    .slice(0, end < 0 ? undefined : end)
    .filter(
      (word, i) => word !== 'run' && !/^--(?:filter|configuration)$/.test(words[i - 1] ?? ''),
    );
  return further.some((word) => /^\w[\w:,=-]*$/.test(word) && soundsOutward(word))
    ? unproven('names a task that may do more than build or test')
    : undefined;
}

/** Read-only with these flags and no others. */
export const reads = (flags: FlagList, rest?: Partial<Program>): Program => ({
  does: readOnly,
  flags,
  ...rest,
});

/** Shows files, and has no flag that writes or runs anything. */
export const shows = (valued: FlagList = '', rest?: Partial<Program>): Program => ({
  does: readOnly,
  valued,
  ...rest,
});

/** Shows no file's contents, and has no flag that writes or runs anything. */
export const informs: Program = { does: readOnly, operands: 'names' };

/** The form of a program that is read-only when its arguments are one of these, word for word. */
export const exactly = (...calls: readonly string[]): Program => {
  const allowed = calls.map(namesIn);
  return {
    ...informs,
    only: ({ args }) =>
      allowed.some(
        (words) =>
          words.length === args.length &&
          args.every(({ known, text }, i) => known && text === words[i]),
      ),
  };
};

/**
 * A program that describes itself and stops, given one of these words and nothing else. List only
 * what its manual does: to others `-v` means verbose, and `--version=false` means go ahead.
 */
export const versioned = (words: string, program: Program): Program => ({
  ...program,
  forms: [exactly(...namesIn(words)), ...(program.forms ?? [])],
});

/** It describes itself, or any subcommand in its table, given `--help` last. */
export function helps(program: Program): Program {
  const asksForHelp = ({ args }: Invocation) =>
    args.at(-1)?.text === '--help' &&
    args
      .slice(0, -1)
      .reduce<Program | undefined>((at, { text }) => lookUp(at?.subcommands, text), program) !==
      undefined;
  const forms = [{ ...informs, only: asksForHelp }, ...(program.forms ?? [])];
  return versioned('--version', { ...program, forms });
}

/** Whether a flag's value could be a flag itself, to a parser that pairs them up differently. */
export const mayBeFlag = (value: Word): boolean =>
  mayHideFlag(value) || value.shapes.some((shape) => /^-\D/.test(shape));

const indexes = new WeakMap<Table, ReadonlyMap<string, Program>>();

export function lookUp(table: Table | undefined, name: string): Program | undefined {
  if (table === undefined) return undefined;
  let index = indexes.get(table);
  if (index === undefined) {
    index = new Map(
      Object.entries(table).flatMap(([names, program]) =>
        namesIn(names).map((each) => [each, program] as const),
      ),
    );
    indexes.set(table, index);
  }
  return index.get(name);
}
