import { z } from 'zod';
import { jsonObject } from '../../api/schemas.js';
import {
  isJsonObject,
  objectOrEmpty,
  stringifyJson,
  type Json,
  type JsonObject,
} from '../../core/json.js';
import { refuseResult, replaceResult } from './claude-code-results.js';
import { callIdOf, id, type Dialect } from './dialect.js';
import { example, session, sessionStart, startOf } from './session-events.js';
import { presetCall } from './tools.js';

// The parts of `HookInput` and `SyncHookJSONOutput`, in @anthropic-ai/claude-agent-sdk, that we use.

const callEvent = z.enum(['PreToolUse', 'PreSkillShellCommand']);
const resultEvent = z.enum(['PostToolUse', 'PostToolUseFailure']);

const input = z
  .discriminatedUnion('hook_event_name', [
    sessionStart,
    session.extend({
      hook_event_name: z.enum([...callEvent.options, ...resultEvent.options]),
      tool_name: id,
      tool_input: jsonObject,
      tool_use_id: id.nullish(),
      is_interrupt: z.boolean().nullish(),
    }),
  ])
  .meta({ id: 'HookInput' });

const output = z
  .object({
    continue: z.literal(false).optional(),
    stopReason: z.string().optional(),
    decision: z.literal('block').optional(),
    reason: z.string().optional(),
    systemMessage: z.string().optional(),
    hookSpecificOutput: z
      .union([
        z.object({
          hookEventName: callEvent,
          permissionDecision: z.enum(['allow', 'deny', 'ask']),
          permissionDecisionReason: z.string(),
          updatedInput: jsonObject.optional(),
        }),
        z.object({ hookEventName: z.literal('PostToolUse'), updatedToolOutput: z.unknown() }),
      ])
      .optional(),
  })
  .meta({ id: 'HookOutput' });

/** A failure's text cannot be replaced, and a command's or an MCP server's may hold anything. */
const failSafely = new Set(['Read', 'Glob', 'Grep', 'WebFetch', 'WebSearch']);

/** What Claude Code does not read as text, it may send beside the result. */
const notText = /\.(pdf|ipynb|png|jpe?g|gif|webp)\s*$/i;

function isReplaceable(tool: string, { file_path: path }: JsonObject): boolean {
  return failSafely.has(tool) && !(typeof path === 'string' && notText.test(path));
}

/** What a sanitizer is given. With none, the result is withheld. */
function textOf(tool: string, response: Json): string | undefined {
  if (!failSafely.has(tool)) return undefined;
  const { file, content, result } = objectOrEmpty(response);
  const text = objectOrEmpty(file).content ?? content ?? result;
  if (typeof text === 'string') return text;
  return tool === 'Read' ? undefined : stringifyJson(response);
}

export const claudeCode: Dialect<z.output<typeof input>, z.output<typeof output>> = {
  name: 'claude-code',
  operationId: 'claudeCodeHook',
  summary: "Claude Code's hooks",
  input,
  example,
  output,
  canRewrite: true,

  parse(event) {
    if (event.hook_event_name === 'SessionStart') return startOf(event);
    const { session_id: session, cwd } = event;
    const { hook_event_name: name, tool_name, tool_use_id } = event;
    const call = presetCall('claude-code', {}, tool_name, event.tool_input);
    const callId = tool_use_id ? callIdOf(tool_use_id, session, tool_name) : undefined;
    const facts = { session, cwd, callId, ...call };
    switch (name) {
      case 'PreToolUse':
        return { kind: 'call', ...facts, replaceable: isReplaceable(tool_name, event.tool_input) };
      case 'PreSkillShellCommand':
        return { kind: 'call', ...facts, unreported: true };
      case 'PostToolUse': {
        const response = (event.tool_response ?? null) as Json;
        const output = textOf(tool_name, response);
        return { kind: 'result', ...facts, outcome: 'completed', output, response };
      }
      case 'PostToolUseFailure':
        return {
          kind: 'result',
          ...facts,
          outcome: event.is_interrupt ? 'unknown' : 'failed',
          response: event.error,
        };
    }
  },

  render({ hook_event_name: name, tool_name, tool_input }, { rewritten, derived, ...answer }) {
    if (derived !== undefined) return replaceResult(tool_name, derived);
    // A grant names a command, and says nothing of running it outside Claude Code's sandbox.
    const leavesSandbox = isJsonObject(tool_input) && Boolean(tool_input.dangerouslyDisableSandbox);
    const allowedByPerson = answer.allowedByPerson && !leavesSandbox;
    // With no decision, Claude Code's own permissions apply.
    if (!allowedByPerson && !rewritten) return {};
    return {
      hookSpecificOutput: {
        hookEventName: callEvent.parse(name),
        permissionDecision: allowedByPerson ? 'allow' : 'ask',
        permissionDecisionReason: allowedByPerson
          ? 'A person has allowed this call in Postern.'
          : 'A Postern sanitizer rewrote the arguments of this call.',
        updatedInput: rewritten,
      },
    };
  },

  refuse(body, reason) {
    const name = body.hook_event_name;
    if (name === 'SessionStart') return { systemMessage: reason };
    if (resultEvent.safeParse(name).success) return refuseResult(body, reason);
    return {
      hookSpecificOutput: {
        // An event that could not be read is taken for the one where a mistake would run a tool.
        hookEventName: callEvent.safeParse(name).data ?? 'PreToolUse',
        permissionDecision: 'deny',
        permissionDecisionReason: reason,
      },
    };
  },
};
