import type { Card } from '../../client/index.js';
import type { Tone } from '../parts/notice.js';

export const cardStates: Record<Card['state'], { name: string; tone: Tone; meaning: string }> = {
  pending: { name: 'Waiting', tone: 'warn', meaning: 'The call waits for a decision.' },
  allowed: {
    name: 'Allowed, not yet run',
    tone: 'good',
    meaning: 'It runs once, when the agent repeats the call in time.',
  },
  run: { name: 'Allowed and run', tone: 'good', meaning: 'The call was released, once.' },
  unused: {
    name: 'Allowed, never run',
    tone: 'plain',
    meaning: 'The agent did not come back for it, and it can no longer run.',
  },
  declined: {
    name: 'Declined',
    tone: 'bad',
    meaning: 'The call did not run. The agent is told to ask how to go on.',
  },
  expired: {
    name: 'Expired',
    tone: 'plain',
    meaning: 'Nobody decided in time, and the call did not run.',
  },
  superseded: {
    name: 'Superseded',
    tone: 'plain',
    meaning: "This card no longer applies. The session's timeline says why.",
  },
};

/** A summary starts with its tool, which the console shows apart. */
export function gist({ tool, summary }: Pick<Card, 'tool' | 'summary'>): string {
  return summary.startsWith(`${tool}: `) ? summary.slice(tool.length + 2) : summary;
}
