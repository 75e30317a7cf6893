import { z } from 'zod';
import { jsonObject } from '../../api/schemas.js';
import type { JsonObject } from '../../core/json.js';
import { folder, id, sharedCallIdOf, type Dialect } from './dialect.js';
import { planning, presetCall, type ToolTable } from './tools.js';

// After `docs/hooks/reference.md` and `docs/reference/tools.md` in @google/gemini-cli.

const input = z
  .looseObject({
    hook_event_name: z.enum(['BeforeTool', 'AfterTool']),
    session_id: id,
    cwd: folder,
    tool_name: id,
    tool_input: jsonObject,
    tool_response: z.looseObject({ error: z.unknown().optional() }).nullish(),
    mcp_context: z.looseObject({ server_name: id, tool_name: id }).nullish(),
  })
  .meta({ id: 'GeminiHookInput' });

/** It fetches each word of the prompt that holds `://`. */
function urlsInPrompt({ prompt, url }: JsonObject): string[] {
  const words = typeof prompt === 'string' ? prompt.split(/\s+/) : [];
  return words.filter((word) => word.includes('://')).concat(typeof url === 'string' ? url : []);
}

const tools: ToolTable = {
  run_shell_command: ['shell_run', { workdir: 'dir_path' }],
  read_file: ['read_file', { path: 'file_path' }],
  read_many_files: ['search', { path: 'include' }],
  list_directory: ['list_dir', { path: 'dir_path' }],
  glob: ['glob', { path: 'dir_path' }],
  grep_search: ['grep', { path: 'dir_path', glob: 'include_pattern' }],
  write_file: ['write_file', { path: 'file_path' }],
  replace: ['edit_file', { path: 'file_path' }],
  web_fetch: ['web_fetch', { url: urlsInPrompt }],
  google_web_search: ['web_search'],
  ...planning('write_todos', 'update_topic', 'ask_user', 'activate_skill', 'get_internal_docs'),
  ...planning('enter_plan_mode', 'exit_plan_mode', 'complete_task'),
  ...planning('tracker_create_task', 'tracker_update_task', 'tracker_get_task'),
  ...planning('tracker_list_tasks', 'tracker_add_dependency', 'tracker_visualize'),
  ...planning('list_background_processes', 'read_background_output'),
};

export const gemini: Dialect<z.output<typeof input>> = {
  name: 'gemini',
  operationId: 'geminiHook',
  summary: "Gemini CLI's hooks",
  input,
  example: {
    hook_event_name: 'BeforeTool',
    session_id: 'example',
    tool_name: 'run_shell_command',
    tool_input: { command: 'ls' },
  },
  output: z.object({}),
  sharesCallIds: true,

  parse({ session_id: session, cwd, tool_name, tool_input, mcp_context: mcp, ...event }) {
    const call = mcp
      ? { tool: `mcp/${mcp.server_name}/${mcp.tool_name}`, arguments: tool_input }
      : presetCall('gemini', tools, tool_name, tool_input);
    const facts = { session, cwd, callId: sharedCallIdOf(session, tool_name, tool_input), ...call };
    if (event.hook_event_name === 'BeforeTool') return { kind: 'call', ...facts };
    const outcome = event.tool_response?.error ? 'failed' : 'completed';
    return { kind: 'result', ...facts, outcome, response: event.tool_response?.llmContent };
  },

  render: () => ({}),
};
