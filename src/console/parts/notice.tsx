import type { ComponentChildren } from 'preact';
import { PosternError } from '../../client/index.js';
import { messageOf } from '../../core/errors.js';
import { Text } from './text.js';

export type Tone = 'plain' | 'good' | 'warn' | 'bad';

export function explain(error: unknown): string {
  if (!(error instanceof PosternError) || !error.tryLater) return messageOf(error);
  // A proxy's own error page says no more than silence does.
  const fromGateway = error.problem.requestId !== undefined;
  return fromGateway ? error.message : 'The gateway cannot be reached. Try again in a moment.';
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Fills a pane that has nothing else to show. */
export function Blank({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="blank">
      <svg viewBox="0 0 48 48" width="48" height="48" aria-hidden="true">
        <path d="M6 41h36M14 41V19a10 10 0 0 1 20 0v22M28.5 27v2" />
      </svg>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Failure(props: { title: string; error: unknown; retry: () => void }) {
  return (
    <Blank title={props.title}>
      <p role="alert">
        <Text>{explain(props.error)}</Text>
      </p>
      <button onClick={props.retry}>Try again</button>
    </Blank>
  );
}

/** Why an action failed, beside its button. */
export function Fault({ error }: { error: unknown }) {
  return (
    <p role="alert" class="fault">
      {error !== undefined && <Text>{explain(error)}</Text>}
    </p>
  );
}

export function Loading() {
  return <p class="loading">Loading…</p>;
}
