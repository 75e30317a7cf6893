import type { Dispatcher } from 'undici';
import { Refusal } from '../../core/errors.js';
import { isJsonObject, stringifyJson, type Json, type JsonObject } from '../../core/json.js';
import { redactEmail, redactSecrets } from '../../policy/redact.js';
import type { Binding, Consult, Externals } from '../../policy/types.js';
import { evaluate, type Authzen } from './authzen.js';
import { readReply, withDeadline } from './bounds.js';
import { runCommand } from './command.js';
import { postJson } from './http.js';
import { decodeReply } from './messages.js';
import { NoAnswer, whyUnanswered } from './no-answer.js';

export interface ConsultOptions {
  readonly externals: Externals;
  readonly dispatcher: Dispatcher;
  readonly authzen?: Authzen | undefined;
}

type BoundConsult = Exclude<Consult, { kind: 'external' }>;
type Builtin = Extract<Binding, { builtin: string }>['builtin'];

const WIRE_VERSION = 1;
const RETRY_AFTER_SECS = 5;

const serviceKinds = {
  authority: 'authority',
  sanitizer: 'sanitizer',
  annotation: 'annotator',
  audience: 'audience provider',
};

/** The reply's `answer`. Anything else is an outage, told without a byte of question or reply. */
export async function consult(question: Consult, options: ConsultOptions): Promise<Json> {
  try {
    return await withDeadline(options.externals.timeoutMs, (signal) =>
      ask(question, options, signal),
    );
  } catch (error) {
    const service =
      question.kind === 'external'
        ? 'The outside policy service'
        : `The ${serviceKinds[question.kind]} "${question.name}"`;
    throw new Refusal('guard_unavailable', `${service} gave no answer.`, {
      reason: `${service} gave no answer: ${whyUnanswered(error)}`,
      retryAfterSecs: RETRY_AFTER_SECS,
    });
  }
}

async function ask(
  question: Consult,
  { externals, dispatcher, authzen }: ConsultOptions,
  signal: AbortSignal,
): Promise<JsonObject> {
  const maxBytes = externals.maxBodyBytes;
  if (question.kind === 'external') {
    if (!authzen) throw new NoAnswer('no authzen_url is set');
    return evaluate(question.call, authzen, { maxBytes, dispatcher, signal });
  }

  const { kind, name, declaration, artifact } = question;
  const binding = externals.bindings[kind].get(name);
  if (!binding) throw new NoAnswer('it has no binding under [externals]');
  if ('builtin' in binding) return builtinAnswer(binding.builtin, question);

  const body = stringifyJson({ version: WIRE_VERSION, kind, name, declaration, artifact });
  if ('command' in binding) {
    return answerIn(await runCommand({ ...binding, stdin: body, maxBytes, signal }));
  }
  const response = await postJson({ ...binding, body, dispatcher, signal });
  return answerIn(await readReply(response.body, maxBytes));
}

function builtinAnswer(builtin: Builtin, { kind, artifact: { body } }: BoundConsult): JsonObject {
  if (kind === 'authority' && builtin === 'approve') return { ruling: 'approve' };
  if (kind === 'sanitizer' && typeof body === 'string') {
    if (builtin === 'redact-email') return { body: redactEmail(body) };
    if (builtin === 'redact-secrets') return { body: redactSecrets(body) };
  }
  throw new NoAnswer(`the builtin "${builtin}" cannot answer this`);
}

function answerIn(reply: Buffer): JsonObject {
  const { version, answer, ...others } = decodeReply(reply);
  if (version === WIRE_VERSION && isJsonObject(answer) && Object.keys(others).length === 0) {
    return answer;
  }
  throw new NoAnswer(`its reply is not {"version": ${WIRE_VERSION}, "answer": {…}}`);
}
