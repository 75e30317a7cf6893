import type { Case } from '../case.js';
import { gapForPerson, openGap, type OpenGap } from '../gaps.js';
import { commandsAtStake } from '../needs.js';
import { blame, listed, shown } from '../wording.js';

export function risk(judged: Case, isGranted: boolean): OpenGap[] {
  if (isGranted) return [];
  const { call, entry, script, risk, hosts } = judged;
  const gaps: OpenGap[] = [];
  if (hosts.length > 0) {
    const where = listed(hosts, (host) => (host ? shown(host) : 'an address that is not plain'));
    const reason = `${shown(call.tool)} can carry what the session has read to ${where}.`;
    gaps.push(gapForPerson('risk', entry.origin, reason));
  }
  if (judged.mayShowCredentials) {
    const reason = `${shown(call.tool)} is given a path that can lead to credentials.`;
    gaps.push(gapForPerson('risk', entry.origin, reason));
  }
  if (risk === undefined || risk === 'safe') return gaps;

  const commands = script ? commandsAtStake(script) : [];
  const cause = commands.length > 0 ? `: ${blame(commands)}` : '';
  const tool = shown(call.tool);
  const does = judged.read ? 'reads from a server, to judge by its name' : 'can make changes';
  return [
    risk === 'dangerous'
      ? openGap('risk', entry.origin, `The policy marks this use of ${tool} as dangerous${cause}.`)
      : gapForPerson('risk', entry.origin, `${tool} ${does}${cause}.`),
    ...gaps,
  ];
}
