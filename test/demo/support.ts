import { spawnCli } from '../support/cli.js';
import { tempFolder } from '../support/files.js';

/** The built `postern demo`: `fact` reads a line of its table, and `step` a numbered command. */
export async function runDemo(port = '0') {
  const demo = spawnCli(['demo', '--port', port], { env: { TMPDIR: tempFolder() } });
  await demo.printed(/Ctrl-C/);
  const find = (pattern) => new RegExp(pattern, 'm').exec(demo.output.stdout)[1];
  return {
    ...demo,
    fact: (name) => find(`^  ${name} +(.+)$`),
    step: (number) => find(`^# ${number}\\. .*\\n(.+)$`),
  };
}
