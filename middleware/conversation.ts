import { randomUUID } from 'node:crypto';
import type { Request, Response } from 'express';
import { Refusal } from '../src/core/errors.js';
import type { SessionEpoch } from '../src/core/principal.js';
import type { SessionOwnership } from '../src/guard/types.js';
import { AnnouncedId } from '../src/proxy/announced-id.js';
import {
  conversationKey,
  idsInJson,
  idsInQuery,
  lastNameOf,
} from '../src/proxy/conversation-id.js';
import type { Answer, RelayHooks } from '../src/proxy/forward.js';
import type { RouteMatch } from '../src/proxy/routes.js';
import { queryOf } from '../src/proxy/tool-arguments.js';
import { readJsonBody, type BodyLimits } from './body.js';
import { principalOf } from './context.js';

export interface Conversation {
  readonly session: SessionEpoch;
  /** The body, if it had to be read. */
  readonly body: string | undefined;
  /** For one that has no id yet: makes the id in the answer the caller's before it leaves. */
  readonly claimFrom?: (answer: Answer) => RelayHooks;
}

/** Makes sure that whichever conversation the upstream finds in this request is the caller's. */
export async function enterConversation(
  req: Request,
  res: Response,
  sources: NonNullable<RouteMatch['conversations']>,
  sessions: SessionOwnership,
  limits: BodyLimits,
): Promise<Conversation> {
  const principal = principalOf(req);
  const fields = sources.filter(({ place }) => place === 'body').map(({ name }) => name);
  const body = fields.length > 0 ? await readJsonBody(req, res, limits) : undefined;

  const inPath = sources.flatMap(
    ({ place, name, params }) => (place === 'path' && params[name]) || [],
  );
  const inBody = body ? fields.flatMap((field) => idsInJson(body.value, field)) : [];
  const inQuery = sources.flatMap(({ name }) => idsInQuery(queryOf(req.url), name));
  if (new Set([...inBody, ...inQuery].map(conversationKey)).size > 1) {
    throw new Refusal('bad_request', 'The request names more than one conversation.');
  }

  let session: SessionEpoch | undefined;
  // The strictest reading of the path comes last, and is the one whose session the agent gets.
  for (const key of new Set([...inQuery, ...inBody, ...inPath.reverse()].map(conversationKey))) {
    session = await sessions.claimConversation(principal, key);
  }
  if (session && (inPath.length > 0 || inBody.length > 0)) return { session, body: body?.text };

  // The agent needs a session now, and the upstream will say only later what it is called.
  const begun = session ?? (await sessions.claimConversation(principal, `/${randomUUID()}`));
  const names = [...new Set([...fields, ...fields.map(lastNameOf)])];
  const claimFrom = (answer: Answer): RelayHooks => {
    const announced = new AnnouncedId(answer, names, limits);
    const claim = async (key: string) =>
      void (await sessions.claimConversation(principal, key, begun));
    return {
      beforeBytes(part) {
        const key = announced.find(part);
        return key === undefined ? undefined : claim(key);
      },
    };
  };
  return { session: begun, body: body?.text, claimFrom };
}
