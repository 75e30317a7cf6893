import type { Case } from '../case.js';
import { type Finding, finding, personFinding } from '../finding.js';
import type { Purpose } from '../shell/types.js';
import { blame, shown } from '../wording.js';

export function envelope({ call, entry, script, surface }: Case): Finding[] {
  if (!surface || call.actor === 'human') return [];

  const causeOf = (purpose: Purpose) => {
    if (entry.purposes.includes(purpose)) return `that is the purpose of ${shown(call.tool)}`;
    const commands = script?.commands.filter(({ purposes }) => purposes.includes(purpose));
    return commands?.length ? blame(commands) : undefined;
  };

  const findings: Finding[] = [];
  const add = (purposes: readonly Purpose[], make: typeof personFinding, rule: string) => {
    for (const purpose of purposes) {
      const cause = causeOf(purpose);
      if (cause === undefined) continue;
      const reason = `On the ${surface.name} surface an agent ${rule} ${purpose}: ${cause}.`;
      findings.push(make('envelope', surface.origin ?? entry.origin, reason));
    }
  };
  add(surface.denies, finding, 'may not');
  add(surface.asks, personFinding, 'needs approval to');
  return findings;
}
