import { powershell } from '../powershell/programs.js';
import { lookUp, type Program, type Table } from '../program.js';
import { agentTools } from './agent-tools.js';
import { builtins } from './builtins.js';
import { compiled } from './compiled.js';
import { databases } from './databases.js';
import { files } from './files.js';
import { find } from './find.js';
import { forges } from './forges.js';
import { git } from './git.js';
import { interpreters } from './interpreters.js';
import { javascript } from './javascript.js';
import { patch } from './patch.js';
import { python } from './python.js';
import { remote } from './remote.js';
import { services } from './services.js';
import { system } from './system.js';
import { text } from './text.js';
import { wrappers } from './wrappers.js';

const programs: Table = {
  ...agentTools,
  ...builtins,
  ...compiled,
  ...databases,
  ...files,
  ...find,
  ...forges,
  ...git,
  ...interpreters,
  ...javascript,
  ...patch,
  ...powershell,
  ...python,
  ...remote,
  ...services,
  ...system,
  ...text,
  ...wrappers,
};

const systemFolder = /^(?:(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/s?bin\/)?$/;

export interface Identity {
  readonly name: string;
  readonly program: Program | undefined;
  /** False for `./ls` or `LS`, which may do all that `ls` does, and anything else besides. */
  readonly genuine: boolean;
}

export function identify(written: string): Identity {
  const start = written.lastIndexOf('/') + 1;
  const name = written.slice(start);
  const inSystemFolder = systemFolder.test(written.slice(0, start));
  const program = lookUp(programs, name);
  if (program !== undefined) return { name, program, genuine: inSystemFolder };
  // Such as `python3.12`, `mkfs.ext4`, `gcc-13` and `curl.exe`.
  const family = name.toLowerCase().replace(/(?<=^mkfs|^newfs)[._].*|\.exe$|-?\d[\d.]{0,8}$/, '');
  const relative = lookUp(programs, family);
  const isVersion = /^(?:python|pip)\d/.test(name);
  return { name, program: relative, genuine: inSystemFolder && (!relative || isVersion) };
}
