import type { Dispatcher } from 'undici';
import { NoAnswer } from './no-answer.js';

export interface Post {
  readonly url: string | URL;
  /** Sent as a bearer. */
  readonly token?: string | undefined;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: string;
  readonly dispatcher: Dispatcher;
  readonly signal: AbortSignal;
}

/** Gives a 2xx response, whose body the caller must use up. A redirect is a failure. */
export async function postJson(post: Post): Promise<Dispatcher.ResponseData> {
  const url = new URL(post.url);
  const response = await post.dispatcher.request({
    origin: url.origin,
    path: url.pathname + url.search,
    method: 'POST',
    headers: {
      accept: 'application/json',
      'content-type': 'application/json',
      authorization: post.token && `Bearer ${post.token}`,
      ...post.headers,
    },
    body: post.body,
    signal: post.signal,
  });
  if (response.statusCode >= 200 && response.statusCode < 300) return response;
  await response.body.dump();
  throw new NoAnswer(`it answered with status ${response.statusCode}`);
}
