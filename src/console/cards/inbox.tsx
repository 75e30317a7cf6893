import { useRef } from 'preact/hooks';
import { Badge, Blank, Failure, Loading } from '../parts/notice.js';
import { Panes } from '../parts/panes.js';
import { Text } from '../parts/text.js';
import { TimeLeft } from '../parts/time.js';
import { cardLink, type CardAddress } from '../route.js';
import { CardView } from './card-view.js';
import { isLive, type Feed, type Row } from './feed.js';
import { cardStates, gist } from './states.js';

export function Inbox({ feed, linked }: { feed: Feed; linked: CardAddress | undefined }) {
  const { rows } = feed;
  const waiting = rows.filter(({ state }) => state === 'pending');

  // The oldest card opens by itself, and then stays: only the person turns to another.
  const first = useRef<CardAddress | undefined>(undefined);
  if (linked || (first.current && !feed.find(cardLink(first.current)))) first.current = undefined;
  if (!linked) first.current ??= waiting[0];
  const shown = linked ?? first.current;
  const link = shown && cardLink(shown);

  if (!shown && rows.length === 0) {
    return (
      <main class="whole">
        <h1 class="unseen">Inbox</h1>
        <NoCards feed={feed} />
      </main>
    );
  }
  return (
    <Panes
      title="Inbox"
      home="#/cards"
      opened={linked && link}
      action={
        <button class="quiet" disabled={rows.every(isLive)} onClick={feed.clearFinished}>
          Clear finished
        </button>
      }
      list={
        <>
          <ol>
            {rows.map((row) => (
              <CardRow key={cardLink(row)} row={row} current={cardLink(row) === link} />
            ))}
          </ol>
          {rows.length === 0 && <p class="aside">No card is waiting.</p>}
        </>
      }
    >
      {shown && link ? (
        <CardView
          // On a phone a card is out of sight until it is opened, so its buttons must arm anew.
          key={linked ? link : `first ${link}`}
          address={shown}
          live={feed.find(link)}
          next={waiting.find((row) => cardLink(row) !== link)}
        />
      ) : (
        <NoCards feed={feed} />
      )}
    </Panes>
  );
}

function CardRow({ row, current }: { row: Row; current: boolean }) {
  const { name, tone } = cardStates[row.state];
  return (
    <li>
      <a href={cardLink(row)} class={isLive(row) ? 'row' : 'row over'} aria-current={current}>
        <strong>
          <Text>{row.tool}</Text>
        </strong>
        <span class="gist">
          <Text>{gist(row)}</Text>
        </span>
        <span class="status">
          {row.state === 'pending' ? (
            <TimeLeft deadline={row.deadline} />
          ) : (
            <Badge tone={tone}>{name}</Badge>
          )}
          {row.tainted && row.state === 'pending' && <Badge tone="warn">Tainted</Badge>}
        </span>
      </a>
    </li>
  );
}

function NoCards({ feed }: { feed: Feed }) {
  switch (feed.connection) {
    case 'connecting':
      return <Loading />;
    case 'failed':
      return (
        <Failure title="No cards to show" error={feed.error} retry={() => location.reload()} />
      );
    case 'offline':
      return (
        <Blank title="Waiting for the gateway">
          <p>Cards that were raised meanwhile appear as soon as it answers.</p>
        </Blank>
      );
    case 'live':
      return (
        <Blank title="Nothing needs you">
          <p>When an agent's call needs a person, its card appears here.</p>
        </Blank>
      );
  }
}
