import { useEffect } from 'preact/hooks';
import { useAccount } from './account.js';
import { Inbox } from './cards/inbox.js';
import { useFeed } from './cards/feed.js';
import { Text } from './parts/text.js';
import { useRoute } from './route.js';
import { Sessions } from './sessions/sessions.js';

const connectionNames = {
  connecting: 'Connecting',
  live: 'Live',
  offline: 'Offline',
  failed: 'Not live',
};

export function Shell() {
  const { user, signOut } = useAccount();
  const route = useRoute();
  const feed = useFeed();
  const waiting = feed.rows.filter(({ state }) => state === 'pending').length;
  const current = (page: string) => (route.page === page ? 'page' : undefined);

  useEffect(() => {
    const name = route.page === 'cards' ? 'Inbox' : 'Sessions';
    document.title = `${waiting > 0 ? `(${waiting}) ` : ''}${name} · Postern`;
  }, [route.page, waiting]);

  return (
    <div class="shell">
      <header class="bar">
        <span class="brand">
          <img src="console/icon.svg" alt="" width="24" height="24" />
          <span class="wide-only">Postern</span>
        </span>
        <nav aria-label="Console">
          <a href="#/cards" aria-current={current('cards')}>
            Inbox{' '}
            <span class={waiting > 0 ? 'count some' : 'count'}>
              {waiting > 99 ? '99+' : waiting}
            </span>
          </a>
          <a href="#/sessions" aria-current={current('sessions')}>
            Sessions
          </a>
          <a href="docs" target="_blank" rel="noopener" class="wide-only">
            API
          </a>
        </nav>
        <span class={`connection ${feed.connection}`}>
          <span class="wide-only">{connectionNames[feed.connection]}</span>
        </span>
        <span class="user wide-only">
          <Text>{user.email ?? user.id}</Text>
        </span>
        <button class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      {route.page === 'cards' ? (
        <Inbox feed={feed} linked={route.card} />
      ) : (
        <Sessions selected={route.sessionId} />
      )}
      <div role="status">
        <span class="unseen">{waiting} waiting for a decision.</span>
        {feed.connection === 'offline' && (
          <p class="toast">
            <strong>Offline.</strong> Cards may be out of date. Reconnecting…
          </p>
        )}
      </div>
    </div>
  );
}
