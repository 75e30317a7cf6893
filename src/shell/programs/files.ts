import { posix } from 'node:path';
import { hasFlag, valuesOf, type FlagList } from '../options.js';
import { isSink, isVitalFile, isVitalFolder } from '../paths.js';
import {
  edits,
  informs,
  reads,
  shows,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import {
  byPurpose,
  destructive,
  discards,
  editsFiles,
  runsCode,
  unproven,
  writesFile,
  type Rating,
} from '../rating.js';
import type { WalkState } from '../walk-state.js';
import { after, ANY, isGlob, literal, someWordFits, type Shape, type Word } from '../word.js';

const maxSources = 64;

/** An archive or a patch names its own files, so a prefix covers it only near the workspace. */
const worksElsewhere = ({ state }: Invocation, places: readonly Word[]) =>
  state.hasProject && !state.isAtHand([literal('.'), ...places])
    ? unproven('may change files outside the workspace')
    : undefined;

export function judgeRemoval(
  state: WalkState,
  paths: readonly Shape[],
  recursive: boolean,
): Rating | undefined {
  const wipes = (path: Shape) => (recursive || isGlob(path) || path === '/') && isVitalFolder(path);
  if (paths.some((path) => wipes(path) || isVitalFile(path))) {
    return destructive('wipes out a home or system folder, or a disk');
  }
  const unbounded = (path: Shape) =>
    path.includes(ANY) ||
    (recursive && /^(?:[/~]|\.\.|\.$|\uFDD2$)/.test(path) && !/^\/tmp\/./.test(path));
  const reaches = paths.some((path) => unbounded(state.fromProject(path)));
  return reaches ? unproven('may reach beyond a part of the project') : undefined;
}

const removes = (call: Invocation) =>
  judgeRemoval(call.state, call.state.pathsOf(call.operands), hasFlag(call, '-r -R --recursive'));

function overwrites({ state }: Invocation, targets: readonly Word[]) {
  const vital = state.pathsOf(targets).some(isVitalFile);
  return vital ? destructive('overwrites a disk or a system file') : undefined;
}

const overwritesOperands = (call: Invocation) => overwrites(call, call.operands);
/** The last operand, or one before it if those after it can come to nothing. */
const destinations = ({ operands }: Invocation) =>
  operands.slice(operands.findLastIndex(({ becomes }) => becomes === 'one'));
const overwritesLast = (call: Invocation) => overwrites(call, destinations(call));

function moves(call: Invocation) {
  const sources = hasFlag(call, '-t') ? call.operands : call.operands.slice(0, -1);
  const removal = judgeRemoval(call.state, call.state.pathsOf(sources), true);
  return overwritesLast(call) ?? removal;
}

const allOperands = ({ operands }: Invocation) => operands;

/** The last operand may be a folder, in which each of the others keeps its name. */
function copies(call: Invocation): Word[] {
  const sources = call.operands.slice(0, -1);
  const target = call.operands.at(-1);
  const isElsewhere = call.unsure || hasFlag(call, '-t --target-directory --parents');
  if (isElsewhere || target?.becomes !== 'one' || sources.length > maxSources) {
    return [literal(ANY)];
  }
  const names = sources.flatMap(({ shapes }) => shapes.map((shape) => posix.basename(shape)));
  const within = target.shapes.flatMap((folder) => names.map((name) => `${folder}/${name}`));
  const isFolder = sources.length > 1 || /(?:^|\/)\.{0,2}$/.test(target.text);
  return [{ ...target, shapes: isFolder ? within : [...target.shapes, ...within] }];
}

/** With only these flags it does no more than `does` says. */
const changes = (flags: FlagList, program: Partial<Program>, does = editsFiles): Program => ({
  ...edits,
  writes: allOperands,
  ...program,
  forms: [{ writes: allOperands, ...program, does, flags }],
});

/** Through a link, an edit inside the project could land anywhere. */
const links = unproven('makes a link');

function copiesBlocks(call: Invocation) {
  const targets = call.operands
    .filter(({ text }) => text.startsWith('of='))
    .map((w) => after(w, 3));
  return overwrites(call, targets);
}

const isRemote = (word: Word) => someWordFits([word], /^[^/]*:/);

function synchronizes(call: Invocation) {
  const target = call.state.pathsOf(destinations(call));
  if (call.operands.some(isRemote)) return byPurpose.egress;
  if (hasFlag(call, '--delete') && target.some(isVitalFolder))
    return judgeRemoval(call.state, target, true);
  return undefined;
}

const inspects = '-k -l -t -q -v --list --test';
/** The last mode that is given wins, so `xz -t -d` replaces the file. */
const readsCompressed = [
  reads(`${inspects} -c -d --stdout --decompress`, { needs: '-c --stdout' }),
  reads(inspects, { needs: '-l -t --list --test' }),
];

/** To the binary utilities, `@file` holds more flags. */
const readsFlagsFromFile = ({ args }: Invocation) =>
  someWordFits(args, /^@/) ? runsCode : undefined;

/** Letters that come first with no dash are flags, and take their values from the next words. */
function listsArchive(call: Invocation): boolean {
  const [{ text } = literal(''), archive] = call.args;
  if (someWordFits(call.args, /^[^/]*[:\uFDD0]/)) return false;
  if (text.startsWith('-')) return hasFlag(call, '-t --list');
  return (
    /^[vzjJ]*t[vzjJ]*f?$/.test(text) && !(text.endsWith('f') && /^-./.test(archive?.text ?? ''))
  );
}

export const files: Table = {
  [`ls dir vdir stat du df realpath readlink basename dirname namei lsattr getfacl eza exa
    md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum sum wc`]: {
    ...informs,
    // `wc` and `du` echo the lines of such a list in their errors.
    valued: '--files0-from< --ignore= --exclude= --hide=',
  },
  // OpenBSD writes the sums to the file after `-h`.
  'cksum md5': { ...informs, when: { '-h': unproven('may write to a file') } },
  tree: reads(
    `-a -d -f -i -l -x -p -s -h -u -g -D -F -C -n -r -t -v -c -U -J -X -Q -N -A -L= -I= -P= --du --si
     --dirsfirst --filesfirst --noreport --prune --gitignore --matchdirs --charset= --filelimit=
     --sort= --version`,
    {
      operands: 'names',
      // It takes every value from the next word, so `-Lo 1 out` writes a file.
      check: ({ args }) =>
        someWordFits(args, /^-\w*(?:[oR]|[LIP]\d*[a-zA-Z])/)
          ? unproven('may hide a flag')
          : undefined,
    },
  ),
  file: reads(
    '-b -i -I -L -h -k -s -N -0 --brief --mime --mime-type --mime-encoding --dereference',
    {
      operands: 'names',
    },
  ),
  'cloc tokei scc': reads('--exclude-dir= --include-lang= --exclude= --by-file', {
    operands: 'names',
  }),
  'size strings': shows('', { check: readsFlagsFromFile }),
  // Without `-w`, which may fetch debugging data from a server.
  readelf: reads(
    `-a -A -C -d -e -g -h -I -l -n -r -s -S -t -u -V -W -p= -x= --all --dynamic --dyn-syms --file-header
     --headers --notes --program-headers --relocs --sections --segments --symbols --syms --wide`,
    { check: readsFlagsFromFile },
  ),
  // Without `-g` and `-L`, for the same reason.
  objdump: reads('-C -D -d -h -t -T -x -s -S -p --demangle', { check: readsFlagsFromFile }),
  'nm otool': reads('-C -D -d -g -h -t -T -u -x -s -S -L -p --demangle --defined-only', {
    check: readsFlagsFromFile,
  }),
  'zcat bzcat xzcat': shows('', {
    recursive: true,
    check: (call) =>
      hasFlag(call, '-r --recursive --files --files0')
        ? unproven('reads files that it does not name')
        : undefined,
  }),
  zipinfo: shows(),

  'mkdir rmdir touch': changes('-p -v --parents', {}),
  mktemp: changes('-d', {
    writes: ({ operands }) => (operands.length > 0 ? operands : [literal('/tmp/tmp.X')]),
  }),
  'ln link': { does: links, writes: allOperands },
  mkfifo: { ...edits, writes: allOperands },
  'dos2unix unix2dos': changes('-q', {}),
  patch: {
    ...edits,
    valued: '-d< -i< -o< -p= --directory< --input< --output<',
    when: { '-R --reverse': discards },
    check: (call) =>
      worksElsewhere(call, [...call.operands, ...valuesOf(call, '-d -o --directory --output')]),
  },
  csplit: edits,
  split: { ...edits, when: { '--filter': runsCode } },
  rename: { does: runsCode },
  'rm unlink': changes('-f -v', { check: removes }, { ...editsFiles, only: 'tidies' }),
  'shred truncate chmod chown chgrp chattr setfacl': {
    ...edits,
    writes: allOperands,
    check: removes,
  },

  tee: {
    does: writesFile,
    flags: '-a --append',
    writes: allOperands,
    forms: [
      reads('-a', {
        inOrder: true,
        only: ({ state, operands }) => state.pathsOf(operands).every(isSink),
      }),
    ],
    check: overwritesOperands,
  },
  cp: changes('-f -n -p -v', {
    recursive: true,
    when: { '-l -s --link --symbolic-link': links },
    writes: copies,
    check: overwritesLast,
  }),
  install: {
    ...edits,
    when: { '--strip-program': runsCode },
    writes: copies,
    check: overwritesLast,
  },
  mv: changes('-f -n -v', {
    valued: '-t=',
    writes: (call) => [...call.operands.slice(0, -1), ...copies(call)],
    check: moves,
  }),
  ddrescue: {
    does: unproven('copies raw data'),
    check: (call) => overwrites(call, call.operands.slice(1, 2)),
  },
  'dd dcfldd': { does: unproven('copies raw data'), check: copiesBlocks },
  rsync: {
    does: unproven('copies files'),
    valued: '-e= --exclude= --include=',
    check: synchronizes,
  },
  'gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd': { ...edits, forms: readsCompressed },
  zip: { ...edits, recursive: true, when: { '-T --unzip-command': runsCode } },
  unzip: {
    ...edits,
    valued: '-d<',
    check: (call) => worksElsewhere(call, valuesOf(call, '-d')),
    forms: [
      reads('-l -p -t -v -q', {
        needs: '-l -p -t -v',
        inOrder: true,
        // To unzip, `--` turns the next flag off.
        only: ({ args }) => !someWordFits(args, /^--$/),
      }),
    ],
  },
  'tar gtar bsdtar': {
    ...edits,
    recursive: true,
    valued: '-f< -C< --directory< --file< --exclude= --checkpoint',
    forms: [reads('-t -v -z -j -J -f< --list --verbose --gzip --file<', { only: listsArchive })],
    when: {
      [`-I -F --use-compress-program --to-command --checkpoint-action --info-script --rsh-command
        --rmt-command --new-volume-script`]: runsCode,
      '-P --absolute-names': unproven('may change files anywhere'),
    },
    check(call) {
      const { args, operands } = call;
      if ([...operands, ...valuesOf(call, '-f --file')].some(isRemote)) return byPurpose.egress;
      if (/^\w*[IF]/.test(args[0]?.text ?? '')) return runsCode;
      // In the old style, as in `tar xfC a.tar out`, a flag's value stands among the operands.
      const isOldStyle = /^\w*C/.test(args[0]?.text ?? '');
      return worksElsewhere(call, isOldStyle ? operands : valuesOf(call, '-C --directory'));
    },
  },
};
