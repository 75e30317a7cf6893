import type { Request, Response } from 'express';
import { jsonPieces } from '../core/json-writer.js';
import { turnOf } from '../core/pacing.js';
import type { CardFeed } from '../guard/approvals/card-feed.js';
import { HttpCaller } from '../http/caller.js';
import { principalOf } from '../http/context.js';
import { meterFor, roomFor } from '../http/memory.js';
import { midMessage } from '../http/stream-endings.js';
import { callerOf, writeInTurns } from '../http/pacing.js';
import { eventPieces } from '../proxy/messages.js';
import { showCard } from './views.js';

/** Short enough for the proxies in between, which end a connection that is silent for a minute. */
const HEARTBEAT_MS = 15_000;

export async function streamCards(feed: CardFeed, req: Request, res: Response): Promise<void> {
  const caller = new HttpCaller(req, res);
  const send = (text: string) => caller.gone || midMessage.has(res) || res.write(text);
  const meter = meterFor(res);
  let heartbeat: NodeJS.Timeout | undefined;
  const news = feed.follow(principalOf(req), caller.signal, roomFor(res, meter));

  try {
    for await (const { cards, isCaughtUp } of news) {
      if (caller.gone) return;
      if (heartbeat === undefined) {
        res.setHeader('Content-Type', 'text/event-stream').setHeader('X-Accel-Buffering', 'no');
        if (req.method === 'HEAD') return void res.end();
        heartbeat = setInterval(send, HEARTBEAT_MS, ':\n\n');
      }
      for (const card of cards) {
        await writeInTurns(res, eventPieces(jsonPieces(showCard(card)), undefined, 'card'));
      }
      meter(0);
      if (isCaughtUp) send('event: ready\ndata: {}\n\n');
      // A quick reader and a store that answers at once would let nobody else in between pages.
      await turnOf(callerOf(req));
    }
  } finally {
    clearInterval(heartbeat);
  }
}
