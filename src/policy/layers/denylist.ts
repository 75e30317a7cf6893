import type { ShellCommand } from '../../shell/types.js';
import type { Case } from '../case.js';
import { openGap, type OpenGap } from '../gaps.js';
import { fileFinder } from '../path-arguments.js';
import type { DenyRule } from '../policy.js';
import { denyMatcher } from '../selector.js';
import { blame, listed, shown } from '../wording.js';

export function denylist({ policy, call, entry, script, folders }: Case): OpenGap[] {
  const rules = policy.denyRules.possiblyNamed(call.tool);
  let names: ReturnType<typeof fileFinder> | undefined;
  /** The commands that break a rule, or whether the call as a whole does. */
  function breaches({ command, files }: DenyRule): ShellCommand[] | boolean {
    if (command) return script?.commands.filter(command) ?? false;
    if (!files) return true;
    if (!script) return (names ??= fileFinder(call.arguments, folders, rules))(files.includes);
    return files.namedBy?.(script.commands, [script.written].flat().join(' ')) ?? false;
  }

  const gaps: OpenGap[] = [];
  const matches = denyMatcher(call.arguments);
  for (const rule of rules) {
    const causes = matches(rule.selector) && breaches(rule);
    if (causes === false || (causes !== true && causes.length === 0)) continue;
    const what = causes === true ? 'this call' : listed(causes, ({ text }) => `\`${shown(text)}\``);
    const why = rule.reason === undefined ? '.' : `: ${rule.reason}`;
    gaps.push(openGap('denylist', rule.origin, `A deny rule forbids ${what}${why}`));
  }

  if (script?.class === 'destructive') {
    const causes = script.commands.filter((command) => command.class === 'destructive');
    const reason = `Destructive commands never run: ${blame(causes)}.`;
    gaps.push(openGap('denylist', entry.origin, reason));
  }
  return gaps;
}
