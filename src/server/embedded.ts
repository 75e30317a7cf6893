import type { RequestHandler } from 'express';
import { cors as corsStage } from '../../middleware/cors.js';
import { fence as fenceStage } from '../../middleware/fence.js';
import { resolveSettings } from '../config/load.js';
import { createDispatcher } from '../config/outbound.js';
import type { SettingsInput } from '../config/settings.js';
import { createIdentity } from '../identity/index.js';
import { createKeyRing } from '../identity/key-ring.js';

// The gateway's own stages, for somebody else's Express app. Their options are tables of the
// settings, and are checked as those are.

/** Admits verified callers only; `principalOf(req)` then says who. Takes `[identity]`, and `ca`. */
export function fence({
  ca,
  ...identity
}: SettingsInput['identity'] & Pick<SettingsInput, 'ca'>): RequestHandler {
  const settings = resolveSettings({ identity, ca });
  return fenceStage({
    identity: createIdentity({
      settings: settings.identity,
      keyRing: createKeyRing(),
      dispatcher: createDispatcher(settings),
    }),
  });
}

/** Goes before the fence, so that preflights and refusals are answered too. Takes `[cors]`. */
export function cors(options: SettingsInput['cors']): RequestHandler {
  return corsStage(resolveSettings({ cors: options }).cors);
}
