import { decode } from '../core/url.js';

// Clients repeat their credential where other servers look for it: in `api-key`, a cookie, a
// WebSocket subprotocol, Basic's base64, or `?key=`.

/** A credential this long is nowhere by chance. */
const UNMISTAKABLE_LENGTH = 16;

/** HTTP gives these their meaning, so a short key such as `1` or `json` is in them by chance. */
const standard =
  /^(accept($|-)|content-|if-|sec-(fetch|ch)-|sec-websocket-(version|extensions)$|(range|origin|user-agent|cache-control|pragma|priority|dnt|upgrade-insecure-requests)$)/;

/** Lists whose other members the upstream still needs. */
const separators: Readonly<Record<string, string>> = { cookie: ';', 'sec-websocket-protocol': ',' };

/** In a query, `page=1` does not repeat the key `1`. */
const credentialParameter = /^[^=]*(key|token|auth|secret|pass|bearer|credential)/i;

const base64Run = /[\w+/-]{4,}/g;
/** Long enough for an unmistakable credential. Most headers have many runs, and none of these. */
const longBase64Run = /(?<![\w+/-])[\w+/-]{22,}/g;
/** What may stand just before a value: a name, a user or a scheme. */
const label = /(?:[=:.]|(?:^|=)(?:bearer|token|basic|(?:api-?)?key)\s)\s*$/i;

/** What is left of a header without the caller's credentials. Undefined if nothing is. */
export function withoutCredentials(
  name: string,
  value: string,
  credentials: readonly string[],
): string | undefined {
  const isClean = (text: string) => !credentials.some((each) => holds(name, text, each));
  if (isClean(value)) return value;
  const separator = Object.hasOwn(separators, name) ? separators[name] : undefined;
  if (separator === undefined) return undefined;
  return value.split(separator).filter(isClean).join(separator).trim() || undefined;
}

/** A query without the parameters that repeat a credential. The others keep their bytes. */
export function queryWithoutCredentials(query: string, credentials: readonly string[]): string {
  if (!credentials.some((each) => holds('', query, each))) return query;
  const repeats = (parameter: string, credential: string) =>
    (credential.length >= UNMISTAKABLE_LENGTH || credentialParameter.test(parameter)) &&
    holds('', parameter, credential);
  return query
    .split('&')
    .filter((parameter) => !credentials.some((each) => repeats(parameter, each)))
    .join('&');
}

/** A short key is in a path by chance, as `ada` is in `/users/ada`. */
export function isInPath(path: string, credential: string): boolean {
  return credential.length >= UNMISTAKABLE_LENGTH && decode(path).includes(credential);
}

function holds(name: string, value: string, credential: string): boolean {
  if (value.length < credential.length) return false;
  const isShort = credential.length < UNMISTAKABLE_LENGTH;
  if (isShort && standard.test(name)) return false;
  const isIn = (text: string) =>
    text.includes(credential) && (!isShort || isWholeValueIn(text, credential));
  const isEncodedIn = (run: string) =>
    run.length > credential.length && isIn(Buffer.from(run, 'base64').toString('latin1'));

  const unescaped = decode(value);
  if (isIn(value) || (unescaped !== value && isIn(unescaped))) return true;
  return unescaped.match(isShort ? base64Run : longBase64Run)?.some(isEncodedIn) ?? false;
}

function isWholeValueIn(text: string, credential: string): boolean {
  if (text === credential) return true;
  return text.split(/[,;&"']/).some((part) => {
    // Basic with the key as its user ends in a colon.
    const item = part.trim().replace(/:$/, '');
    if (item === credential || item.startsWith(`${credential}:`)) return true;
    return item.endsWith(credential) && label.test(item.slice(0, -credential.length));
  });
}
