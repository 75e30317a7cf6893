import type { IncomingMessage } from 'node:http';

const DEFAULT_URL = 'http://127.0.0.1:8080';
const CONNECT_TIMEOUT_MS = 5000;

interface Problem {
  readonly error: string;
  readonly detail: string;
  readonly offers?: readonly { readonly id: string; readonly name: string }[];
}

export function gatewayInEnvironment(): { url: string; token: string } {
  const token = process.env.POSTERN_AGENT_KEY?.trim();
  if (!token) throw new Error('Postern: POSTERN_AGENT_KEY is not set.');
  const url = process.env.POSTERN_URL?.trim().replace(/\/$/, '') ?? '';
  return { url: url || DEFAULT_URL, token };
}

/** Sends one event. It gives the reply that lets the agent go on, or throws the reason not to. */
export async function askGateway(
  agent: string,
  event: string | Buffer,
  query: Record<string, string> = {},
): Promise<string> {
  const { url: base, token } = gatewayInEnvironment();
  const search = new URLSearchParams({ command: 'true', ...query }).toString();
  const url = URL.parse(`${base}/_postern/hooks/${agent}?${search}`);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new Error('Postern: POSTERN_URL must be an http(s) URL.');
  }

  const { response, text } = await post(url, token, event).catch((error: unknown) => {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(`Postern: no answer from ${url.origin} (${code ?? message}).`);
  });
  if (response.statusCode === 200 && response.headers['postern-hook'] === agent) return text;
  if (!response.headers['content-type']?.startsWith('application/problem+json')) {
    throw new Error(`Postern: what answers at ${url.origin} (${response.statusCode}) is no hook.`);
  }
  const { error, detail, offers = [] } = JSON.parse(text) as Problem;
  const ids = offers.map(({ name, id }) => `\n${name}: ${id}`).join('');
  throw new Error(`Postern (${error}): ${detail}${ids}`);
}

async function post(url: URL, key: string, body: string | Buffer) {
  // `fetch`, and an `import` of these modules, would each load undici.
  const { request } = process.getBuiltinModule(url.protocol === 'http:' ? 'http' : 'https');
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const sent = request(url, { method: 'POST', headers, timeout: CONNECT_TIMEOUT_MS }, resolve);
    // Once connected, it may be waiting for a person.
    sent.on('timeout', () => sent.socket?.connecting && reject(new Error('no connection')));
    sent.on('error', reject).end(body);
  });
  let text = '';
  for await (const part of response.setEncoding('utf8')) text += part as string;
  return { response, text };
}
