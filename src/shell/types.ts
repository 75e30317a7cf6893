export const purposes = ['discover', 'implement', 'verify', 'egress', 'operate'] as const;
export type Purpose = (typeof purposes)[number];

/** From the most lenient to the strictest. */
export const shellClasses = [
  'read-only',
  'mutating',
  'opaque',
  'operate',
  'egress',
  'destructive',
] as const;
export type ShellClass = (typeof shellClasses)[number];

/**
 * A simple command of a script, or a piece of syntax that acts by itself, such as a redirect or an
 * assignment. A wrapper and the command that it runs are listed one after the other.
 */
export interface ShellCommand {
  readonly class: ShellClass;
  /** Never empty. `discover` stands alone, and only on a read-only command. */
  readonly purposes: readonly Purpose[];
  /** As written. It is the caller's text: abridge it and make it visible before showing it. */
  readonly text: string;
  /** Unquoted, with the program's bare name first; for syntax, its operator. */
  readonly argv: readonly string[];
  /** For deny rules: what its arguments may stand for as paths, after variables and `cd`. */
  readonly paths: readonly string[];
  /** Completes a sentence that starts with the command, such as "reaches the network". */
  readonly reason: string;
  /**
   * What a `prefix` grant must name to cover it, such as `npm test`; grants compare by equality.
   * Undefined when no prefix may cover it, as for an opaque command other than plain inline code.
   */
  readonly prefix: string | undefined;
  /** Set where the tables know all that it does. */
  readonly only: Deed | undefined;
  /** The files that it is known to change, from each folder that it may run in. */
  readonly writes: readonly string[];
  /** The hosts that it names to reach, beyond those that the project is set up with. */
  readonly hosts: readonly string[];
}

/**
 * - `edits` changes the files in `writes`. So does `tidies`, for which a prefix says enough too.
 * - `shows` changes nothing, though what it shows may be private.
 * - `fetches` reads from a server. `transfers` pushes, posts or installs, and prints only a receipt.
 * - `starts` runs the project's containers, or a tool that may have to be downloaded first.
 */
export type Deed = 'edits' | 'tidies' | 'shows' | 'fetches' | 'transfers' | 'starts';

/** Where a script starts. */
export interface Start {
  /** The workspace, as an absolute path. */
  readonly project?: string | undefined;
  /** Whether the call comes from Windows. */
  readonly onWindows?: boolean;
  /** Set where the script is known to go to one shell. */
  readonly language?: 'bash' | 'powershell' | undefined;
  /** Each counts as a `cd` before the script. The first is sure. */
  readonly folders: readonly string[];
}

export interface Classified {
  readonly outcome: 'classified';
  /** The strictest class of its commands; read-only if there are none. */
  readonly class: ShellClass;
  readonly commands: readonly ShellCommand[];
}

interface OverLimit {
  readonly outcome: 'too_large';
  /** One sentence that names the limit. */
  readonly reason: string;
}

type ShellVerdict = Classified | OverLimit;

/** A `[[policy.command]]` entry. `discover` declares the command read-only. */
export interface CommandOverride {
  readonly match: string;
  readonly purpose: Purpose;
}

export interface ClassifierOptions {
  readonly commands: readonly CommandOverride[];
  readonly maxBytes: number;
  readonly maxDepth: number;
}

/** Takes a bash script, or the argv of one program. */
export type Classifier = (script: string | readonly string[], start?: Start) => ShellVerdict;

/** A compiled `[[policy.deny]] command = "…"`. */
export type CommandMatcher = (command: ShellCommand) => boolean;

/** A compiled `[[policy.deny]] path = […]`. Gives the commands of a script that name such a file. */
export type FileMatcher = (commands: readonly ShellCommand[], script: string) => ShellCommand[];
