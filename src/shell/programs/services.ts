import { families, soundsOutward } from '../families.js';
import { flagsIn, valuesOf, type FlagList } from '../options.js';
import {
  egress,
  exactly,
  helps,
  mayBeFlag,
  operates,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import { byPurpose, readsService, type Rating } from '../rating.js';
import { literal, someWordFits } from '../word.js';

// Containers, clusters and hosting. Even listing talks to a server, which can show its secrets, so
// a grant covers only what is listed here. No listed flag names another host, context or login.

/** A prefix would cover any command on the other side. */
export const runsElsewhere: Program = { does: { ...byPurpose.operate, grantable: false } };

const controls: Rating = { ...byPurpose.operate, reason: 'uses containers', only: 'starts' };

/** Operates a service, unless its flags and operands fit this form. */
const unless = (form: Program): Program => ({ ...operates, forms: [form] });

const elsewhere = '-H= -c= -l= --host= --context= --config= --log-level= --region= --project=';

const hasOnly = (call: Invocation, flags: FlagList) =>
  !call.unsure &&
  flagsIn(call, flags).filter(({ declared }) => declared).length === call.flags.length;

const group = (subcommands: Table, flags: FlagList = ''): Program => ({
  ...operates,
  valued: `${elsewhere} -n= --namespace= --profile= ${flags}`,
  staysHome: (call) => hasOnly(call, flags),
  subcommands,
});

/** Such as `-p prod` and `up migrate`, which a person has not in mind. */
const soundsLocal = ({ args, state }: Invocation) =>
  args.every(
    ({ known, text }) => known && !soundsOutward(state.fromProject(text).replace(/docker|db/g, '')),
  );

const listing = '-a -q -s -f= -n= --all --quiet --size --no-* --filter= --format=';
const logging = '-f -t -n= --follow --timestamps --no-* --tail= --since= --until=';

const readsContainers = (flags: FlagList, does = readsService) =>
  unless({ does, flags, operands: 'names', family: () => families.containerReads });

const runsContainers = (flags: FlagList) =>
  unless({
    does: controls,
    flags: `-t= --timeout= ${flags}`,
    only: (call) => call.state.hasProject && soundsLocal(call),
    family: () => families.containers,
  });

/** The command inside is judged as any other. The first `named` operands say what is entered. */
const entersContainer = (does: Rating, flags: FlagList, named = 1): Program => ({
  ...runsElsewhere,
  forms: [
    {
      does,
      flags: `-i -t --interactive --tty ${flags}`,
      inOrder: true,
      prefixOperands: 1,
      only: (call) =>
        call.state.hasProject &&
        call.operands.length > 1 &&
        soundsLocal({ ...call, args: call.operands.slice(0, named) }),
      runs: ({ operands, run }) => run(operands.slice(1), 'in a container'),
    },
  ],
});

const projectFlags = '-f= -p= --file= --project-name= --profile=';

/** Even to list, it loads a file of the workspace, which can name a host. So taint suspends it. */
const compose: Program = {
  ...group(
    {
      'ps ls images top port': readsContainers(`${listing} --services --status=`, controls),
      logs: readsContainers(logging, controls),
      up: runsContainers('-d --detach --wait --build --force-recreate --no-*'),
      'build start stop restart down': runsContainers('-q --no-*'),
      exec: entersContainer(controls, '-T --no-TTY'),
      // The words may be no command, but arguments of the entry point, as in `run npm publish`.
      run: entersContainer(controls, '-T --no-TTY --no-deps --rm', Infinity),
    },
    projectFlags,
  ),
  forms: [exactly('version', '--version')],
  staysHome(call) {
    const files = valuesOf(call, '-f --file');
    return (
      hasOnly(call, projectFlags) &&
      call.state.isAtHand([literal('.'), ...files]) &&
      !someWordFits(files, /^-$|..:/) &&
      soundsLocal({ ...call, args: call.flags.flatMap(({ value }) => value ?? []) })
    );
  },
};

const containerCommands: Table = {
  'ps ls list images stats port version df': readsContainers(listing),
  logs: readsContainers(logging),
};
const lifecycle: Table = { 'start stop restart': runsContainers('') };

const docker = group({
  ...containerCommands,
  ...lifecycle,
  container: group({ ...containerCommands, ...lifecycle }),
  'image volume network system': group(containerCommands),
  compose,
  'push pull login search': egress,
  exec: entersContainer({ ...controls, only: 'shows' }, ''),
  run: runsElsewhere,
});

/** A URL may be a server, and an expansion may be anything. */
const readsHosted = (flags: FlagList, only?: Program['only']) =>
  unless({
    does: readsService,
    flags,
    operands: 'names',
    only: (call) =>
      !someWordFits(call.args, /:\/\/|[\uFDD0-\uFDD3]/) &&
      !call.flags.some(({ value }) => value && mayBeFlag(value)) &&
      (only?.(call) ?? true),
    family: () => families.hostedReads,
  });

const inCluster = '-A -n= -l= --all-namespaces --namespace= --selector=';

/** Secrets and settings are resources too, and a resource in full shows its environment. */
const showsNoSecret = (call: Invocation) =>
  !someWordFits(call.operands, /secret|token|configmap|(?:^|,)cm\b/i) &&
  valuesOf(call, '-o --output').every(({ text }) => /^(?:wide|name)$/.test(text));

const readsCluster = readsHosted(
  `${inCluster} -w -o= --output= --watch --no-headers --show-labels --sort-by= --field-selector=`,
  showsNoSecret,
);

const viewFlags = '-a= -n= --app= --json --all --limit= --since= --tail --no-tail';
/** An operand could be a further subcommand. */
const views = readsHosted(viewFlags, ({ operands }) => operands.length === 0);
const lists = group({ 'list ls': views });

const hosting = (subcommands: Table): Program =>
  helps(group({ ...subcommands, 'run exec ssh': runsElsewhere }));

export const services: Table = {
  'docker podman nerdctl': helps(docker),
  'docker-compose podman-compose': helps(compose),
  'kubectl oc': helps(
    group(
      {
        'get describe top events version api-resources': readsCluster,
        logs: readsHosted(
          `${inCluster} -f -p -c= --follow --previous --container= --all-containers --tail= --since= --timestamps`,
        ),
        rollout: group({ status: readsHosted(`${inCluster} --timeout=`) }),
        'run exec ssh': runsElsewhere,
      },
      '-n= --namespace=',
    ),
  ),
  helm: hosting({
    'list ls history': readsHosted('-a -A -n= --all --all-namespaces --namespace='),
  }),
  vercel: hosting({
    'list ls logs inspect whoami': readsHosted(viewFlags),
    'project domains': lists,
  }),
  netlify: hosting({ 'status sites:list functions:list': views }),
  'fly flyctl': hosting({ 'status logs releases': views, 'apps volumes checks': lists }),
  heroku: hosting({ 'ps logs apps releases apps:info': views }),
  railway: hosting({ 'status logs list whoami': views }),
  wrangler: hosting({ whoami: views, 'deployments versions d1': lists }),
  firebase: hosting({ 'projects:list apps:list functions:list functions:log': views }),
  // `supabase status` prints keys.
  supabase: hosting({ 'projects functions': lists }),
};
