import type { ServerResponse } from 'node:http';

/** Nothing more can be sent: its caller has gone, or it has been answered. */
export function isOver(res: ServerResponse): boolean {
  return res.destroyed || res.writableEnded;
}
