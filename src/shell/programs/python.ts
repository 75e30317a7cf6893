import { hasFlag, valuesOf } from '../options.js';
import {
  checkTasks,
  edits,
  egress,
  fetches,
  helps,
  operates,
  reads,
  runsPackage,
  transfers,
  verifies,
  versioned,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import { byPurpose, mutating, runsCode, unproven } from '../rating.js';
import { someWordFits } from '../word.js';
import { interpreter, withPlainCode } from './interpreters.js';

const harmlessFlags = '-u -B -E -I -O -q -s -S -b -W= -X=';

/** `python -m pip install` is judged as `pip install`. */
const runsModule = (flags: string): Program => ({
  does: mutating('runs a module'),
  flags: `${flags} -m`,
  needs: '-m',
  wraps: 0,
  prefixOperands: 1,
});

const installsOrUploads = ({ operands: [script, ...commands] }: Invocation) =>
  /(?:^|\/)setup\.py$/.test(script?.text ?? '') &&
  someWordFits(commands, /^(?:install|develop|upload|register)$/);

/** Runs a script, or a module after `-m`. */
function runner(flags: string): Program {
  const script = interpreter(`${flags} -c= -m=`, '-c -i -m');
  return {
    ...script,
    forms: [runsModule(flags), withPlainCode(flags, '-c=')],
    check(call) {
      // As in `-mpip`, which the form does not fit.
      const [module] = valuesOf(call, '-m');
      if (module) call.run([module, ...call.operands]);
      return installsOrUploads(call) ? byPurpose.egress : script.check?.(call);
    },
  };
}

const listsPackages = (flags: string) =>
  reads(`-v --verbose ${flags}`, {
    operands: 'names',
    when: { '-o -u --outdated --uptodate': byPurpose.egress },
  });

const pip: Program = {
  does: unproven('changes or shows how packages are installed'),
  flags:
    '-q -v --quiet --verbose --isolated --no-* --disable-pip-version-check --require-virtualenv',
  subcommands: {
    'install sync compile lock': transfers,
    'download wheel search': egress,
    index: { ...egress, forms: [{ ...fetches, flags: '--pre --json' }] },
    'list freeze check tree': listsPackages('-l -e --local --user --all --format='),
    show: listsPackages('-f --files'),
    uninstall: edits,
  },
};

const runsTool: Program = { ...egress, forms: [runsPackage] };

const projectManager = (subcommands?: Table): Program => ({
  does: mutating('changes a Python project or environment'),
  flags: '-q -v -C= --quiet --verbose --offline --no-* --directory= --project=',
  folderFlags: '-C --directory',
  subcommands: {
    ...subcommands,
    'install add update upgrade sync lock publish upload': transfers,
    'search create self python env inject reinstall': egress,
    tool: { ...egress, subcommands: { 'install uninstall upgrade': transfers, run: runsTool } },
    run: {
      does: mutating("runs a command in the project's environment"),
      flags: `-q -m -n= -p= --quiet --module --frozen --locked --offline --no-* --active --dev --all-extras
              --extra= --group= --package= --project= --directory= --python= --name= --with= -s --script
              --all-groups --all-packages`,
      when: { '--with': byPurpose.egress },
      folderFlags: '--directory',
      wraps: 0,
      prefixOperands: 1,
      check: ({ operands: [target] }) =>
        target?.text.includes('://')
          ? byPurpose.egress
          : target?.text === '-'
            ? runsCode
            : undefined,
    },
  },
});

/** Only uv has `pip` built in. To the others it is a plugin, or a script of the project. */
const withoutPip = projectManager({
  pip: { does: mutating('runs a script or plugin'), subcommands: { install: egress } },
});

export const python: Table = {
  'python python3 pypy py': versioned('-V -VV --version', runner(harmlessFlags)),
  'pip pip3': versioned('-V', helps(pip)),
  uv: versioned('-V', helps(projectManager({ pip }))),
  'poetry pdm pixi conda': versioned('-V --version', withoutPip),
  'pipenv hatch rye mamba micromamba': versioned('--version', withoutPip),
  uvx: runsTool,
  [`pipx twine easy_install ensurepip pip-compile pip-sync pip-audit pyenv http.server smtplib
    ftplib urllib.request huggingface-cli hf`]: egress,
  // `pytest --version` imports the project's conftest.py.
  'pytest py.test unittest doctest compileall py_compile': verifies,
  mypy: versioned('-V --version', {
    ...verifies,
    check: (call) => (hasFlag(call, '--install-types') ? byPurpose.egress : undefined),
  }),
  nox: versioned('--version', { ...verifies, check: checkTasks }),
  'pyright basedpyright ty pyrefly pylint flake8 bandit': versioned('--version', verifies),
  'black isort autopep8 yapf': versioned('--version', edits),
  // `--clear` empties any folder, and `--upgrade-deps` installs.
  'venv virtualenv': versioned('--version', {
    ...edits,
    flags: '-q -p= --python= --prompt= --copies --system-site-packages --without-pip',
    when: { '--upgrade-deps --download': byPurpose.egress },
  }),
  ruff: versioned('-V --version', { ...edits, subcommands: { check: verifies } }),
  coverage: {
    ...verifies,
    subcommands: { run: runner('-a -p --source= --branch') },
  },
  tox: {
    ...verifies,
    valued: '-e=',
    check: checkTasks,
    subcommands: { 'exec e': { does: runsCode } },
  },
  'pre-commit': { ...verifies, subcommands: { 'autoupdate install-hooks try-repo': egress } },
  'timeit pdb code runpy cProfile trace': { does: runsCode },
  alembic: { ...operates, subcommands: { 'revision init history heads': edits } },
};
