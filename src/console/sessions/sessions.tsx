import { useState } from 'preact/hooks';
import type { Session } from '../../client/index.js';
import { useAccount } from '../account.js';
import { Badge, Blank, Failure, Fault, Loading } from '../parts/notice.js';
import { Panes } from '../parts/panes.js';
import { Text } from '../parts/text.js';
import { Moment } from '../parts/time.js';
import { usePages } from '../requests.js';
import { sessionLink } from '../route.js';
import { SessionView } from './session-view.js';

/** Read on request, not live: a list that reordered itself would move its buttons. */
export function Sessions({ selected }: { selected: string | undefined }) {
  const { client } = useAccount();
  const [version, setVersion] = useState(0);
  const refresh = () => setVersion((before) => before + 1);
  const { items, error, more } = usePages(
    async (after) => {
      const { sessions, next } = await client.listSessions({ after });
      return { items: sessions, next };
    },
    [version],
  );

  const shown = selected ?? items?.[0]?.id;
  if (shown === undefined) {
    return (
      <main class="whole">
        <h1 class="unseen">Sessions</h1>
        {error ? (
          <Failure title="Sessions cannot be shown" error={error} retry={refresh} />
        ) : items ? (
          <Blank title="No sessions yet">
            <p>One opens with an agent's first tool call.</p>
            <button onClick={refresh}>Refresh</button>
          </Blank>
        ) : (
          <Loading />
        )}
      </main>
    );
  }
  return (
    <Panes
      title="Sessions"
      home="#/sessions"
      opened={selected}
      action={
        <button class="quiet" onClick={refresh}>
          Refresh
        </button>
      }
      list={
        <>
          <ol>
            {items?.map((session) => (
              <SessionRow key={session.id} session={session} current={session.id === shown} />
            ))}
          </ol>
          <div class="aside">
            {more && <button onClick={more}>Show older sessions</button>}
            <Fault error={error} />
          </div>
        </>
      }
    >
      <SessionView key={shown} id={shown} version={version} refresh={refresh} />
    </Panes>
  );
}

function SessionRow({ session, current }: { session: Session; current: boolean }) {
  return (
    <li>
      <a href={sessionLink(session.id)} class="row" aria-current={current}>
        <strong>
          <Text>{session.owner}</Text>
        </strong>
        <span class="gist">
          <Text>{session.name ?? session.id}</Text>
        </span>
        <span class="status">
          <Moment at={session.createdAt} />
          {session.tainted && <Badge tone="warn">Tainted</Badge>}
        </span>
      </a>
    </li>
  );
}
