import { shellClasses, type Deed, type Purpose, type ShellClass } from './types.js';

/** One thing that a command does. */
export interface Rating {
  readonly class: ShellClass;
  readonly purposes: readonly Purpose[];
  readonly reason: string;
  /** Whether a prefix tells a person enough about it. */
  readonly grantable: boolean;
  readonly only?: Deed | undefined;
}

const rating =
  (shellClass: ShellClass, purpose: Purpose, grantable: boolean) =>
  (reason: string): Rating => ({ class: shellClass, purposes: [purpose], reason, grantable });

export const mutating = rating('mutating', 'implement', true);
/** Does more than its prefix would say, or cannot be shown not to. */
export const unproven = rating('mutating', 'implement', false);
export const opaque = rating('opaque', 'implement', false);
export const destructive = rating('destructive', 'operate', false);

export const byPurpose: Readonly<Record<Purpose, Rating>> = {
  discover: rating('read-only', 'discover', true)('only reads'),
  implement: mutating('changes files'),
  verify: rating('mutating', 'verify', true)("builds or runs the project's code"),
  egress: rating('egress', 'egress', true)('reaches the network'),
  operate: rating('operate', 'operate', true)('operates a machine, service or database'),
};

export const readOnly = byPurpose.discover;
export const editsFiles: Rating = { ...byPurpose.implement, only: 'edits' };
export const readsService: Rating = {
  ...byPurpose.operate,
  reason: 'reads a service',
  only: 'fetches',
};
/** No prefix would say which file. */
export const writesFile: Rating = { ...unproven('writes to a file'), only: 'edits' };
export const discards = unproven('discards work that cannot be restored');
export const inlineCode = opaque('runs inline code that cannot be checked');
export const runsCode = opaque('runs code that cannot be checked');
export const readsCredentials = unproven('may read a credential file');
export const dumpsEnvironment = unproven('prints the environment, which may hold secrets');

export const isStricter = (a: ShellClass, b: ShellClass): boolean =>
  shellClasses.indexOf(a) > shellClasses.indexOf(b);

/** The stricter class with its reason, and the purposes of both. */
export function combine(a: Rating, b: Rating | undefined): Rating {
  if (b === undefined || b.class === 'read-only') return a;
  if (a.class === 'read-only') return b;
  const telling = isStricter(b.class, a.class) || (b.class === a.class && a.grantable) ? b : a;
  return {
    ...telling,
    purposes: [...new Set([...a.purposes, ...b.purposes])],
    grantable: a.grantable && b.grantable,
    only: a.only === b.only ? a.only : undefined,
  };
}

export const misread = opaque('could do something else in PowerShell than in bash');
