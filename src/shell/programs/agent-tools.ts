import { families } from '../families.js';
import {
  egress,
  informs,
  reads,
  transfers,
  versioned,
  type Program,
  type Table,
} from '../program.js';
import { discards, mutating, readOnly, runsCode, type Rating } from '../rating.js';
import { someWordFits } from '../word.js';
import type { FlagList } from '../options.js';

// What agents use to keep track of their work, and of each other.

/** It changes nothing, but another terminal may hold anything. */
const showsTerminal: Rating = { ...mutating('shows another terminal'), only: 'shows' };
const runsInTerminal: Program = { does: runsCode, valued: '-c= -n= -s= -t=', launches: true };

/** To tmux, `;` starts another command, and `#(…)` in a format runs one. */
const asksTmux = (does: Rating, flags: FlagList, needs?: FlagList): Program => ({
  ...runsInTerminal,
  forms: [
    {
      does,
      flags,
      needs,
      operands: 'names',
      family: () => (does === showsTerminal ? families.terminals : undefined),
      only: ({ args }) => !someWordFits(args, /;$|#(?!\{\w+\}|[A-Z])|[\uFDD0-\uFDD3]/),
    },
  ],
});

/** Its argument parser answers a last `--help` itself, for any subcommand. */
const helpsWithAny = (program: Program): Program =>
  versioned('--version', {
    ...program,
    forms: [
      {
        ...informs,
        only: ({ args }) =>
          /^(?:[a-z][a-z-]* )?--help$/.test(args.map(({ text }) => text).join(' ')),
      },
    ],
  });

const changesIssues: Program = { does: mutating('changes the list of issues') };

/** Not read-only, for it may start its database or bring it up to date. */
const listsIssues: Program = {
  does: { ...mutating('shows issues'), only: 'shows' },
  flags: `-a -n= -p= -s= -t= -l= --all --json --long --short --limit= --status= --parent= --label=
          --type= --assignee= --priority= --sort= --reverse --flat --tree --days= --by-status
          --by-priority --by-type --help`,
  family: () => families.issueReads,
};

export const agentTools: Table = {
  tmux: versioned('-V', {
    does: runsCode,
    flags: '-L= -S=',
    subcommands: {
      'ls list-sessions list-windows list-panes list-clients has-session': asksTmux(
        readOnly,
        '-a -s -F= -t=',
      ),
      'display-message display': asksTmux(readOnly, '-p -F= -t=', '-p'),
      'capture-pane': asksTmux(showsTerminal, '-p -e -J -S= -E= -t='),
      'kill-session kill-window kill-pane': asksTmux(mutating('closes a terminal'), '-t='),
      'new new-session new-window neww split-window splitw respawn-pane send send-keys run run-shell':
        runsInTerminal,
    },
  }),
  workmux: helpsWithAny({
    does: mutating('manages worktrees and their terminals'),
    subcommands: {
      'list ls status path wait': reads('--json --status= --timeout=', { operands: 'names' }),
      capture: { does: showsTerminal, flags: '-n= --lines=', family: () => families.terminals },
      run: runsInTerminal,
      'remove rm': { does: mutating('removes a worktree'), when: { '-f --force': discards } },
    },
  }),
  bd: helpsWithAny({
    ...changesIssues,
    flags: '--json --readonly',
    subcommands: {
      'show list ready blocked search count status statuses stats stale children where context prime':
        listsIssues,
      sync: egress,
      'dolt federation': {
        ...changesIssues,
        subcommands: { status: listsIssues, push: transfers, 'pull fetch sync': egress },
      },
      worktree: { ...changesIssues, subcommands: { 'info list': listsIssues } },
      comments: { ...changesIssues, forms: [{ ...listsIssues, maxOperands: 1 }] },
      dep: {
        ...changesIssues,
        forms: [
          {
            ...listsIssues,
            only: ({ args }) => /^(?:list|tree|cycles)$/.test(args[0]?.text ?? ''),
          },
        ],
      },
    },
  }),
};
