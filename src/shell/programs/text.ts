import { hasFlag, valuesOf, type FlagList } from '../options.js';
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
  combine,
  dumpsEnvironment,
  editsFiles,
  readOnly,
  runsCode,
  unproven,
  type Rating,
} from '../rating.js';
import { mayHideBareFlag, someWordFits, textsOf } from '../word.js';
import { judgeAwkProgram } from './awk.js';
import { judgeSedScript } from './sed.js';

/** For a tool with a language of its own, whose program is its first operand or follows a flag. */
const programmed = (
  patternFlags: FlagList,
  judge: (program: string) => Rating | undefined,
): Partial<Program> => ({
  operands: 'pattern',
  patternFlags,
  check(call: Invocation) {
    const given = valuesOf(call, patternFlags);
    const pieces = (given.length > 0 ? given : call.operands.slice(0, 1)).map(textsOf);
    const [only] = pieces;
    const programs =
      pieces.length === 1
        ? only
        : pieces.every((texts) => texts?.length === 1)
          ? [pieces.join('\n')]
          : undefined;
    return programs?.reduce((rating, text) => combine(rating, judge(text)), readOnly) ?? runsCode;
  },
});

export const judgeQuery = (query: string) => {
  if (/(?<![.\w"])(?:(?:str)?env|envsubst)\b(?!:)|(?<![.\w"])ENV\b(?!:)|\$\s*ENV\b/.test(query))
    return dumpsEnvironment;
  const opens = /(?<![.\w"])(?:import|include|(?:str_?|xml_?)?load\w*|eval|system)\b\s*["(#]/.test(
    query,
  );
  return opens ? unproven('opens a file that its query names') : undefined;
};

const jq = programmed('', judgeQuery);

const searches = {
  operands: 'pattern',
  patternFlags: '-e -f --regexp --file',
  recursive: true,
} as const;

const grepValues = `-e= -f< -A= -B= -m= -d= -D= -X= --regexp= --file< --include< --include-dir< --exclude=
  --exclude-dir= --exclude-from= --after-context= --before-context= --max-count= --binary --binary-files=
  --devices= --directories= --group-separator= --label= --color --colour`;
const agFlags = '-i -l -L -c -n -w -v -s -Q -o -r -G= --hidden --ignore= --literal';
const sedFlags = `-n -E -r -s -u -z -e= -i? -f< --quiet --silent --regexp-extended --separate --null-data
  --unbuffered --posix --sandbox --expression= --version`;
const awkFlags = '-F= -v= --posix --csv --version';

const sed = programmed('-e --expression', judgeSedScript);

/** BSD takes the word after `-i` for a suffix, so its script is the operand that follows. */
function inPlace(call: Invocation): Invocation {
  const [first, ...rest] = call.operands;
  const hasEmptySuffix =
    first?.text === '' && call.args[call.args.indexOf(first) - 1]?.text === '-i';
  return hasEmptySuffix ? { ...call, operands: rest } : call;
}

function editedBySed(call: Invocation) {
  const { operands } = inPlace(call);
  const files = hasFlag(call, '-e --expression') ? operands : operands.slice(1);
  const backups = valuesOf(call, '-i --in-place').flatMap(({ text: suffix }) =>
    files.map((file) => ({ ...file, shapes: file.shapes.map((shape) => shape + suffix) })),
  );
  return [...files, ...backups];
}

const sedEdits: Program = {
  ...sed,
  does: editsFiles,
  flags: '-E -r -s -z -e= -i? --in-place --regexp-extended --expression=',
  only: (call) =>
    hasFlag(call, '-i --in-place') &&
    valuesOf(call, '-i --in-place').every(({ text }) => /^[.~]\w*$/.test(text)) &&
    // To BSD, a file named `w/etc/hosts` may be a script that writes.
    !editedBySed(call).some(
      ({ text }) => /w\s*[/.]/.test(text) && judgeSedScript(text)?.class === 'mutating',
    ),
  check: (call) => sed.check?.(inPlace(call)),
  writes: editedBySed,
};

/** To BSD, all that follows the first file is a file too. */
const inOrder = { inOrder: true };

export const text: Table = {
  [`cat tac nl rev fold fmt pr expand unexpand column colrm comm cmp od tsort look bc`]: shows(),
  hexdump: shows('-f<'),
  'head tail': shows('-n= -c= --lines= --bytes=', inOrder),
  cut: shows('-d= -f= -c= -b= --delimiter= --fields= --output-delimiter=', inOrder),
  paste: shows('-d=', inOrder),
  join: shows('-e= -t=', inOrder),
  'tr seq expr factor numfmt yes cal': informs,
  diff: shows(
    `-x= -I= -U= -C= -W= -D= -F= -L= -S= -X< --exclude= --exclude-from< --label= --ifdef= --from-file<
     --to-file< --ignore-matching-lines= --show-function-line= --starting-file= --palette= --line-format=
     --old-line-format= --new-line-format= --unchanged-line-format= --old-group-format=
     --new-group-format= --changed-group-format= --unchanged-group-format=`,
    { recursive: true },
  ),
  'sdiff diff3': reads('-b -B -i -l -s -W -w= --suppress-common-lines --width=', {
    recursive: true,
  }),
  xmllint: reads('--noout --format --nonet --html --xpath=', {
    check({ operands }) {
      if (someWordFits(operands, /:\/\//)) return byPurpose.egress;
      return someWordFits(operands, /^[\w:]*(?::\/)?\uFDD0/)
        ? unproven('may be given a URL')
        : undefined;
    },
  }),
  'base64 base32': reads('-d -D -i -w= --decode --wrap= --ignore-garbage', { maxOperands: 1 }),
  'more less': reads('-N -S -R -F -X -n -r -i -#', {
    check: ({ operands }) => (someWordFits(operands, /^\+/) ? runsCode : undefined),
  }),
  'bat batcat': reads(
    '-n -p -P -A -l= -r= --plain --number --style= --language= --line-range= --color=',
  ),
  xxd: reads('-p -ps -b -u -i -r -a -e -l= -s= -c= -g=', {
    maxOperands: 1,
    inOrder: true,
    // It reads `-ps` or `-us` as one flag, so the next word would be no value.
    check: ({ args }) =>
      args.some(({ text }) => /^-(?!ps$)[a-z]{2}/.test(text))
        ? unproven('may write to an operand')
        : undefined,
  }),
  iconv: reads('-c -l -s -f= -t= --from-code= --to-code= --list'),
  shuf: reads('-e -r -z -n= -i= --head-count= --input-range='),
  uniq: reads(
    '-c -d -D -u -i -z -f= -s= -w= --count --repeated --unique --ignore-case --all-repeated',
    { maxOperands: 1, inOrder: true },
  ),
  sort: reads(
    `-b -c -C -d -f -g -h -i -m -M -n -r -R -s -u -V -z -k= -t= -S= --key= --field-separator= --check
     --numeric-sort --general-numeric-sort --human-numeric-sort --version-sort --random-sort --reverse
     --unique --stable --ignore-case --zero-terminated --parallel= --buffer-size=`,
    { when: { '--compress-program': runsCode } },
  ),
  'grep egrep fgrep zgrep': shows(`${grepValues} -C= --context=`, {
    ...searches,
    variant: { valued: `${grepValues} -C? --context` },
  }),
  rg: reads(
    `-a -b -c -F -H -h -I -i -L -l -N -n -o -P -p -q -S -s -U -u -V -v -w -x -0 -. -A= -B= -C= -d= -E=
     -e= -f< -g< -j= -M= -m= -r= -T= -t= --no-* --after-context= --before-context= --context= --binary
     --byte-offset --case-sensitive --color= --colors= --column --count --count-matches --crlf
     --encoding= --engine= --file< --files --files-with-matches --files-without-match --fixed-strings
     --follow --glob< --iglob< --heading --help --hidden --ignore-case --invert-match --json
     --line-number --line-regexp --max-columns= --max-columns-preview --max-count= --max-depth=
     --max-filesize= --multiline --multiline-dotall --null --only-matching --passthru --pcre2 --pretty
     --quiet --regexp= --replace= --smart-case --sort= --sortr= --stats --text --threads= --trim
     --type= --type-add= --type-list --type-not= --unrestricted --version --vimgrep --with-filename
     --word-regexp`,
    {
      ...searches,
      when: { '--pre --hostname-bin': runsCode },
      forms: [
        reads('--files --hidden --no-* -u -0 -g= -t= -T= --glob= --type= --sort= --max-depth=', {
          needs: '--files',
          operands: 'names',
        }),
      ],
    },
  ),
  'ag ack': reads(`${agFlags} -A= -B= -C=`, {
    ...searches,
    // These take the next word only if it is a number.
    variant: { flags: `${agFlags} -A? -B? -C?` },
  }),
  'sed gsed': reads(`${sedFlags} -l=`, {
    variant: { flags: `${sedFlags} -l`, inOrder: true },
    ...sed,
    forms: [sedEdits],
    writes: editedBySed,
    when: { '-i --in-place': edits.does, '-f --file': runsCode },
  }),
  'awk gawk mawk nawk': reads(`${awkFlags} --field-separator= --assign=`, {
    // BSD passes over a long flag, and takes the next word for the program.
    variant: { flags: `${awkFlags} --field-separator --assign` },
    ...programmed('', judgeAwkProgram),
    inOrder: true,
    when: { '-f -e -E -i -l --file --source --exec --include --load': runsCode },
  }),
  jq: shows('--indent= --arg== --argjson== -L= --library-path=', {
    ...jq,
    check(call) {
      const loads = hasFlag(call, '-f --from-file --argfile --rawfile --slurpfile --run-tests');
      // A word such as `-1,env` is a query, not a flag.
      const hidesQuery = call.flags.some(({ name }) => !/^--?[a-z]/i.test(name));
      return loads || hidesQuery || call.operands.some(mayHideBareFlag)
        ? unproven('may load more than its input')
        : jq.check?.(call);
    },
  }),
  yq: reads('-r -e -P -N -C -M -y -o= -p= -I= --output-format= --input-format= --version', {
    when: { '-i --inplace --in-place': edits.does },
    // Its query may follow a subcommand, be left out, or be in a file named `*.yq`.
    check: ({ operands }) =>
      operands.reduce(
        (rating, word) =>
          combine(
            rating,
            word.known && !word.text.endsWith('.yq') ? judgeQuery(word.text) : runsCode,
          ),
        readOnly,
      ),
  }),
  'vi vim nvim view ex ed nano emacs dc m4 duckdb gdb lldb': { does: runsCode },
  envsubst: { does: dumpsEnvironment },
};
