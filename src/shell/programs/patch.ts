import type { Invocation, Table } from '../program.js';
import { editsFiles, unproven } from '../rating.js';
import { literal } from '../word.js';

const header = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$/s;

/** Every file that a patch in Codex's format adds, changes, deletes or moves to. */
export function filesInPatch(patch: string): string[] {
  // Codex trims each line as Rust does, to which U+0085 is a space too.
  const lines = patch.replaceAll('\u0085', ' ').split('\n');
  return [...new Set(lines.flatMap((line) => header.exec(line.trim())?.[1]?.trim() ?? []))];
}

/** The patch is its argument, or else its input. */
function filesPatched({ args: [given], input }: Invocation) {
  const patch = given ? given.known && given.text : input.exact && input.text;
  return patch ? filesInPatch(patch).map(literal) : [];
}

export const patch: Table = {
  'apply_patch applypatch': {
    does: unproven('changes whichever files its patch names'),
    forms: [
      {
        does: editsFiles,
        operands: 'names',
        only: (call) => call.args.length < 2 && filesPatched(call).length > 0,
        writes: filesPatched,
      },
    ],
  },
};
