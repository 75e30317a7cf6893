import { useEffect, useState } from 'preact/hooks';

export interface CardAddress {
  readonly sessionId: string;
  readonly id: string;
}

export type Route =
  | { readonly page: 'cards'; readonly card?: CardAddress }
  | { readonly page: 'sessions'; readonly sessionId?: string };

export const cardLink = ({ sessionId, id }: CardAddress) =>
  `#/cards/${encodeURIComponent(sessionId)}/${encodeURIComponent(id)}`;

export const sessionLink = (id: string) => `#/sessions/${encodeURIComponent(id)}`;

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);

  const [, page, sessionId, id] = hash.split('/').map(decode);
  if (page === 'sessions') return sessionId ? { page, sessionId } : { page };
  return sessionId && id ? { page: 'cards', card: { sessionId, id } } : { page: 'cards' };
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    // A mangled link then names nothing, and its page says so.
    return segment;
  }
}
