import type { Expander } from './expand.js';
import { judgeReading } from './operands.js';
import { hasWildcard, isSink, isSocket, isVitalFile } from './paths.js';
import {
  byPurpose,
  combine,
  destructive,
  misread,
  opaque,
  readOnly,
  unproven,
  writesFile,
  type Rating,
} from './rating.js';
import type { Syntax } from './syntax.js';
import { unknownStream, type Stream, type WalkState } from './walk-state.js';
import type { Shape } from './word.js';

function judgeWriting(paths: readonly Shape[]): Rating {
  if (paths.some(isVitalFile)) return destructive('overwrites a disk or a system file');
  return paths.every(isSink) ? readOnly : writesFile;
}

/** Judges a redirect, and says what it puts on standard input, if anything. */
export function judgeRedirect(
  redirect: Syntax.Redirection,
  text: string,
  state: WalkState,
  expander: Expander,
): Stream | undefined {
  if (redirect.descriptor?.type === 'FileDescriptorVariable') {
    state.add(text, unproven('keeps a file open in a variable'));
  }
  if (redirect.type !== 'Redirect') {
    const body =
      redirect.type === 'HereDoc'
        ? { value: redirect.body.text, parts: redirect.body.parts }
        : redirect.target;
    if (!body) return undefined;
    const { text: given, known } = expander.word(body);
    const joinsLines =
      redirect.type === 'HereDoc' && !redirect.delimiter?.quoted && body.value.includes('\\\n');
    const exact = known && !joinsLines && redirect.descriptor === undefined;
    return { ...unknownStream, text: given, exact };
  }

  const { operator, target } = redirect;
  const words = target === undefined ? [] : expander.words(target);
  const copiesDescriptor = operator.endsWith('&') && /^(?:\d+-?|-)$/.test(target?.text ?? '');
  // After `1<notes`, writing to /dev/stdout opens that file again, and empties it.
  const readsAsOutput = operator.startsWith('<')
    ? redirect.descriptor?.type === 'FileDescriptor' && redirect.descriptor.value > 0
    : copiesDescriptor && !/^[-12]$/.test(target?.text ?? '');
  if (readsAsOutput) state.add(text, unproven('moves an open file to where it could be written'));
  if (!copiesDescriptor) {
    const paths = words.flatMap((word) => state.weigh(word));
    let rating = operator === '<' ? judgeReading(words, text, state) : judgeWriting(paths);
    if (state.inPowerShell && hasWildcard(target?.text ?? '')) rating = combine(rating, misread);
    // Bash knows these by their spelling, not by where they lead.
    const shapes = words.flatMap((word) => word.shapes);
    if (shapes.some(isSocket)) rating = combine(rating, byPurpose.egress);
    else if (shapes.some((path) => /^(?:\/dev\/[^/]*)?\uFDD0/.test(path))) {
      rating = combine(rating, opaque('opens a path that could be a network address'));
    }
    const writes = operator === '<' || rating === readOnly ? [] : state.placesOf(words);
    state.add(text, rating, { argv: [operator, ...words.map((word) => word.text)], paths, writes });
  }
  return operator.startsWith('<') ? unknownStream : undefined;
}
