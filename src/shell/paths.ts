import { posix } from 'node:path';
import {
  ANY,
  asGlob,
  expandsTo,
  globMatches,
  hasMarks,
  isGlob,
  LISTED,
  namesIn,
  PLAIN,
  STAR,
  type Shape,
} from './word.js';

/** Each counts wherever it stands in a path, so a folder counts with all that is in it. */
const credentials = namesIn(`
  .env .env.* *.env .envrc .dev.vars .ssh .gnupg .aws .azure .kube .oci .docker/config.json
  .config/gcloud .config/gh .config/hub .config/op .config/rclone .config/sops .password-store
  .netrc .npmrc .pypirc .pgpass .my.cnf .s3cfg .boto .git-credentials .vault-token .htpasswd
  .terraformrc .terraform.d .m2/settings.xml .gradle/gradle.properties .cargo/credentials*
  .codex/auth.json .claude.json .credentials.json .huggingface/token huggingface/token .*_history
  id_rsa id_dsa id_ecdsa id_ed25519 id_*_sk ssh_host_*_key *.pem *.key *.p12 *.pfx *.jks *.keystore
  *.ppk *.kdbx *.keychain *.keychain-db *.tfstate *.tfstate.backup *.tfvars kubeconfig *.kubeconfig
  credentials.json credentials.toml credentials.yml credentials.yaml *_credentials.json
  secrets.json secrets.toml secrets.yml secrets.yaml .secrets service-account*.json
  client_secret*.json *.keytab .dockercfg .mylogin.cnf .authinfo .databrickscfg composer/auth.json
  .composer/auth.json containers/auth.json .config/doctl etc/kubernetes/admin.conf
  .git/config .gitconfig .config/git/config .config/go/env *Support/go/env
  etc/shadow etc/shadow- etc/gshadow etc/master.passwd etc/sudoers etc/ssl/private run/secrets
  proc/*/environ proc/*/task/*/environ proc/*/mem
`);

const asRegex = (glob: string) => glob.replaceAll('.', '\\.').replaceAll('*', '[^/]*');
const credentialPath = new RegExp(
  `(?:^|/)(?:(?:${credentials.map(asRegex).join('|')})(?:/|$)|credentials$)`,
  'i',
);
const samples = [...credentials, 'credentials', '.env.local'].map((glob) =>
  glob.replaceAll('*', 'x'),
);
const sampleNames = samples.filter((sample) => !sample.includes('/'));
const samplePaths = samples.filter((sample) => sample.includes('/')).map((path) => path.split('/'));
const template = /\.(?:example|sample|template|dist)$/i;
/** Code is no credential for lying in a folder such as `pkg/kubeconfig`. */
const sourceFile = /^[\w./~@-]+\.(?:[jt]sx?|py|go|rs|java|kt|cs|rb)$/;

const usualHome =
  /^(?:~[^/]*|\/root|(?:(?:\/(?:var|usr|export|data))?\/home|(?:(?:\/mnt)?\/[a-z])?\/(?:home|Users))\/[^/]+)(?=\/|$)/i;
/** An agent mostly runs as the gateway's user. A container's `/tmp` or `/app` is nobody's home. */
const ownHome = /^(?:\/[^/]+){2,}/.exec(process.env.HOME ?? '')?.[0].toLowerCase();

/** With `~` in place of the home folder that it starts with. */
export const fromHome = (path: Shape): Shape =>
  ownHome && `${path.slice(0, ownHome.length + 1)}/`.toLowerCase().startsWith(`${ownHome}/`)
    ? `~${path.slice(ownHome.length)}`
    : path.replace(usualHome, '~');

/** Folders with credentials somewhere below them. `~` is any home folder. */
const credentialFolders = namesIn(`
  / /etc /etc/ssh /etc/ssl /etc/kubernetes /var /var/run /run /proc /home /var/home /usr/home /Users /root ~ ~/.config
  ~/.config/containers ~/.cache ~/.cache/huggingface ~/.cargo ~/.claude ~/.codex ~/.composer ~/.docker
  ~/.gradle ~/.huggingface ~/.m2 ~/Library ~/Library/Keychains
`).map((folder) => folder.toLowerCase());
/** Other ways to the root. */
const rootAliases =
  /^(?:\/proc\/[^/]+\/root|\/private|(?:\/mnt)?\/[a-z](?=\/Users|$)|\/System(?:\/Volumes(?:\/Data)?)?)+(?=\/|$)/i;

