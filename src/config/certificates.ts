import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { ConfigError, messageOf } from '../core/errors.js';
import { readText } from './files.js';
import type { Settings } from './settings.js';

/** The listener's certificate and key, known to belong together. */
export function readKeyPair(tls: NonNullable<Settings['tls']>): { cert: string; key: string } {
  const pair = { cert: readCertificates(tls.cert), key: readText(tls.key) };
  try {
    createSecureContext(pair);
  } catch (error) {
    throw new ConfigError(
      `${tls.key}: tls.key: Give the unencrypted PEM key of ${tls.cert} (${messageOf(error)}).`,
    );
  }
  return pair;
}

/** Node skips a file that holds no certificate, and every connection then fails without a hint. */
export function readCertificates(path: string): string {
  const pem = readText(path);
  try {
    new X509Certificate(pem);
  } catch {
    throw new ConfigError(`${path}: This holds no certificate. Give a PEM file.`);
  }
  return pem;
}
