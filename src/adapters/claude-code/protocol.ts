import { z } from 'zod';
import { jsonObject } from '../../api/schemas.js';

// The parts of `HookInput` and `SyncHookJSONOutput`, in @anthropic-ai/claude-agent-sdk, that we use.

export const hookEvent = z.enum(['PreToolUse', 'PostToolUse', 'PostToolUseFailure']);

const id = z.string().min(1).max(512);

export const hookInput = z
  .looseObject({
    hook_event_name: hookEvent,
    session_id: id,
    tool_name: id,
    tool_input: jsonObject,
    tool_use_id: id.nullish(),
    is_interrupt: z.boolean().nullish(),
  })
  .meta({ id: 'HookInput' });

export const hookOutput = z
  .object({
    continue: z.literal(false).optional(),
    stopReason: z.string().optional(),
    decision: z.literal('block').optional(),
    reason: z.string().optional(),
    hookSpecificOutput: z
      .object({
        hookEventName: z.literal('PreToolUse'),
        // Never `allow`, which would skip Claude Code's own permission rules.
        permissionDecision: z.enum(['deny', 'ask']),
        permissionDecisionReason: z.string(),
        updatedInput: jsonObject.optional(),
      })
      .optional(),
  })
  .meta({ id: 'HookOutput' });

export type HookEvent = z.output<typeof hookEvent>;
export type HookInput = z.output<typeof hookInput>;
export type HookOutput = z.output<typeof hookOutput>;

export function toolNameOf(claudeName: string): string {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(claudeName) ?? [];
  return server && tool ? `mcp/${server}/${tool}` : `host/claude-code/${claudeName}`;
}

/** An event that could not be read is taken for the one where a mistake would run a tool. */
export function refuse(event: HookEvent | undefined, reason: string): HookOutput {
  if (event === undefined || event === 'PreToolUse') {
    return {
      hookSpecificOutput: {
        hookEventName: 'PreToolUse',
        permissionDecision: 'deny',
        permissionDecisionReason: reason,
      },
    };
  }
  // The tool has run and a hook cannot hold its result back, so the turn must end here.
  return { decision: 'block', reason, continue: false, stopReason: reason };
}
