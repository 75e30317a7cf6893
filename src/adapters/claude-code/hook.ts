import { HttpCaller } from '../../../middleware/caller.js';
import { contextOf } from '../../../middleware/context.js';
import { operation } from '../../api/operation.js';
import { digest } from '../../core/digest.js';
import { Refusal } from '../../core/errors.js';
import type { Principal } from '../../core/principal.js';
import type { Caller, Guard } from '../../guard/types.js';
import { hookInput, hookOutput, toolNameOf, type HookInput, type HookOutput } from './protocol.js';
import { rememberEvent } from './refusals.js';

export const claudeCodeHook = operation({
  id: 'claudeCodeHook',
  route: 'POST /hooks/claude-code',
  summary: "Claude Code's HTTP hook",
  description:
    "Every refusal, the fence's too, is a 200 with a deny: on any other status the tool would run.",
  access: 'agent token too',
  body: hookInput,
  reply: hookOutput,
  refusals: 'none',
  async handle(request, req, res) {
    const input = await request.body().finally(() => rememberEvent(req, request.rawBody));
    const { principal, service } = request;
    contextOf(req).tool = toolNameOf(input.tool_name);
    return input.hook_event_name === 'PreToolUse'
      ? beforeTool(service.guard, principal, input, new HttpCaller(req, res, true))
      : afterTool(service.guard, principal, input);
  },
});

const sessionOf = ({ session_id }: HookInput) => ({ name: `claude-code:${session_id}` });

/** Some model providers count their ids from zero, so one alone does not tell calls apart. */
function callIdOf({ tool_use_id, session_id, tool_name }: HookInput): string | undefined {
  if (!tool_use_id) return undefined;
  return `${tool_use_id}.${digest(JSON.stringify([session_id, tool_name])).slice(0, 8)}`;
}

async function beforeTool(
  guard: Guard,
  principal: Principal,
  input: HookInput,
  caller: Caller,
): Promise<HookOutput> {
  const release = await guard.before({
    principal,
    session: sessionOf(input),
    actor: 'agent',
    tool: toolNameOf(input.tool_name),
    arguments: input.tool_input,
    // The same command in another folder is another call.
    via: `claude-code ${JSON.stringify(input.cwd)}`,
    canHoldResult: false,
    resultComesLater: true,
    callId: callIdOf(input),
    caller,
  });
  if (release.arguments === input.tool_input) return {};
  return {
    hookSpecificOutput: {
      hookEventName: 'PreToolUse',
      permissionDecision: 'ask',
      permissionDecisionReason: 'A Postern sanitizer rewrote the arguments of this call.',
      updatedInput: release.arguments,
    },
  };
}

async function afterTool(
  guard: Guard,
  principal: Principal,
  input: HookInput,
): Promise<HookOutput> {
  const callId = callIdOf(input);
  if (callId === undefined) throw new Refusal('bad_request', 'tool_use_id is required.');
  const release = await guard.resume(principal, sessionOf(input), callId);
  const failure = input.is_interrupt ? 'unknown' : 'failed';
  await guard.after(release, {
    outcome: input.hook_event_name === 'PostToolUse' ? 'completed' : failure,
  });
  return {};
}
