import { shortHash } from './hash.ts';

const RESERVED_ON_WINDOWS = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/;

/**
 * A file name that is unique to `name`, on case-insensitive file systems too, and cannot escape its folder.
 * Plain lower-case names stay as they are. Stored files are found by it, so it must never change.
 */
export function safeFileName(name: string): string {
  if (/^[a-z0-9]([a-z0-9._-]{0,78}[a-z0-9])?$/.test(name) && !RESERVED_ON_WINDOWS.test(name)) return name;
  const readable = name
    .toLowerCase()
    .replace(/[^a-z0-9_]+/g, '-')
    .slice(0, 60)
    .replace(/^-|-$/g, '');
  return `${readable}+${shortHash(name).slice(0, 12)}`;
}
