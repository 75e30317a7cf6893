import { byPurpose, combine, type Finding, isStricter } from './finding.js';
import { parseOptions } from './options.js';
import { wordsOfPattern } from './pattern.js';
import { lookUp, type Program } from './program.js';
import type { CommandOverride } from './types.js';
import type { Word } from './word.js';

interface Override {
  readonly words: readonly string[];
  readonly finding: Finding;
}

interface Candidate {
  readonly name: string;
  /** The program as the script gives it, perhaps with a path. */
  readonly written: string;
  readonly program: Program | undefined;
  readonly args: readonly Word[];
}

/** A policy's own additions to the table. The longest match wins, and then the first. */
export class Overrides {
  readonly #entries: readonly Override[];

  constructor(entries: readonly CommandOverride[]) {
    this.#entries = entries
      .map(({ match, purpose }) => ({ words: wordsOfPattern(match), finding: byPurpose[purpose] }))
      .sort((a, b) => b.words.length - a.words.length);
  }

  find({ name, written, program, args }: Candidate): Override | undefined {
    return this.#entries.find(({ words: [first, ...rest], finding }) => {
      if (first !== name && first !== written) return false;
      return startsWith(args, rest, program, isStricter(finding.class, 'opaque'));
    });
  }
}

/**
 * Looks past flags. One that the table does not know may or may not take the next word, which
 * counts against a match that could lift a command, and for one that is `strict`.
 */
function startsWith(
  args: readonly Word[],
  [wanted, ...rest]: readonly string[],
  program: Program | undefined,
  strict: boolean,
): boolean {
  if (wanted === undefined) return true;
  const subcommand = lookUp(program?.subcommands ?? noSubcommands, wanted);
  const leads = (words: readonly Word[], i = 0) =>
    words[i]?.known === true &&
    words[i].text === wanted &&
    startsWith(words.slice(i + 1), rest, subcommand ?? program, strict);
  if (leads(args)) return true;
  const { flags, operands, unsure } = parseOptions(
    args,
    program?.flags ?? program?.valued ?? '',
    true,
  );
  if (!unsure && flags.every(({ declared, value }) => declared || value)) return leads(operands);
  return (
    strict &&
    leads(
      operands,
      operands.findIndex(({ text }) => text === wanted),
    )
  );
}

const noSubcommands = {};

export function applyOverride(builtIn: Finding, override: Override | undefined): Finding {
  if (override === undefined || builtIn.class === 'destructive') return builtIn;
  // Naming `python` says nothing of `python -c`.
  if (builtIn.class === 'opaque' && override.words.length === 1) {
    return combine(builtIn, override.finding);
  }
  return override.finding;
}
