// Loaded into a command, to say last of all what it used.
import { readFileSync } from 'node:fs';

process.on('exit', () => {
  const { user, system } = process.cpuUsage();
  // Not `maxRSS`, which starts from the parent's.
  const [, kilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'));
  console.error(JSON.stringify({ cpuMs: (user + system) / 1000, megabytes: kilobytes / 1024 }));
});
