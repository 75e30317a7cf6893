import type { Settings } from '../config/settings.js';
import { ConfigError } from '../core/errors.js';

/** What the listener, the store and the outgoing pools were made with. */
const fixedAtStart: Readonly<Record<string, (settings: Settings) => unknown>> = {
  listen: ({ listen }) => listen,
  store: ({ store }) => store,
  retention_days: ({ retention_days }) => retention_days,
  ca: ({ ca }) => ca,
  tls: ({ tls }) => tls === undefined,
  'limits.header_bytes': ({ limits }) => limits.header_bytes,
  'limits.header_timeout_ms': ({ limits }) => limits.header_timeout_ms,
  'limits.stall_timeout_ms': ({ limits }) => limits.stall_timeout_ms,
};

/** A reload is applied whole or not at all, so that what runs is always what some file said. */
export function requireReloadable(running: Settings, next: Settings): void {
  const changed = Object.entries(fixedAtStart)
    .filter(([, read]) => read(running) !== read(next))
    .map(([key]) => key);
  if (changed.length > 0) {
    throw new ConfigError(
      `${changed.join(', ')}: This cannot change while the gateway runs. Restart it, or undo the change.`,
    );
  }
}
