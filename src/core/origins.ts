import { ConfigError } from './errors.js';

export type OriginMatcher = (origin: string) => boolean;

const listedOrigin = /^([a-z][a-z\d+.-]*):\/\/(\*\.)?([^\s/\\?#@*,]+)\/?$/i;
const subdomains = /^[a-z\d_-]+(\.[a-z\d_-]+)*$/;

/** An entry of the allow-list as a browser would spell it: lower case, no default port or slash. */
export function normalizeOrigin(entry: string): string {
  const [, scheme = '', wildcard = '', authority = ''] = listedOrigin.exec(entry.trim()) ?? [];
  if (!URL.canParse(`${scheme}://${authority}`)) {
    throw new ConfigError(
      'Write an origin with a scheme and no path, such as https://app.example.com, or https://*.example.com for its subdomains.',
    );
  }
  const { protocol, host, hostname } = new URL(`${scheme}://${authority}`);
  if (wildcard && !/\.[^.]|^localhost$/.test(hostname)) {
    throw new ConfigError('A wildcard needs a domain of yours, as in https://*.example.com.');
  }
  return `${protocol}//${wildcard}${host.toLowerCase()}`;
}

/** Whether an `Origin` header is on the list. `*.` stands for one or more subdomain labels. */
export function originMatcher(entries: readonly string[]): OriginMatcher {
  const origins = entries.map(normalizeOrigin);
  const exact = new Set(origins.filter((origin) => !origin.includes('*')));
  const wildcards = origins.filter((origin) => !exact.has(origin)).map((each) => each.split('*'));
  return (origin) =>
    exact.has(origin) ||
    wildcards.some(
      ([scheme = '', domain = '']) =>
        origin.startsWith(scheme) &&
        origin.endsWith(domain) &&
        subdomains.test(origin.slice(scheme.length, -domain.length)),
    );
}
