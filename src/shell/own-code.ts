import { families, runsOf, soundsOutward } from './families.js';
import { isSink } from './paths.js';
import { isConfiguration, isOrdinaryFile, isScratch } from './places.js';
import type { Invocation } from './program.js';
import { isSteering } from './variables.js';
import type { WalkState } from './walk-state.js';
import {
  after,
  ANY,
  hasMarks,
  isGlob,
  literal,
  mayBeSubcommand,
  type Shape,
  type Word,
} from './word.js';

// What a grant to run the agent's own code covers. Such code can do anything, so these rules hold
// back no attacker. They keep the grant from answering for what the call plainly says it will do.

/** Where code under development lies. `scripts/` and `bin/` hold tools, which are asked for by name. */
const underDevelopment =
  /^[^/]+$|(?:^|\/)(?:src|cmd|tests?|spec|examples?|bench(?:marks)?|dist|build|target|tmp)\//;

function isUnderDevelopment(path: Shape, state: WalkState): boolean {
  const within = state.fromProject(path);
  const isNear = within === path ? isScratch(path) : underDevelopment.test(within);
  const isInstalled = /(?:^|\/)(?:node_modules|vendor)\//.test(path);
  return isNear && !isInstalled && isOrdinaryFile(path) && !soundsOutward(within);
}

/** What may be a path in `--out=PATH` and `-oPATH`. */
const valueIn = (word: Word) =>
  after(word, /^(?:[\w.:-]+=|-\w(?=.))?/.exec(word.text)?.[0].length ?? 0);

/** How far a command's folder and arguments lead. No table knows which of them a tool writes to. */
export function reachOf(args: readonly Word[], state: WalkState): 'near' | 'outside' | 'settings' {
  const files = args.filter(({ text }) => text !== 'HEAD' && !isSink(text)).map(valueIn);
  const isSetting = (path: Shape) => {
    const within = state.fromProject(path);
    return !isGlob(path) && isConfiguration(within === path ? path : `./${within}`);
  };
  if (state.placesOf(files).some(isSetting)) return 'settings';
  return state.isAtHand([literal('.'), ...files]) ? 'near' : 'outside';
}

/** For `cargo run` and its kin, which find the program by themselves. */
export const familyOfProgram = ({ args }: Invocation): string | undefined =>
  args.some(({ text }) => soundsOutward(text)) ? undefined : families.code;

/** Some interpreters download a script that is named by a URL. */
const isFile = (word: Word | undefined): word is Word =>
  !!word?.known && !word.text.includes('://');

/** The family of a call that runs this file. Whoever edits the workspace can put any code in it. */
export function familyOfRunning(file: Word | undefined, call: Invocation): string | undefined {
  const { state } = call;
  const isOwn = isFile(file) && state.placesOf([file]).every((at) => isUnderDevelopment(at, state));
  return isOwn ? familyOfProgram(call) : undefined;
}

/** Spec Kit's other script rewrites the agent's instructions. */
const startsFeature =
  /^\.specify\/scripts\/\w+\/(?:create-new-feature|setup-plan|check-prerequisites)\.(?:sh|ps1)$/;

/** A script of the workspace is granted by its place and subcommand, however it is started. */
export function familyOfTool(
  file: Word,
  first: Word | undefined,
  state: WalkState,
): string | undefined {
  const path = isFile(file) ? state.fileInProject(file) : undefined;
  if (path === undefined || /\s/.test(path) || first?.known === false) return undefined;
  if (startsFeature.test(path)) return runsOf('Spec Kit scripts that start and check a feature');
  return runsOf(mayBeSubcommand(first) ? `${path} ${first.text}` : path);
}

/** Such as `APP_TRACE=1` and `PYTHONPATH=src`, which give code nothing that it could not take. */
export function isLocalSetting(name: string, shapes: readonly Shape[], state: WalkState): boolean {
  const [value = ANY, other] = shapes;
  if (other !== undefined || hasMarks(value) || soundsOutward(`${name}=${value}`)) return false;
  if (/^(?:[01]|true|false)$/.test(value)) return !isSteering(name);
  const namesPlaces =
    /.(?:PATH|DIR|HOME|CACHE)$/.test(name) || (/^\.?\//.test(value) && !isSteering(name));
  return namesPlaces && reachOf(value.split(':').map(literal), state) === 'near';
}
