import { byPurpose, mutating, runsCode, unproven } from '../finding.js';
import { valuesOf } from '../options.js';
import {
  edits,
  egress,
  operates,
  type Program,
  reads,
  type Table,
  verifies,
  version,
} from '../program.js';
import { interpreter } from './interpreters.js';

const withVersion = { readsAs: version('-V --version') };

const script = interpreter('-u -B -E -I -O -q -s -S -b -W= -X= -c= -m=', '-c -i', '-V --version');

/** `python -m pip install` is judged as `pip install`. */
const runsModule: Program = {
  ...script,
  check(call) {
    const [module] = valuesOf(call, '-m');
    if (module === undefined) return script.check?.(call);
    const start = call.args.findIndex(({ text }) => /^-[a-zA-Z]*m/.test(text));
    const attached = !call.args[start]?.text.endsWith('m') || call.args[start + 1] !== module;
    call.run([module, ...call.args.slice(start + (attached ? 1 : 2))]);
    return undefined;
  },
};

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
  'python python3 pypy py': runsModule,
  'pip pip3': pip,
  'uv poetry pipenv pdm hatch rye pixi conda mamba micromamba': projectManager,
  [`uvx pipx twine easy_install ensurepip pip-compile pip-sync pip-audit pyenv http.server smtplib
    ftplib urllib.request huggingface-cli hf`]: egress,
  'pytest py.test unittest doctest tox nox mypy pyright pylint flake8 bandit compileall py_compile':
    {
      ...verifies,
      ...withVersion,
    },
  'black isort autopep8 yapf venv virtualenv': { ...edits, ...withVersion },
  ruff: { ...edits, ...withVersion, subcommands: { check: verifies } },
  coverage: {
    ...verifies,
    subcommands: { run: { ...runsModule, flags: '-m= -a -p --source= --branch' } },
  },
  'pre-commit': { ...verifies, subcommands: { 'autoupdate install-hooks try-repo': egress } },
  'timeit pdb code runpy cProfile trace': { does: runsCode },
  alembic: { ...operates, subcommands: { 'revision init history heads': edits } },
};
