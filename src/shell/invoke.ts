import { families } from './families.js';
import { judge, type Context } from './judge.js';
import { outputOf } from './output.js';
import { applyOverride, passOn, type Override } from './overrides.js';
import { asOnWindows, judgeAlias } from './powershell/differences.js';
import { ownPrefix, sharedPrefix, type Command } from './prefix.js';
import { lookUp, type Shell } from './program.js';
import { identify } from './programs/index.js';
import { javascript } from './programs/javascript.js';
import { unknownProgram } from './programs/unknown.js';
import { byPurpose, combine, misread, mutating, opaque } from './rating.js';
import { unknownStream, type Stream } from './walk-state.js';
import type { Word } from './word.js';

/** Judges one command, and then those that it runs. */
export function invoke(
  shell: Shell,
  words: readonly Word[],
  text: string,
  input: Stream,
  inherited?: Override,
): Stream {
  const { state } = shell;
  const [written, ...args] = words;
  if (written === undefined) return unknownStream;
  if (written.known && state.cmdlets?.has(written.text)) return unknownStream;
  const first = asOnWindows(written);
  state.spend(words.reduce((sum, word) => sum + word.text.length + 1, 0));
  const { name, program, genuine } = identify(first.text);
  // `l\s` is `ls` only to bash.
  if (state.inPowerShell && program && first.shapes.length > 1) state.add(text, misread);
  // What npm installs may be a `.ps1` file, which is not given `--`.
  const isShim = state.inPowerShell && lookUp(javascript, name);
  const kept = isShim ? words.filter((word) => word.text !== '--') : words;
  if (kept.length < words.length) invoke(shell, kept, text, input, inherited);
  const run = () =>
    judgeRun(shell, { name, program, genuine, first, args }, text, input, inherited);
  return program?.folderFlags === undefined ? run() : state.keepingCwd(run);
}

function judgeRun(
  shell: Shell,
  command: Command,
  text: string,
  input: Stream,
  inherited?: Override,
): Stream {
  const { state } = shell;
  const { name, program, genuine, first, args } = command;
  const argv = [name, ...args.map((word) => word.text)];
  const argumentPaths = args.map((word) => state.weigh(word));
  const override = shell.overrides.find({ name, written: first.text, program, args }, inherited);

  const inner: (() => unknown)[] = [];
  const context: Context = {
    name,
    text,
    input,
    state,
    run(words, where) {
      const walk = () => invoke(shell, words, text, input, passOn(override, words));
      inner.push(where ? () => state.inContainer(walk) : walk);
    },
    runScript: (source, parameters = []) =>
      inner.push(() => runInNewShell(shell, source, parameters)),
    runPowerShell: (source) => inner.push(() => shell.powerShell(source)),
  };
  const judgement = judge(program ?? unknownProgram(first, args), args, context);

  let rating = combine(applyOverride(judgement, override), judgement.doubts);
  if (state.inPowerShell) rating = combine(rating, judgeAlias(context, args));
  const onlyReads = rating.class === 'read-only';
  if (!first.known || /\s/.test(first.text)) {
    rating = combine(rating, opaque('takes its program from an expansion'));
  } else if (!genuine && override?.words[0] !== first.text) {
    rating = combine(mutating('runs a program from outside the system folders'), rating);
  }
  const matched = override?.words.slice(1) ?? [];
  const path = matched.length > judgement.path.length ? matched : judgement.path;
  const isInline = rating.class === 'opaque';
  const { prefix, isEntryPoint, launches } =
    override || !state.hasProject
      ? ownPrefix(command, path, isInline)
      : sharedPrefix(command, judgement, { onlyReads, isInline }, state);
  if (isEntryPoint) state.add(text, byPurpose.verify, { prefix: families.checks });
  const { writes = [], hosts, texts = [] } = judgement;
  const prose = new Set(texts);
  const paths = args.flatMap((word, i) => (prose.has(word) ? [] : (argumentPaths[i] ?? [])));
  const place = state.add(text, rating, {
    argv,
    paths,
    prefix,
    hosts,
    writes: state.placesOf(writes),
  });

  state.serving(launches && inner.length > 0 && rating.grantable ? [place] : [], () => {
    for (const judgeInner of inner) state.nested(judgeInner);
  });
  const isPredictable = rating.class === 'read-only' || rating.only === 'edits';
  return isPredictable ? outputOf(name, args, input, state) : unknownStream;
}

function runInNewShell(shell: Shell, source: string, parameters: readonly Word[]): void {
  const { state } = shell;
  state.variables.inNewShell(() => {
    // After a word that may not stay one, nothing has a fixed place.
    for (const [i, word] of parameters.slice(0, 10).entries()) {
      if (word.becomes === 'any') break;
      const rest = word.becomes === 'one' ? [word] : parameters.slice(i);
      state.variables.set(
        `${i}`,
        rest.flatMap(({ shapes }) => shapes),
      );
      if (word.becomes === 'several') break;
    }
    if (parameters.every((word) => word.becomes !== 'any')) {
      state.variables.set(
        '@',
        parameters.flatMap(({ shapes }) => shapes),
      );
    }
    state.keepingCwd(() => shell.script(source));
  });
}
