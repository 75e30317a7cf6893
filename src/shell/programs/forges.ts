import { hasFlag, valuesOf } from '../options.js';
import {
  egress,
  exactly,
  fetches,
  helps,
  transfers,
  versioned,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import { byPurpose, combine, readOnly, readsCredentials, runsCode } from '../rating.js';
import { someWordFits, textsOf, type Word } from '../word.js';
import { judgeQuery } from './text.js';

const formats = '-q= -t= --jq= --template=';

/** `--jq` can read the environment, as jq can. */
const checkQuery = (call: Invocation) =>
  valuesOf(call, '-q --jq')
    .flatMap((word) => textsOf(word)?.map(judgeQuery) ?? runsCode)
    .reduce(combine, readOnly);

/** An operand may be a URL, and a repository may be `HOST/OWNER/NAME`. A glob may be either. */
const addressesIn = (repositories: readonly Word[], operands: readonly Word[]) => [
  ...repositories
    .flatMap(({ shapes }) => shapes)
    .filter((one) => /\/.*\/|[:\uFDD0-\uFDD3]/.test(one)),
  ...operands
    .flatMap(({ shapes }) => shapes)
    .filter((one) => /:\/\/|^\w*:?\/?[\uFDD0\uFDD2\uFDD3]/.test(one)),
];

/** In `--label -q -R x`, it is `-q` that is a value. */
const hidesRepository = ({ flags, operands }: Invocation) =>
  someWordFits([...operands, ...flags.flatMap(({ value }) => value ?? [])], /^(?:-\w*R|--repo)/);

const views: Program = {
  ...fetches,
  valued: `${formats} -R= -S= --repo= --search= --json=`,
  when: { '-w --web': byPurpose.egress },
  check: (call) => (hidesRepository(call) ? byPurpose.egress : checkQuery(call)),
  addresses: (call) => addressesIn(valuesOf(call, '-R --repo'), call.operands),
};

/** It posts when it is given fields, unless it is told to get. GraphQL says which it does. */
function onlyGets(call: Invocation): boolean {
  const fields = valuesOf(call, '-f -F --field --raw-field');
  const methods = valuesOf(call, '-X --method');
  const allAre = (words: readonly Word[], pattern: RegExp) =>
    words.every((word) => textsOf(word)?.every((text) => pattern.test(text)));
  if (!allAre(valuesOf(call, '-H --header'), /^(?:accept|x-github-api-version):/i)) return false;
  if (!allAre(methods, /^get$/i) || !allAre(fields, /^[^=]*=(?!@)/)) return false;
  if (call.operands[0]?.text === 'graphql') return !someWordFits(fields, /mutation/i);
  return fields.length === 0 || hasFlag(call, '-X --method');
}

const changes = (call: Invocation) =>
  call.operands[0]?.text !== 'graphql' &&
  (hasFlag(call, '-X --method')
    ? valuesOf(call, '-X --method').every(({ text }) => /^(?:post|put|patch|delete)$/i.test(text))
    : hasFlag(call, '-f -F --field --raw-field'));

const api: Program = {
  ...egress,
  forms: [
    {
      ...fetches,
      flags: `${formats} -i -X= -H= -f= -F= --include --paginate --slurp --silent --cache= --method=
              --header= --field= --raw-field= --hostname=`,
      only: onlyGets,
      check: checkQuery,
      addresses: (call) => [
        ...valuesOf(call, '--hostname').flatMap(({ shapes }) => shapes),
        ...addressesIn([], call.operands),
      ],
    },
    { ...transfers, valued: '-X= -f= -F= --method=', only: changes },
  ],
};

const posts: Program = {
  ...transfers,
  valued: '-t= -b= -R= --title= --body= --repo=',
  textFlags: '-t -b --title --body',
};

/** A flag before the subcommand may name a host too. */
const group = (subcommands: Table): Program => ({ ...egress, flags: '', subcommands });

export const forges: Table = {
  gh: helps({
    forms: [exactly('version')],
    ...egress,
    flags: '',
    subcommands: {
      'pr issue run workflow release label cache ruleset': group({
        'view list ls status diff checks watch': views,
        'create edit comment review merge close reopen ready rerun cancel run': posts,
      }),
      'repo gist': group({
        'view list': { ...views, addresses: ({ operands }) => addressesIn(operands, []) },
      }),
      search: group({ 'code commits issues prs repos': views }),
      auth: group({
        status: { ...fetches, flags: '-a --active' },
        token: { does: combine(byPurpose.egress, readsCredentials) },
      }),
      api,
    },
  }),
  glab: versioned('--version version --help', {
    ...egress,
    flags: '',
    subcommands: { 'mr issue release': group({ 'view list diff': views }) },
  }),
  'hub tea': egress,
};
