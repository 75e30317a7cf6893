import { hasFlag, valuesOf, type FlagList } from '../options.js';
import {
  edits,
  egress,
  fetches,
  transfers,
  informs,
  mayBeFlag,
  reads,
  shows,
  versioned,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import {
  byPurpose,
  discards,
  mutating,
  opaque,
  readsCredentials,
  runsCode,
  unproven,
} from '../rating.js';
import { literal, namesIn, someWordFits, type Word } from '../word.js';

const diffFlags = `
  -p -u -s -w -b -z -R -a -W -D -U? -M? -C? -B? -S= -G= -I= --no-* --patch --raw --stat --numstat
  --shortstat --dirstat --summary --compact-summary --name-only --name-status --patch-with-stat
  --unified --color --color-words --color-moved --word-diff --word-diff-regex= --check --binary
  --full-index --abbrev --relative --text --minimal --patience --histogram --diff-algorithm=
  --diff-filter= --find-renames --find-copies --ignore-all-space --ignore-space-change
  --ignore-space-at-eol --ignore-cr-at-eol --ignore-blank-lines --ignore-submodules --submodule
  --function-context --exit-code --quiet --cached --staged --merge-base --pickaxe-regex --pickaxe-all
  --stat-width= --src-prefix= --dst-prefix=`;

const logFlags = `${diffFlags}
  -# -n= -L< -i -E -F -P -g -m -c -r -t -q --max-count= --skip= --since= --after= --until= --before=
  --author= --committer= --grep= --all-match --invert-grep --regexp-ignore-case --extended-regexp
  --all --branches --tags --remotes --not --merges --first-parent --min-parents --max-parents --root
  --oneline --graph --decorate --pretty --format --date= --abbrev-commit --relative-date --reverse
  --topo-order --date-order --follow --full-history --full-diff --simplify-by-decoration --source
  --ancestry-path --left-right --left-only --right-only --cherry --cherry-pick --cherry-mark --count
  --boundary --parents --children --walk-reflogs --objects --cc --diff-merges= --use-mailmap`;

const refFlags = `
  -i --sort= --format= --contains --merged --points-at= --no-contains --no-merged --color --no-color
  --column --no-column --ignore-case`;

const names = { operands: 'names' } as const;
const opensManual = unproven('may open a browser');

/** Git reads these flags in several passes, so `git diff -L --output=x` writes to `x`. */
const readsRevisions = (flags: string, rest?: Partial<Program>): Program =>
  reads(flags, {
    ...rest,
    check: ({ flags: given, args }) =>
      given.some(({ value }) => value && mayBeFlag(value) && args.includes(value))
        ? unproven('has a value that git could take for a flag')
        : undefined,
  });

const history = readsRevisions(logFlags, { recursive: true });

/** `git branch` and `git tag` list when they have no operand, or are told to. */
const listsRefs = (flags: string): Program => ({
  ...edits,
  when: { '-D -M -C -f --force': discards },
  forms: [
    reads(`${refFlags} ${flags}`, { maxOperands: 0 }),
    reads(`${refFlags} ${flags} -l --list`, {
      ...names,
      needs: '-l --list --contains --merged --no-contains --no-merged',
    }),
  ],
});

/** A subcommand that has subcommands of its own, of which these only read. */
const group = (subcommands: Table, rest?: Partial<Program>): Program => ({
  ...edits,
  subcommands,
  ...rest,
});

const configFlags = '--global --local --system --worktree --show-origin --show-scope --bool --int';
/** Other sections, such as `http`, `url`, `sendemail` and those of add-ons, can hold a token. */
const plainSection = `(?:${namesIn(`
  user author committer core init alias branch remote submodule push pull fetch merge rebase diff
  commit tag status log color gpg safe rerere advice extensions include pager column worktree
`).join('|')})`;
const plainKey = new RegExp(String.raw`^${plainSection}\.`, 'i');
/** Anchored to one such section, with no `|` outside brackets. */
const plainKeyPattern = new RegExp(
  String.raw`^\^${plainSection}(?:$|\\?\.(?:[\w.*$/-]|\\\.|\([\w|]+\))*$)`,
);
const showsSecrets = unproven('shows settings, which may hold secrets');

const readsSetting: Partial<Program> = {
  ...names,
  // `git config user.name --global` sets the name to `--global`.
  inOrder: true,
  check(call) {
    const [key] = call.operands;
    const plain = hasFlag(call, '--get-regexp') ? plainKeyPattern : plainKey;
    const isPlain = (shape: string) => plain.test(shape) && !/token|pass|proxy/i.test(shape);
    return key?.shapes.every(isPlain) ? undefined : showsSecrets;
  },
};

const discardsWith = (flags: FlagList): Program => ({ ...edits, when: { [flags]: discards } });

/** No text tells a branch from a folder, so the name is part of the prefix. */
const checkout: Program = {
  does: discards,
  forms: [
    { ...edits, flags: '-q -t -b= --orphan= --track --no-track', needs: '-b --orphan' },
    { ...edits, flags: '-q -t --detach --track', needs: '-t --detach --track', maxOperands: 1 },
    {
      ...edits,
      flags: '-q',
      maxOperands: 1,
      prefixOperands: 1,
      only: ({ args }) => !someWordFits(args, /^(?:--$|[.:/])|[*?[]|\/(?:\.|$)|\.[a-z]\w*$/i),
    },
  ],
};

/** As a web address. A remote's name is none, and `host:path` is one over SSH. */
const addressesOf = (repositories: readonly Word[]) =>
  repositories
    .flatMap(({ shapes }) => shapes)
    .filter((shape) => /[:\uFDD0\uFDD2\uFDD3]|^[\\/]{2}/.test(shape))
    .map((shape) =>
      shape.replace(
        /^(?:(?:ssh|git):\/\/(?:\w+@)?|(?:\w+@)?([\w.-]+):(?![/:]{2}|:))/,
        (_, host?: string) => (host ? `https://${host}/` : 'https://'),
      ),
    );

const readsRemote = (flags: FlagList): Program => ({
  ...egress,
  forms: [
    {
      ...fetches,
      flags: `-q -v --quiet --verbose ${flags}`,
      // A forced refspec can overwrite a local branch, and a pattern can prune them.
      only: ({ operands }) => !someWordFits(operands, /^(?:\+|[^*]*\*)[^:]*:(?!refs\/remotes\/)/),
      addresses: ({ operands }) => addressesOf(operands.slice(0, 1)),
    },
  ],
});

const setsRemote: Program = {
  ...edits,
  addresses: ({ operands }) => addressesOf(operands.slice(1)),
};

const runsScript: Program = {
  does: runsCode,
  inOrder: true,
  runs: ({ operands, runScript }) => runScript(operands.map((word) => word.text).join(' ')),
};

const subcommands: Table = {
  // With `-v` it shows the changes as well.
  status: shows('', {
    recursive: true,
    forms: [{ ...informs, only: (call) => !hasFlag(call, '-v --verbose') }],
  }),
  [`rev-parse merge-base ls-files ls-tree show-ref show-branch name-rev describe cherry
    check-ignore check-attr check-ref-format count-objects version`]: informs,
  var: { ...informs, when: { '-l': showsSecrets } },
  'log show diff whatchanged rev-list diff-tree diff-index diff-files range-diff': history,
  shortlog: readsRevisions(`${logFlags} -n -e --numbered --email`, names),
  'blame annotate': readsRevisions(
    `-b -c -e -f -l -n -p -s -t -w -M? -C? -L= --porcelain --line-porcelain --show-email --show-name
     --date= --since= --abbrev --root --reverse --first-parent --ignore-rev=`,
  ),
  grep: reads(
    `-# -a -c -E -F -G -H -h -I -i -L -l -n -o -P -p -q -r -v -W -w -z -A= -B= -C= -e= -f< -m= --and
     --or --not --all-match --break --cached --color --no-* --column --count --context= --full-name
     --extended-regexp --fixed-strings --files-with-matches --files-without-match --heading
     --ignore-case --invert-match --line-number --max-depth= --name-only --only-matching
     --perl-regexp --show-function --untracked --word-regexp`,
    {
      operands: 'pattern',
      patternFlags: '-e -f',
      recursive: true,
      when: { '-O --open-files-in-pager': runsCode },
    },
  ),
  help: {
    does: opensManual,
    forms: [reads('-a -g --all --guides', { maxOperands: 0 })],
  },
  'cat-file': reads('-p -t -s -e --batch-check'),
  'for-each-ref': reads(`${refFlags} --count=`, names),
  branch: listsRefs('-a -r -v --all --remotes --verbose --show-current'),
  tag: listsRefs('-n?'),
  'symbolic-ref': { ...edits, forms: [reads('-q --short --quiet', { maxOperands: 1 })] },
  fsck: { ...edits, forms: [reads('--full --unreachable --dangling --no-*')] },
  config: {
    does: opaque('changes settings that can name programs for git to run'),
    forms: [
      reads(`${configFlags} -l --list --get --get-all --get-regexp`, {
        ...readsSetting,
        needs: '-l --list --get --get-all --get-regexp',
      }),
      reads(configFlags, {
        ...readsSetting,
        maxOperands: 1,
        only: ({ operands: [key] }) => key?.text.includes('.') ?? false,
      }),
    ],
    subcommands: { 'get list': reads(`${configFlags} --all`, readsSetting) },
  },
  reflog: group(
    { 'show HEAD': history, 'expire delete drop': { does: discards } },
    { forms: [readsRevisions(logFlags, { maxOperands: 0 })] },
  ),
  stash: group(
    { 'list show': history, 'drop clear': { does: discards } },
    {
      valued: '-m= -u -k -q',
      // After a flag it pushes, and `list` is a path.
      check: ({ flags }) => (flags.length > 0 ? byPurpose.implement : undefined),
    },
  ),
  worktree: group({ list: informs, remove: discardsWith('-f --force'), add: discardsWith('-B') }),
  notes: group({ 'list show': informs }, { valued: '--ref=' }),
  'sparse-checkout': group({ list: informs }),
  remote: group(
    {
      'get-url': informs,
      'update prune set-head': egress,
      show: { ...egress, forms: [reads('-n', { needs: '-n' }), ...(readsRemote('').forms ?? [])] },
      add: { ...setsRemote, when: { '-f --fetch': byPurpose.egress } },
      'set-url': setsRemote,
    },
    { alone: byPurpose.discover, flags: '-v --verbose' },
  ),
  submodule: group(
    {
      'status summary': informs,
      'add update': egress,
      deinit: discardsWith('-f --force'),
      foreach: runsScript,
    },
    { alone: byPurpose.discover, flags: '-q --quiet' },
  ),
  lfs: group({ 'ls-files status': informs, 'fetch pull push clone lock unlock locks': egress }),
  bisect: group({ log: informs, run: { does: runsCode, wraps: 0 } }),
  subtree: group({ 'add pull push': egress }, { valued: '-P= --prefix=' }),

  fetch: readsRemote(
    '-n -p -t --all --prune --tags --no-* --depth= --deepen= --unshallow --dry-run --filter=',
  ),
  'ls-remote': readsRemote('-h -t --heads --branches --tags --refs --symref --exit-code --sort='),
  push: transfers,
  [`pull clone send-email send-pack fetch-pack http-push http-fetch imap-send
    request-pull maintenance backfill annex review svn p4 cvsimport daemon instaweb remote-http remote-https remote-ext`]:
    egress,
  archive: { ...edits, when: { '--remote': byPurpose.egress } },
  add: { does: { ...edits.does, only: 'tidies' }, writes: () => [literal('index')] },
  // A bare repository's settings would pass for ordinary files.
  init: { ...edits, flags: '-q -b= --quiet --initial-branch=', writes: ({ operands }) => operands },
  'cherry-pick revert am': discardsWith('--abort --skip'),
  'rm mv': { ...discardsWith('-f --force'), writes: ({ operands }) => operands },
  apply: discardsWith('-R --reverse --unsafe-paths'),
  switch: { ...discardsWith('-f -C --force --force-create --discard-changes'), valued: '-c=' },
  checkout,
  restore: {
    does: discards,
    forms: [{ ...edits, flags: '-S -q --staged', needs: '-S --staged' }],
  },
  'commit merge': {
    does: mutating('adds to the history'),
    valued: '-m= -F< -c= -C= --message= --author=',
    textFlags: '-m --message',
    check: (call) => (hasFlag(call, '--abort') ? discards : undefined),
  },
  reset: discardsWith('--hard --merge --keep'),
  clean: {
    does: discards,
    forms: [reads('-n -d -x -X -f --dry-run', { needs: '-n --dry-run', ...names })],
  },
  rebase: {
    ...edits,
    valued: '-x= --exec=',
    scriptFlags: '-x --exec',
    when: { '-x --exec': runsCode, '--abort --skip': discards },
  },
  'difftool mergetool filter-branch filter-repo hook for-each-repo merge-index': { does: runsCode },
  'credential credential-store credential-cache': { does: readsCredentials },
};

/** `git -c alias.p=push p` pushes, and an alias that starts with `!` is a script. */
function runAliases(call: Invocation): void {
  for (const { text } of valuesOf(call, '-c')) {
    const [, command] = /^alias\.[^=]+=(.*)/is.exec(text) ?? [];
    if (command) call.runScript(command.startsWith('!') ? command.slice(1) : `git ${command}`);
  }
}

export const git: Table = {
  git: versioned('-v --version -h --help', {
    does: unproven('is not a git subcommand known to be read-only'),
    flags: `-C= -P -c= --no-pager --no-optional-locks --no-replace-objects --literal-pathspecs
            --git-dir= --work-tree= --namespace= --config-env=`,
    when: {
      '-c --config-env --exec-path': opaque('sets options that can name programs for git to run'),
      '--git-dir --work-tree': unproven('takes its settings from another folder'),
    },
    folderFlags: '-C',
    runs: runAliases,
    // `git log --help` is `git help log`.
    check: ({ operands }) =>
      someWordFits(operands.slice(1, 2), /^--help$/) ? opensManual : undefined,
    subcommands,
  }),
  'hg svn jj': {
    does: unproven('works on a repository'),
    subcommands: {
      'push pull clone checkout co commit ci update up incoming outgoing git': egress,
    },
  },
};
