import { forLongText } from '../../core/text.js';
import { assignedSecrets } from './assignments.js';
import { randomRuns } from './random-runs.js';
import { isSecretName } from './secret-names.js';
import { spansOf } from './spans.js';
import type { Detector } from './types.js';

/** Each is followed by at least 16 characters of key. */
const keyPrefixes = {
  anthropicAndOpenAi: 'sk-',
  atlassian: 'ATATT3',
  age: 'AGE-SECRET-KEY-',
  databricks: 'dapi(?=[\\da-f]{32})',
  digitalOcean: 'do[opr]_v1_',
  dockerHub: 'dckr_pat_',
  github: 'gh[oprsu]_|github_pat_',
  gitlab: 'gl(?:pat|ptt|rt|dt|cbt|oas)-',
  google: 'AIza|GOCSPX-|ya29\\.',
  grafana: 'glsa_|glc_',
  groq: 'gsk_',
  huggingFace: 'hf_(?=[a-zA-Z\\d]{30})',
  linear: 'lin_api_',
  npm: 'npm_(?=[a-zA-Z\\d]{30})',
  pypi: 'pypi-(?=Ag)',
  sendGrid: 'SG\\.[\\w-]{16,32}\\.',
  shopify: 'shp(?:at|ca|pa|ss)_',
  slack: 'xox[abeoprs]-|xapp-',
  stripe: '[rs]k_(?:live|test)_|whsec_',
  vault: 'hv[bsr]\\.',
  xAi: 'xai-',
};

/** Not inside a word; but a colour code or a percent-escape is no word. */
const wordStart = String.raw`(?:(?<![a-zA-Z\d])|(?<=%[\dA-Fa-f]{2}|\[[\d;]{1,16}m))`;
/** The prefix comes first, and then the look back, so that the engine can skip ahead to it. */
const startingWith = (prefix: string) => `(?:${prefix})(?<=${wordStart}(?:${prefix}))`;
const privateKey = String.raw`[A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)? ?-{4,5}`;
const keyBegins = `-{4,5} ?BEGIN ${privateKey}`;
const keyEnds = `-{4,5} ?END ${privateKey}`;

/**
 * Where a pattern has a group, only that is hidden. An unbounded run either cannot fail once it
 * has begun, or cannot hold the start of another match: that is what keeps the time linear.
 */
const patterns = [
  String.raw`${startingWith(Object.values(keyPrefixes).join('|'))}[\w-]{16}[\w=-]*`,
  String.raw`${startingWith('AKIA|ASIA|ABIA|ACCA')}[A-Z\d]{16}[A-Z\d]*`,
  // A signed or encrypted JWT, or one that was cut short.
  String.raw`${startingWith('eyJ')}[\w-]{8}[\w-]*(?:\.[\w-]*(?=\.[\w-])|\.[\w-]+){0,4}`,
  String.raw`${keyBegins}[^]*?(?:${keyEnds}|$)`,
  String.raw`hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]+)`,
  String.raw`discord(?:app)?\.com/api/webhooks/([\w/-]+)`,
  String.raw`\b[Bb]earer[ \t]+([\w.~+/-]{16}[\w.~+/=-]*)`,
  // In a URL: a password, with or without slashes in it, and a token that stands for the user.
  String.raw`://[^\s/:"]*:([^\s/"]+(?=@)|(?!\d{1,5}[/?#])(?:[^\s/"@]|/(?!/)){1,256}(?=@))`,
  String.raw`://([\w-]{20}[\w-]*)(?=(?::[\w-]*)?@)`,
  String.raw` (?:-u|--user)[ =]["']?[\w.@-]+:(?!\d+\s)([^\s"']+)`,
].map((source) => forLongText(new RegExp(source, 'g')));

const keyBoundaries = new RegExp(`${keyBegins}|${keyEnds}`, 'g');
const SHORTEST_MATCH = 'pwd=x'.length;

export const secrets: Detector = {
  marker: '[redacted-secret]',
  find(text) {
    if (text.length < SHORTEST_MATCH) return [];
    return assignedSecrets(text).concat(
      randomRuns(text),
      ...patterns.map((pattern) => spansOf(pattern, text)),
    );
  },
  hidesMember: isSecretName,
  leavesBlockOpen: (text, wasOpen) =>
    text.match(keyBoundaries)?.at(-1)?.includes('BEGIN') ?? wasOpen,
};