const systemFolders = namesIn(`
  /bin /boot /dev /etc /home /lib /lib32 /lib64 /opt /proc /root /run /sbin /srv /sys /usr /var
  /usr/bin /usr/lib /usr/lib64 /usr/local /usr/local/bin /usr/sbin /usr/share /var/lib /var/log
  /usr/include /usr/libexec /usr/local/lib /lib/modules /mnt /media
  /Applications /Library /System /Users /Volumes /private
`);
const drive = String.raw`(?:/mnt)?/[a-z](?:/(?:Users|Windows(?:/System32)?|Program(?:Data| Files(?: \(x86\))?)))?`;
const vitalFolder = new RegExp(`^(?:/|~|${drive}|${systemFolders.join('|')})$`, 'i');
const vitalFile = /^\/(?:etc\/(?:passwd|shadow|group|sudoers|fstab)|boot\/.+|proc\/sysrq-trigger)$/;
const disk =
  /^\/dev\/(?:[shv]d|xvd|nvme|mmcblk|r?disk|md|dm-|loop|nbd|mapper\/|block\/|root$|k?mem$|[\uFDD2\uFDD3])/;

/** A longer path cannot be opened, from any folder, and `normalize` is quadratic in a run of `../`. */
export const maxPathLength = 4096;

/** Resolves dots and slashes. `~` and the unknown starting folder, `.`, stay as they are. */
export function resolvePath(cwd: Shape, path: Shape): Shape {
  const whole = cwd === '.' || /^[/~\uFDD0]/.test(path) ? path : `${cwd}/${path}`;
  const isTooLong = path.length > maxPathLength || whole.length > 2 * maxPathLength + 1;
  if (whole === '.' || isTooLong || !/[./]/.test(whole)) return whole;
  if (!/(?:^|\/)\.\.?(?:\/|$)|\/\/|.\/$/.test(whole)) return whole;
  // Above a home folder is taken to be /home.
  const rooted = whole.replace(/^~[^/]*(?=\/)/, '/home/$&');
  return posix
    .normalize(rooted)
    .replace(/^\/home\/~/, '~')
    .replace(/(?<=.)\/$/, '');
}

/** `*`, `*.*` and `*.json` take whatever is there, and a listed name is judged by what listed it. */
const isAimed = (glob: Shape) => isGlob(glob) && !/^\uFDD2+(?:\.\w+|\.\uFDD2)?$|\uFDD1/.test(glob);

function globFindsCredential(path: Shape): boolean {
  if (/^\uFDD2(?:\.\w+)?$/.test(path)) return false;
  const globs = path.toLowerCase().split('/');
  const fitsAt = (start: number) => (sample: string[]) =>
    start + sample.length <= globs.length &&
    sample.every((name, i) => name === 'x' || expandsTo(globs[start + i] ?? '', name));
  return globs.some(
    (glob, i) =>
      (isAimed(glob) && sampleNames.some((name) => expandsTo(glob, name))) ||
      // From the root, `*` is as good as any name; elsewhere it would find `etc/shadow` in `*/*`.
      ((!glob.startsWith(STAR) || globs[i - 1] === '') && samplePaths.some(fitsAt(i))),
  );
}

/** Away from a Windows drive, a backslash is more likely part of a pattern than of a path. */
export const isOnDrive = (path: Shape): boolean => /^\/[a-z]\/|\b[a-z]:\\/i.test(path);

export function isCredential(path: Shape): boolean {
  if (path.endsWith('.pub')) return false;
  let file = template.test(path) ? posix.dirname(path) : path;
  if (sourceFile.test(path)) file = posix.basename(path);
  // `git show HEAD:.env` names a file too, and Windows drops dots and blanks at a name's end.
  file = file.replace(isOnDrive(file) ? /[. ]{0,255}[:\\/]|[. ]{1,255}$/g : /:/g, '/');
  if (file.includes(PLAIN)) file = file.replaceAll(PLAIN, '');
  return credentialPath.test(file) || (isGlob(file) && globFindsCredential(file));
}

