import type { Agent } from './places.js';

/** Codex and Gemini CLI run the tool even on exit code 2, if the hook has said nothing. */
const REASON = 'Postern blocked this.';

const inPowerShell = (path: string) => `'${path.replace(/['\u2018-\u201b]/g, '$&$&')}'`;

/** A hook's command line on Windows, where every agent prefers PowerShell. */
export function windowsCommand(agent: Agent, paths: readonly string[]): string {
  // PowerShell turns every failure into exit code 1, on which an agent runs the tool.
  const orBlock = `if ($LASTEXITCODE -ne 0) { [Console]::Error.WriteLine('${REASON}'); exit 2 }`;
  const powerShell = `${paths.map(inPowerShell).join(' ')} hook ${agent}; ${orBlock}`;
  if (agent !== 'codex') return `& ${powerShell}`;

  // Codex falls back on cmd, so one line serves both. To PowerShell, its second half is a comment.
  // To cmd, the first names a program that cannot exist, and calls with `.` since `&` would end it.
  const ifPassed = '(if errorlevel 0 if not errorlevel 1 exit 0)';
  const cmd = `"${paths.join('" "')}" hook ${agent} & ${ifPassed} & echo ${REASON} 1>&2 & exit 2`;
  return `[void]$?; . ${powerShell} # 2>nul & ${cmd}`;
}
