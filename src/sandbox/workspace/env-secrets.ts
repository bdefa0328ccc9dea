import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parse } from 'dotenv';
import { findSecrets, guardsNothing } from '../../core/secrets/values.ts';

const ENV_FILE = /(^|\/)\.env\.[^/]+$|\.env$/i;
/** Made to be shared: its values are placeholders, in any wording. */
const TEMPLATE = /(^|[/._-])(example|sample|template|dist)(\.env)?$/i;
const REFERENCE = /^\$\{\w+\}$/;

export const isEnvFile = (path: string) => ENV_FILE.test(path) && !TEMPLATE.test(path);

/** By the rules for the environment. */
export function secretsInEnvText(text: string): string[] {
  return findSecrets(parse(text)).filter((value) => !guardsNothing(value) && !REFERENCE.test(value));
}

/** A fixture may hold any bytes under such a name, or a link to a folder or to nothing, so none of these is refused. */
export function secretsInEnvFile(file: string): string[] {
  return existsSync(file) && statSync(file).isFile() ? secretsInEnvText(legacyHookDecode(readFileSync(file))) : [];
}

/** In the project's own folder, such as `.env.local`: Retake does not load these, but a tool may. */
export function secretsInEnvFilesOf(folder: string): string[] {
  return readdirSync(folder)
    .filter(isEnvFile)
    .flatMap((name) => {
      try {
        return secretsInEnvFile(join(folder, name));
      } catch (error) {
        // Tools run with our rights, so they cannot read it either.
        if ((error as NodeJS.ErrnoException).code === 'EACCES') return [];
        throw error;
      }
    });
}
