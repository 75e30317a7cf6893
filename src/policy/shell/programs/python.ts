import { byPurpose, mutating, runsCode, unproven } from '../finding.js';
import { valuesOf } from '../options.js';
import {
  type Call,
  edits,
  egress,
  operates,
  type Program,
  reads,
  type Table,
  verifies,
  version,
} from '../program.js';
import { someWordFits } from '../word.js';
import { interpreter } from './interpreters.js';

const withVersion = { forms: version('-V --version') };

const harmlessFlags = '-u -B -E -I -O -q -s -S -b -W= -X=';

/** `python -m pip install` is judged as `pip install`. */
const runsModule = (flags: string): Program => ({
  does: mutating('runs a module'),
  flags: `${flags} -m`,
  needs: '-m',
  wraps: 0,
  prefixOperands: 1,
});

const installsOrUploads = ({ operands: [script, ...commands] }: Call) =>
  /(?:^|\/)setup\.py$/.test(script?.text ?? '') &&
  someWordFits(commands, /^(?:install|develop|upload|register)$/);

/** Runs a script, or a module after `-m`. */
function runner(flags: string): Program {
  const script = interpreter(`${flags} -c= -m=`, '-c -i -m', '-V --version');
  return {
    ...script,
    forms: [...version('-V --version'), runsModule(flags)],
    check(call) {
      // As in `-mpip`, which the form does not fit.
      const [module] = valuesOf(call, '-m');
      if (module) call.run([module, ...call.operands]);
      return installsOrUploads(call) ? byPurpose.egress : script.check?.(call);
    },
  };
}

const pip: Program = {
  does: unproven('changes or shows how packages are installed'),
  flags:
    '-q -v --quiet --verbose --isolated --no-* --disable-pip-version-check --require-virtualenv',
  ...withVersion,
  subcommands: {
    'install download wheel search index sync compile lock': egress,
    'list freeze show check tree': reads(
      '-v -f -l -e --verbose --files --local --user --all --format=',
      {
        operands: 'names',
        when: { '-o -u --outdated --uptodate': byPurpose.egress },
      },
    ),
    uninstall: edits,
  },
};

const projectManager: Program = {
  does: mutating('changes a Python project or environment'),
  flags: '-q -v -C= --quiet --verbose --offline --no-* --directory= --project=',
  ...withVersion,
  subcommands: {
    [`install add update upgrade sync lock publish upload search create self tool python env inject
      reinstall`]: egress,
    pip,
    run: {
      does: mutating("runs a command in the project's environment"),
      flags: `-q -m -n= -p= --quiet --module --frozen --locked --offline --no-* --active --dev --all-extras
              --extra= --group= --package= --project= --directory= --python= --name= --with=`,
      when: { '--with': byPurpose.egress },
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
};

export const python: Table = {
  'python python3 pypy py': runner(harmlessFlags),
  'pip pip3': pip,
  'uv poetry pipenv pdm hatch rye pixi conda mamba micromamba': projectManager,
  [`uvx pipx twine easy_install ensurepip pip-compile pip-sync pip-audit pyenv http.server smtplib
    ftplib urllib.request huggingface-cli hf`]: egress,
  'pytest py.test unittest doctest nox mypy pyright pylint flake8 bandit compileall py_compile': {
    ...verifies,
    ...withVersion,
  },
  'black isort autopep8 yapf venv virtualenv': { ...edits, ...withVersion },
  ruff: { ...edits, ...withVersion, subcommands: { check: verifies } },
  coverage: {
    ...verifies,
    subcommands: { run: runner('-a -p --source= --branch') },
  },
  tox: { ...verifies, valued: '-e=', subcommands: { 'exec e': { does: runsCode } } },
  'pre-commit': { ...verifies, subcommands: { 'autoupdate install-hooks try-repo': egress } },
  'timeit pdb code runpy cProfile trace': { does: runsCode },
  alembic: { ...operates, subcommands: { 'revision init history heads': edits } },
};
