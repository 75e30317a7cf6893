import { Command, Option } from 'commander';
import type { Card, Client, Decision, GrantScope } from '../client/index.js';
import { visible } from '../core/text.js';
import { printBlock, remoteAction } from './remote.js';

export const command = new Command('approvals').description('See and decide approval cards.');

remoteAction(command.command('list').description('Print the open cards.'), async (client) => {
  let count = 0;
  let after: string | undefined;
  do {
    const page = await client.listAllPendingCards({ after });
    page.pending.forEach(printCard);
    count += page.pending.length;
    after = page.next;
  } while (after !== undefined);
  if (count === 0) console.log('No card is open.');
});

remoteAction(
  command.command('watch').description('Print cards as they are raised and decided.'),
  async (client) => {
    const onRetry = ({ message }: Error) =>
      console.error(`postern: ${visible(message)} Reconnecting.`);
    for await (const event of client.followCards({ onRetry })) {
      if (event.type === 'ready') console.log('Watching for cards.\n');
      else if (event.card.state === 'pending') printCard(event.card);
      else printBlock(`${nameOf(event.card)}: ${stateOf(event.card)}`, {});
    }
  },
);

// A card's id repeats from one session to the next, so it never names a card alone.
const deciding = (name: string, description: string) =>
  command.command(name).description(description).argument('<session>').argument('<card>');

remoteAction(
  deciding('allow', 'Let the call on a card run once.')
    .addOption(
      new Option('--always <scope>', 'and grant its like').choices([
        'call',
        'tool',
        'prefix',
        'workspace',
        'folder',
        'host',
      ]),
    )
    .option('--lasting', 'and keep that for this owner and workspace, across sessions'),
  (client, args, { always, lasting }) =>
    decide(client, args, {
      allow: true,
      always: always as GrantScope | undefined,
      lasting: Boolean(lasting),
    }),
);

remoteAction(deciding('deny', 'Decline a card.'), (client, args) =>
  decide(client, args, { allow: false }),
);

async function decide(client: Client, args: string[], answer: Omit<Decision, 'subject'>) {
  const { allow, always } = answer;
  const [sessionId = '', cardId = ''] = args;
  const card = await client.getCard(sessionId, cardId);
  await client.decideCard(sessionId, cardId, { ...answer, subject: card.subject });
  printBlock(`${allow ? 'Allowed' : 'Declined'}: ${card.summary}`, {
    always: always && (answer.lasting ? card.lastingDescriptions : card.alwaysDescriptions)[always],
  });
}

const nameOf = ({ sessionId, id }: Card) => `${sessionId} ${id}`;
const stateOf = ({ state }: Card) => (state === 'allowed' ? 'allowed, not yet run' : state);

function showOrigin({ argument, value, from, tool }: Card['origins'][number]): string {
  const place = {
    user: "the person's message",
    tool: `the output of ${tool}`,
    unknown: 'nothing remembered',
  };
  return `${argument} ${JSON.stringify(value)} in ${place[from]}`;
}

function printCard(card: Card): void {
  printBlock(`${nameOf(card)} (${card.expiresInSecs} s left)`, {
    call: card.summary,
    arguments: card.subject,
    in: card.cwd,
    why: card.hicReason,
    'tainted by': card.taintSources.join(', '),
    'first seen': card.origins.map(showOrigin).join('; '),
    '--always': card.alwaysOptions.join(', '),
    '--lasting': card.lastingOptions.join(', '),
  });
}
