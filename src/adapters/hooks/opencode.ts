import { z } from 'zod';
import { anyJson, jsonObject } from '../../api/schemas.js';
import { callIdOf, folder, id, type Dialect } from './dialect.js';
import { pathsInPatch, planning, presetCall, type ToolTable } from './tools.js';

// What `config/opencode/postern.js` sends.

const session = z.object({ sessionID: id, directory: folder });

const input = z
  .discriminatedUnion('event', [
    session.extend({ event: z.literal('fork') }),
    session.extend({
      event: z.enum(['before', 'after']),
      tool: id,
      callID: id,
      args: jsonObject,
      result: anyJson.optional(),
    }),
  ])
  .meta({ id: 'OpencodeHookInput' });

const output = z.object({ allowedByPerson: z.boolean() }).meta({ id: 'OpencodeHookOutput' });

const tools: ToolTable = {
  bash: ['shell_run', { workdir: 'workdir' }],
  read: ['read_file', { path: 'filePath' }],
  lsp: ['read_file', { path: 'filePath' }],
  list: ['list_dir', { path: 'path' }],
  glob: ['glob', { path: 'path' }],
  grep: ['grep', { path: 'path', glob: 'include' }],
  write: ['write_file', { path: 'filePath' }],
  edit: ['edit_file', { path: 'filePath' }],
  apply_patch: ['edit_file', { paths: pathsInPatch('patchText') }],
  webfetch: ['web_fetch', { url: 'url' }],
  websearch: ['web_search'],
  ...planning('todowrite', 'todoread', 'question', 'skill', 'task', 'plan_exit', 'invalid'),
};

export const opencode: Dialect<z.output<typeof input>, z.output<typeof output>> = {
  name: 'opencode',
  operationId: 'opencodeHook',
  summary: "opencode's plugin",
  input,
  example: {
    event: 'before',
    sessionID: 'example',
    callID: '1',
    tool: 'bash',
    args: { command: 'ls' },
  },
  output,

  parse(event) {
    const { sessionID: session, directory: cwd } = event;
    if (event.event === 'fork') return { kind: 'start', session, cwd, forked: true };
    const call = presetCall('opencode', tools, event.tool, event.args);
    const facts = { session, cwd, callId: callIdOf(event.callID, session, event.tool), ...call };
    return event.event === 'before'
      ? { kind: 'call', ...facts }
      : { kind: 'result', ...facts, outcome: 'completed', response: event.result };
  },

  render: (_event, { allowedByPerson = false }) => ({ allowedByPerson }),
};
