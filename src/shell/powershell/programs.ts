import { familyOfTool } from '../own-code.js';
import { withSlashes } from '../places.js';
import { egress, type Invocation, type Program, type Table } from '../program.js';
import { inlineCode, mutating, readOnly, unproven } from '../rating.js';
import { literal } from '../word.js';

/** What follows this flag, if only harmless ones come before it. */
function after({ args }: Invocation, flag: RegExp) {
  const at = args.findIndex(({ text }) => flag.test(text));
  const before = args.slice(0, at).map(({ text }) => ` ${text}`);
  const harmless = /^(?: -(?:NoProfile|NoLogo|NonInteractive|ExecutionPolicy \w+))*$/i;
  return at >= 0 && harmless.test(before.join('')) ? args.slice(at + 1) : [];
}

const commandFlag = /^-c(?:ommand)?$/i;
/** With other quoting, there is no telling what arrives from PowerShell. */
const plainlyQuoted = /^[^'"\\]*(?:"[^"]*"|'[^']*'(?:"'"'(?!-)[^']*')*)?(?: \d>&1)?$/;

function runCommand({ args, text, state, runPowerShell }: Invocation): void {
  const words = args.map((word) => word.text);
  const at = words.findIndex((word) => commandFlag.test(word));
  if (at < 0) return;
  const script = words.slice(at + 1).join(' ');
  // If PowerShell 5 is the caller, double quotes are lost on the way, and `'"'"'` ends a word.
  const isSpliced = text.includes(`'"'"'`);
  const apart = (quoted: string) => (isSpliced && quoted.startsWith("'") ? ` ${quoted} ` : quoted);
  const garbled = script.replaceAll('"', '').replace(/^@'\n[^]*?\n'@|'[^']*'/gm, apart);
  for (const one of new Set([script, state.inPowerShell ? garbled : script])) runPowerShell(one);
}

function isPlainCommand(call: Invocation): boolean {
  const words = after(call, commandFlag);
  const arrives = plainlyQuoted.test(call.text) && !words.some(({ text }) => /[\\"]"/.test(text));
  const isKnown = words.length > 0 && words.every(({ known }) => known);
  return isKnown && !call.input.piped && (!call.state.inPowerShell || arrives);
}

function familyOfFile(call: Invocation): string | undefined {
  const [file, first] = after(call, /^-File$/i);
  return file && familyOfTool(literal(withSlashes(file.text)), first, call.state);
}

/** Its parameters decide what it does, and to which files. */
export const otherCmdlet: Program = {
  does: unproven('is a Windows command that cannot be checked'),
};

export const isCmdlet = (name: string): boolean =>
  /^[A-Z][A-Za-z]+-[A-Z][A-Za-z]+$/.test(name) ||
  /^(?:add|clear|copy|export|foreach|get|import|invoke|move|new|out|p(?:op|ush)|remove|rename|select|set|start|stop|tee)-[a-z]+$/i.test(
    name,
  );

export const powershell: Table = {
  'pwsh powershell pwsh.exe powershell.exe': {
    does: inlineCode,
    runs: runCommand,
    forms: [
      { does: readOnly, operands: 'names', only: isPlainCommand, runs: runCommand },
      { does: mutating('runs a script'), family: familyOfFile, only: (one) => !!familyOfFile(one) },
    ],
  },
  [`del erase rd ri ni mi cpi rni move copy ren sc ac clc si sp start saps spps icm ii gc gci sls
    foreach % reg robocopy xcopy taskkill icacls takeown schtasks setx`]: otherCmdlet,
  [`invoke-webrequest invoke-restmethod iwr irm install-module install-package start-bitstransfer
    send-mailmessage test-connection test-netconnection tnc resolve-dnsname`]: egress,
};
