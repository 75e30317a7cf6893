import { BlockList, isIP } from 'node:net';
import { ConfigError } from './errors.js';

export interface ListenAddress {
  /** Without the brackets of an IPv6 address. */
  readonly host: string;
  readonly port: number;
}

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

/** Takes a host as a URL or a socket spells it. No name but `localhost` is believed. */
export function isLoopback(hostname: string): boolean {
  const host = withoutBrackets(hostname).toLowerCase();
  const family = isIP(host);
  if (family === 0) return host === 'localhost';
  return loopback.check(host, family === 6 ? 'ipv6' : 'ipv4');
}

/** Reads `HOST:PORT`, with an IPv6 host in brackets. */
export function parseListen(address: string): ListenAddress {
  const [, host, port] = /^(\[[\da-f:.]+\]|[\w.-]+):(\d{1,5})$/i.exec(address.trim()) ?? [];
  if (host === undefined || Number(port) > 65_535) {
    throw new ConfigError('Write the address as HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080.');
  }
  return { host: withoutBrackets(host), port: Number(port) };
}

export function formatAddress({ host, port }: ListenAddress): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
