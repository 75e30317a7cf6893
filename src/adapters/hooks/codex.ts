import { z } from 'zod';
import { jsonObject } from '../../api/schemas.js';
import { id, sharedCallIdOf, type Dialect } from './dialect.js';
import { example, session, sessionStart, startOf } from './session-events.js';
import { pathsInPatch, planning, presetCall, type ToolTable } from './tools.js';

// After the JSON Schemas in Codex's `codex-rs/hooks/schema`.

const input = z
  .discriminatedUnion('hook_event_name', [
    sessionStart,
    session.extend({
      hook_event_name: z.enum(['PreToolUse', 'PermissionRequest', 'PostToolUse']),
      tool_name: id,
      tool_input: jsonObject,
    }),
  ])
  .meta({ id: 'CodexHookInput' });

const output = z
  .object({
    hookSpecificOutput: z
      .object({
        hookEventName: z.literal('PermissionRequest'),
        decision: z.object({ behavior: z.literal('allow') }),
      })
      .optional(),
  })
  .meta({ id: 'CodexHookOutput' });

/** Codex joins a namespace to a tool's name with nothing between them. */
const within = (namespace: string, ...names: string[]) => names.map((name) => namespace + name);

const subagents = ['spawn_agent', 'send_input', 'wait_agent', 'resume_agent', 'close_agent'];

const tools: ToolTable = {
  // Its `workdir` comes as the event's `cwd`.
  Bash: ['shell_run'],
  apply_patch: ['edit_file', { paths: pathsInPatch('command') }],
  view_image: ['read_file', { path: 'path' }],
  ...planning('update_plan', 'request_user_input', 'tool_search', 'list_agent_models'),
  ...planning('request_user_input_async', 'get_context_remaining', 'new_context', 'get_goal'),
  ...planning('wait_for_environment'),
  ...planning(...subagents, ...within('multi_agent_v1', ...subagents)),
  ...planning(...within('collaboration', 'spawn_agent', 'wait_agent', 'list_agents')),
  ...planning(...within('collaboration', 'send_message', 'followup_task', 'interrupt_agent')),
  ...planning(...within('clock', 'sleep', 'curr_time'), ...within('skills', 'list', 'read')),
  ...planning(...within('memories', 'list', 'read', 'search')),
};

export const codex: Dialect<z.output<typeof input>, z.output<typeof output>> = {
  name: 'codex',
  operationId: 'codexHook',
  summary: "Codex's hooks",
  input,
  example,
  output,
  sharesCallIds: true,

  parse(event) {
    if (event.hook_event_name === 'SessionStart') return startOf(event);
    const { session_id: session, cwd } = event;
    const { tool_name, tool_input } = event;
    const call = presetCall('codex', tools, tool_name, tool_input);
    // A `PermissionRequest` has no id, and adds a `description` to a command.
    const what = tool_name === 'Bash' ? (tool_input.command ?? null) : tool_input;
    const facts = { session, cwd, callId: sharedCallIdOf(session, cwd ?? null, tool_name, what) };
    switch (event.hook_event_name) {
      case 'PreToolUse':
        return { kind: 'call', ...facts, ...call };
      case 'PermissionRequest':
        return { kind: 'prompt', ...facts };
      case 'PostToolUse':
        return {
          kind: 'result',
          ...facts,
          tool: call.tool,
          outcome: 'completed',
          response: event.tool_response,
        };
    }
  },

  render: ({ hook_event_name: hookEventName }, { allowedByPerson }) =>
    hookEventName === 'PermissionRequest' && allowedByPerson
      ? { hookSpecificOutput: { hookEventName, decision: { behavior: 'allow' } } }
      : {},
};
