import { flagsIn, hasFlag } from './options.js';
import {
  climbsToCredentials,
  isCredential,
  isSocket,
  isStartupFile,
  isUnknownFile,
  isVague,
  mayNameCredential,
  spansCredentials,
} from './paths.js';
import type { Invocation, Program } from './program.js';
import { byPurpose, misread, readOnly, readsCredentials, unproven, type Rating } from './rating.js';
import type { WalkState } from './walk-state.js';
import { literal, PLAIN, type Word } from './word.js';

/** Judges showing the contents of these files. */
export function judgeReading(files: readonly Word[], text: string, state: WalkState): Rating {
  const paths = state.pathsOf(files);
  if (paths.some(isSocket)) return byPurpose.egress;
  if (paths.some(isCredential)) return readsCredentials;
  if (paths.some(isUnknownFile)) return unproven('reads a file whose name is not known yet');
  if (state.inPowerShell && files.some((one) => !one.known && isVague(one.text))) return misread;
  if (paths.some((path) => path.includes(PLAIN))) state.addIndirectReader(text);
  return readOnly;
}

function filesOf(program: Program, call: Invocation): readonly Word[] {
  const [first, ...rest] = call.operands;
  const startsWithPattern =
    program.operands === 'pattern' &&
    first?.becomes === 'one' &&
    !hasFlag(call, program.patternFlags ?? '');
  return startsWithPattern ? rest : call.operands;
}

/** Judges the files that a command is given, by operand or by flag. */
export function judgeOperands(program: Program, call: Invocation, readsOnly: boolean): Rating {
  const { state } = call;
  const byFlag: Word[] = [];
  for (const { value, readsValue } of call.flags) {
    // A glob that starts with `!` excludes.
    if (value && readsValue && !value.text.startsWith('!')) byFlag.push(value);
  }
  const operands = program.operands === 'names' ? [] : filesOf(program, call);
  const files = operands.concat(byFlag);
  // It would take the next word for its value, so the files are not those that they seem.
  if (
    readsOnly &&
    flagsIn(call, program.valued ?? '').some(({ declared, value }) => !declared && !value)
  ) {
    return unproven('abbreviates a flag that takes a value');
  }
  if (files.length === 0 && !program.recursive) return readOnly;
  if (!readsOnly) {
    const paths = state.pathsOf(files);
    if (program.recursive && paths.some(spansCredentials)) {
      return unproven('touches a folder that holds credentials');
    }
    if (paths.some(isCredential)) return unproven('touches a credential file');
    return paths.some(isStartupFile) ? unproven('touches a file that is run as code') : readOnly;
  }
  if (program.recursive) {
    // Such programs expand globs themselves, as in `grep --include` and git's pathspecs.
    const paths = state.pathsOf(operands.length > 0 ? files : [literal('.'), ...byFlag]);
    if (paths.some((path) => spansCredentials(path) || mayNameCredential(path))) {
      return readsCredentials;
    }
    // Git stays within its repository, wherever it is started.
    const searched = program.operands === 'pattern' ? paths : state.pathsOf(files);
    if (searched.some(climbsToCredentials)) return readsCredentials;
  }
  return judgeReading(files, call.text, state);
}
