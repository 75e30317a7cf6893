import { z } from 'zod';
import { folder, id, type HookEvent } from './dialect.js';

// Codex took the form of its events from Claude Code.

export const session = z.looseObject({ session_id: id, cwd: folder });

export const sessionStart = session.extend({
  hook_event_name: z.literal('SessionStart'),
  source: z.string().nullish(),
});

export function startOf({ session_id, cwd, source }: z.output<typeof sessionStart>): HookEvent {
  return { kind: 'start', session: session_id, cwd, forked: source === 'fork' };
}

export const example = {
  hook_event_name: 'PreToolUse',
  session_id: 'example',
  tool_name: 'Bash',
  tool_input: { command: 'ls' },
};
