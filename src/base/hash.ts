import { hash } from 'node:crypto';

/** 64 bits of SHA-256: enough to tell contents apart, short enough to read. */
export function shortHash(text: string | Uint8Array): string {
  return hash('sha256', text, 'hex').slice(0, 16);
}
