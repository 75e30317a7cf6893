import type { Purpose } from '../../shell/types.js';
import type { Case } from '../case.js';
import { gapForPerson, openGap, type OpenGap } from '../gaps.js';
import { blame, shown } from '../wording.js';

/** Of what a surface asks about, a grant answers only for remote reads and the project's containers. */
export function envelope({ call, entry, script, surface }: Case, isGranted: boolean): OpenGap[] {
  if (!surface || call.actor === 'human') return [];

  const causeOf = (purpose: Purpose) => {
    if (entry.purposes.includes(purpose)) return `that is the purpose of ${shown(call.tool)}`;
    const commands = script?.commands.filter(({ purposes }) => purposes.includes(purpose));
    return commands?.length ? blame(commands) : undefined;
  };

  const gaps: OpenGap[] = [];
  const add = (purposes: readonly Purpose[], make: typeof gapForPerson, rule: string) => {
    for (const purpose of purposes) {
      const cause = causeOf(purpose);
      if (cause === undefined) continue;
      const reason = `On the ${surface.name} surface an agent ${rule} ${purpose}: ${cause}.`;
      gaps.push(make('envelope', surface.origin ?? entry.origin, reason));
    }
  };
  add(surface.denies, openGap, 'may not');
  const isGrantable = (purpose: Purpose) =>
    (purpose === 'egress' || purpose === 'operate') &&
    !entry.purposes.includes(purpose) &&
    script?.commands.every(
      ({ purposes, only }) =>
        (only !== undefined && only !== 'transfers') || !purposes.includes(purpose),
    );
  const asks = surface.asks.filter((purpose) => !(isGranted && isGrantable(purpose)));
  add(asks, gapForPerson, 'needs approval to');
  return gaps;
}