/**
 * For a pattern that a program expands by itself, as in `find -name` and `grep --include`. One that
 * takes every dotfile finds no more than the program would without it.
 */
export const mayNameCredential = (path: Shape): boolean =>
  !/^(?:[*.]\/)?\.\*(?:\/\*)?$/.test(path) && isCredential(asGlob(path));

/** To PowerShell, quoted or not. A folder such as `[id]` could only fit a name of one letter. */
export const hasWildcard = (path: string): boolean =>
  /[*?[]/.test(path.replace(/(?<![^\\/])\[+[\w.]+\]+(?=[\\/])/g, ''));

const knownType =
  /\.(?:md|txt|log|json|ya?ml|toml|xml|html|css|[cm]?[jt]sx?|vue|py|cs(?:proj)?|go|rs|java|kt|[ch](?:pp)?|php|rb|sql|sh|ps1)$/i;
const ofKnownType = new RegExp(String.raw`(?<![^\\/])\*${knownType.source}`, 'i');

export const hasKnownType = (name: string): boolean => knownType.test(name);

/** On Windows a wildcard takes dotfiles too, as `*.npmrc` does. `*.md` says what it takes. */
export const isVague = (path: string): boolean => hasWildcard(path.replace(ofKnownType, ''));

const withoutStars = (path: Shape) => path.replace(/(?:\/\.?\uFDD2+){1,8}$/, '') || '/';

/** A folder such as `~`, all of which cannot be read without reading credentials. */
export function spansCredentials(path: Shape): boolean {
  if (!/^[/~]/.test(path)) return false;
  const folder = fromHome(withoutStars(path.replace(rootAliases, ''))).toLowerCase();
  if (
    /^\/proc\/(?:\d+|(?:thread-)?self|(?=[^/]*[\uFDD0-\uFDD4])[^/]+)(?:\/task(?:\/[^/]+)?)?$/.test(
      folder,
    )
  )
    return true;
  if (!hasMarks(folder)) return credentialFolders.includes(folder);
  const [, top = '', user = '', ...rest] = folder.split('/');
  const mayBeInHome = ['home', 'users'].some((name) => globMatches(top, name)) && user !== '';
  const named = mayBeInHome ? ['~', ...rest].join('/') : folder;
  const depth = depthOf(named);
  return credentialFolders.some((name) => depthOf(name) === depth && globMatches(named, name));
}

/** The starting folder is unknown, so a path that climbs out of it may reach a home or the root. */
export const climbsToCredentials = (path: Shape): boolean =>
  /^\.\.(?:\/|$)/.test(path) &&
  ['~', ''].some((top) => spansCredentials(path.replace(/^\.\.(?:\/\.\.)*(?=\/|$)/, top)));

/** Whether the script leaves open which file this is. A known extension is enough. */
export function isUnknownFile(path: Shape): boolean {
  const mark = path.lastIndexOf(ANY);
  return mark >= 0 && !/\/|\.\w+$/.test(path.slice(mark));
}

const depthOf = (path: Shape) => path.split('/').length;

/** The root, a home or system folder, or all that is in one. */
export function isVitalFolder(path: Shape): boolean {
  if (!/^[/~]/.test(path) || path.includes(LISTED)) return false;
  const folder = withoutStars(path);
  return (
    vitalFolder.test(fromHome(folder)) ||
    (isGlob(folder) &&
      systemFolders.some((name) => depthOf(name) === depthOf(folder) && globMatches(folder, name)))
  );
}

/** A disk, or a file without which the machine does not start. */
export const isVitalFile = (path: Shape): boolean => disk.test(path) || vitalFile.test(path);

export const isSocket = (path: Shape): boolean => /^\/(?:dev|inet[46]?)\/(?:tcp|udp)\//.test(path);

/** Writing here leaves nothing behind. */
export const isSink = (path: Shape): boolean =>
  /^\/dev\/(?:null|stdout|stderr|fd\/[12])$/.test(path);

/** Git runs what these name, even for `git status`; a shell runs its start-up files. */
export const isStartupFile = (path: Shape): boolean =>
  /(?:^|\/)(?:\.git(?:\/(?:config|hooks|info).*)?|\.gitconfig|\.(?:bash|zsh)\w+|\.z?profile)$/i.test(
    path,
  );
