import { win32 } from 'node:path';
import { fromHome, isCredential, isOnDrive, isVitalFolder, resolvePath } from './paths.js';
import { DIGITS, expandsTo, globMatches, isGlob, namesIn, STAR, type Shape } from './word.js';

// Where a change lands, for file tools and the shell alike.

const onWindows = /^(?:[a-z]:[\\/]|\\\\)/i;

/** On a drive, also as Git Bash and URLs spell it, or on a share. */
export const isWindowsPath = (path: string): boolean =>
  onWindows.test(path) || /^\/[a-z]:?\//i.test(path);

export const isAbsolute = (path: string): boolean => path.startsWith('/') || onWindows.test(path);

/** `C:\app` as Git Bash spells it, `/c/app`, without the endings that Windows ignores. */
export const withSlashes = (path: string): string =>
  path
    .replaceAll('\\', '/')
    .replace(/^(?:\/\/[?.]\/)?([a-z]):/i, (_, drive: string) => `/${drive.toLowerCase()}/`)
    .replace(/(?<=[^./ ])(?:[. ]{1,255}|::\$DATA)(?=\/|$)/gi, '');

/** A path as a tool in `folder` takes it. Only on Windows does a backslash divide it. */
export function locate(folder: string, path: string): string {
  const spell = (one: string) =>
    onWindows.test(folder) || onWindows.test(one) ? withSlashes(one) : one;
  return resolvePath(spell(folder), spell(path));
}

/** One spelling for each folder, since lasting grants are found by it. */
export function asWorkspace(path: string | null | undefined): string | undefined {
  if (!path || path.length > 1024 || !isAbsolute(path)) return undefined;
  return onWindows.test(path) ? win32.resolve(path) : locate('.', path);
}

export const isInside = (folder: string, path: Shape): boolean => path.startsWith(`${folder}/`);

/** `\\host\a`, `//host.example` and `\??\UNC\host`, also as the value of a flag. */
const share =
  /^(?:-[\w-]+[=:]?)?(?:[\\/]{2}(?:[.?][\\/](?![a-z]:)|[\p{L}\d_\uFDD0][^\s\\/.]*(?:[\\/]|\.\w))|[\\/]\?\?[\\/])/iu;

/** Whether it is on a share, and outside the workspace. */
export function isOtherShare(path: Shape, project?: string): boolean {
  if (!share.test(path)) return false;
  if (project === undefined || isOnDrive(project)) return true;
  return !isInside(project, `${resolvePath('/', withSlashes(path))}/`);
}

/** `ENV~1` stands for `.env`. Git's revisions are let through, and so is a home folder. */
export const hasShortName = (path: Shape): boolean =>
  /\b~(?<!(?:HEAD|main|master|[\da-f]{7}|(?::|^\/[a-z]\/?)[\\/]Users[\\/]\w{1,6})~)[\d\uFDD2\uFDD3]|~\d\.[a-z]/i.test(
    path,
  );

/** The root, a home or a system folder is no project, wherever an agent was started. */
export function projectAt(workspace: string | undefined): string | undefined {
  const folder = workspace && locate('.', workspace);
  return folder && !isVitalFolder(folder) ? folder : undefined;
}

const temporaryFolder =
  /^(?:(?:\/private)?\/(?:tmp|var\/tmp|var\/folders\/[^/]+\/[^/]+\/T)|\/[a-z]\/Users\/[^/]+\/AppData\/Local\/Temp)(?:$|\/(?![\uFDD2\uFDD3]))/;

export const isScratch = (path: Shape): boolean => temporaryFolder.test(path);

/** As a disk that ignores letter case compares names: on a Mac, `ſ` is `s`. */
export const folded = (path: Shape) => path.toUpperCase().toLowerCase();

/** Each counts wherever it stands in a path, so a folder counts with all that is in it. */
const settings = namesIn(`
  .claude .claude.json .claude-plugin .mcp.json mcp.json .codex .gemini .cursor .cursorrules .opencode
  opencode.json opencode.jsonc .agents .pi .aider.conf.yml .windsurf .windsurfrules .clinerules .roo
  .continue .kiro .vscode .devcontainer claude.md claude.local.md agent.md agents.md agents.override.md gemini.md
  copilot-instructions.md .copilot .qwen qwen.md .zed .amazonq .augment .cline .factory .goose
  .goosehints .serena .junie .kilocode .roomodes .trae crush.json .crush.json .cursorignore .geminiignore
  .git .gitconfig .gitattributes .gitmodules .githooks .husky .pre-commit-config.yaml .lefthook
  lefthook.yml lefthook.yaml lefthook.toml lefthook.json lefthook-local.yml .lefthook.yml .direnv
  .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin
  .zlogout .kshrc .cshrc .tcshrc .inputrc .envrc config.fish profile.ps1 microsoft.powershell_profile.ps1
  bunfig.toml pip.conf pip.ini .yarn .yarnrc .yarnrc.yml .pnpmfile.cjs .pnpmfile.mjs pnpm-workspace.yaml
`);
/** Agents keep checkouts and plans among their settings. */
const agentsOwnWork = /\/\.(?:claude|codex|cursor)\/(?:worktrees|plans)\//g;
/** Those that only their folder marks out: a user's, the machine's and Copilot's. */
const settingsByPlace = [
  /^~\/\.(?:[^/]+$|config\/)/,
  /^(?:\/private)?\/etc\/(?:profile|bash|z(?:sh|profile|log)|fish|environment|gitconfig|claude|codex|gemini)/,
  /\/\.github(?:\/(?:hooks|agents|instructions|prompts|skills|copilot)(?:\/|$)|$)/,
];

