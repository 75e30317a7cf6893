import {
  entersEnvironment,
  families,
  familyOf,
  isLauncher,
  isProjectsCopy,
  isScriptRun,
  runsWorkspaceCode,
} from './families.js';
import type { Judgement } from './judge.js';
import { reachOf } from './own-code.js';
import type { Identity } from './programs/index.js';
import type { WalkState } from './walk-state.js';
import type { Word } from './word.js';

export interface Command extends Identity {
  readonly first: Word;
  readonly args: readonly Word[];
}

/** What a grant must name to cover a command. */
interface Naming {
  readonly prefix: string | undefined;
  /** `.venv/bin/x` is `x` in the project's environment, and needs the grant for that as well. */
  readonly isEntryPoint?: boolean;
  /** It only starts another command, whose grant it may share. */
  readonly launches?: boolean;
}

/** No prefix says what inline code does, though its family may. */
export function ownPrefix(
  { name, genuine, first }: Command,
  path: readonly string[],
  isInline: boolean,
): Naming {
  return { prefix: isInline ? undefined : [genuine ? name : first.text, ...path].join(' ') };
}

/** In a workspace, commands of equal power share a family. */
export function sharedPrefix(
  command: Command,
  { does, path, family: declared }: Judgement,
  { onlyReads, isInline }: { onlyReads: boolean; isInline: boolean },
  state: WalkState,
): Naming {
  const { name, program, genuine, first, args } = command;
  const isCopy = !genuine && isProjectsCopy(first.text) && state.isAtHand([first]);
  const isEntryPoint = isCopy && !program;
  const isUsual = genuine || isCopy;
  const usual = [isUsual ? name.replace(/\.exe$/, '') : first.text, ...path].join(' ');
  const enters = does.class === 'mutating' && entersEnvironment(usual);
  const byTable = (program ? isUsual : !isCopy) ? declared : undefined;
  const kin = familyOf(usual, enters || (isCopy && onlyReads) ? families.checks : byTable);
  // A program that the agent could have written can run any code.
  const family = genuine || runsWorkspaceCode(kin) || isScriptRun(kin) ? kin : undefined;

  // The command that a launcher starts answers for its own arguments.
  const launched = enters ? args.findLastIndex((word) => word.text === path.at(-1)) : -1;
  const ownArgs =
    launched < 0 ? args : args.slice(0, launched).filter(({ text }) => !path.includes(text));
  const reach = runsWorkspaceCode(family) && !isInline ? reachOf(ownArgs, state) : 'near';
  const own = ownPrefix({ ...command, genuine: genuine || isEntryPoint }, path, isInline).prefix;
  const prefix = { near: family ?? own, outside: own, settings: undefined }[reach];
  return { prefix, isEntryPoint, launches: isLauncher(usual) };
}