/** Whether it may configure an agent, git, a shell or a registry, and so decide what runs later. */
export function isConfiguration(path: Shape): boolean {
  const lower = fromHome(folded(path)).replace(agentsOwnWork, '/');
  const isSetting = (name: Shape) =>
    isGlob(name) ? settings.some((one) => expandsTo(name, one)) : settings.includes(name);
  return (
    // A file named HEAD makes its folder a repository, with settings of its own.
    /(?:^|\/)HEAD$/.test(path) ||
    settingsByPlace.some((place) => place.test(lower)) ||
    // On Windows, what follows a colon is a stream of the file.
    lower.split(/[/:]/).some(isSetting)
  );
}

/** Names that may lead elsewhere than they seem to. */
const misleading = [
  // To Windows: a backslash, a drive, an ending that it drops, and a short name.
  /\\|^[a-z]:|[^.]\.+$|~\d+(?:\.\w{1,3})?$/i,
  // To tools that trim, decode or expand a path.
  /^\s|\s$|^file:|^@~?$|%2[eEfF]|%5[cC]|^(?:\$\{?|%)[A-Z]{3}/,
];

/** Whether it is known which folder this is in. `.*` can stand for `..`. */
const isPlaced = (path: Shape): boolean =>
  !/[\uFDD0\uFDD1\0]|\/\.\.(?:\/|$)|(?:^|\/)\.[\uFDD2\uFDD3]/.test(path) &&
  !path.split('/').some((name) => misleading.some((form) => form.test(name)));

/** An active one is on `PATH`, and even `pip list` runs what is in it. */
const inPythonEnvironment = /\/(?:\.?venv\/(?:bin\/|Scripts\/|pyvenv\.cfg$)|site-packages\/)/i;

/** Whether a grant for a place may cover a change to this file. */
export const isOrdinaryFile = (path: Shape): boolean =>
  isPlaced(path) &&
  !isConfiguration(path) &&
  !isCredential(path) &&
  !inPythonEnvironment.test(path);

const memoryFolder =
  /\/\.claude\/(?:projects\/[\w-]+\/memory|agent-memory(?:-local)?\/[\w-]+)(?=\/[\w-]+\.md$)/;

/** Whether it is a note that Claude Code keeps for its later sessions. */
export const isMemory = (path: Shape): boolean =>
  memoryFolder.test(path) && isOrdinaryFile(path.replace(memoryFolder, ''));

/** `onTrial` is told of each part of a glob that has to be tried against every pattern. */
export type FileTest = (path: Shape, onTrial?: (part: Shape) => void) => boolean;

/** Whether a path fits one of these patterns, or is a glob that could, short of a bare `*`. */
export function anyFileOf(patterns: readonly string[]): FileTest {
  const lower = patterns.map(folded);
  const tests = lower.map((pattern) => {
    const glob = pattern.replaceAll('*', STAR);
    const [ending = '', ...others] = pattern.split(/[*/]/).reverse();
    const runs = others.filter(Boolean);
    return (path: string) =>
      path.endsWith(ending) &&
      runs.every((run) => path.includes(run)) &&
      (globMatches(glob, path) || globMatches(glob, `/${path}`));
  });
  const samples = lower.map((pattern) => pattern.replaceAll('*', '').split('/').filter(Boolean));
  const endings = `/${samples.map((sample) => sample.at(-1)).join('/')}/`;
  // A number that is not written out stands for the digits beside it too.
  const mayEndSample = (part: Shape) =>
    !/^\uFDD2*(?:\uFDD2\.\uFDD2)?$/.test(part) &&
    (part.includes(DIGITS) || endings.includes(/[^\uFDD2\uFDD3]{2,}/.exec(`/${part}/`)?.[0] ?? ''));

  return (written, onTrial) => {
    const path = folded(written);
    if (tests.some((fits) => fits(path))) return true;
    const parts = isGlob(path) ? path.split('/') : [];
    return parts.some((part, end) => {
      if (!mayEndSample(part)) return false;
      onTrial?.(part);
      return samples.some((sample) =>
        sample.every((name, i) => expandsTo(parts[end + 1 - sample.length + i] ?? '', name)),
      );
    });
  };
}
