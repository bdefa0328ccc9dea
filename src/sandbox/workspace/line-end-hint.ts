import { DriftError } from '../../base/error.ts';
import { shortHash } from '../../base/hash.ts';
import { entryOf } from '../../base/maps.ts';
import type { Fixture } from './fixture.ts';

const ADVICE =
  'Git may have converted them: mark the fixture `-text` in .gitattributes, as in `path/to/fixture/** -text`, and check it out again';

/** Hints cached by the diff that they explain, which is the same for every trial of a fixture. */
const hints = new WeakMap<Fixture, Map<string, string | undefined>>();

/** A fixture's drift shows only two hashes, and a checkout with other line ends is a cause that nobody can see. */
export function withLineEndHint(error: unknown, fixture: Fixture): unknown {
  if (!(error instanceof DriftError) || !error.diff) return error;
  const { message, turn, diff } = error;
  const known = hints.get(fixture) ?? new Map<string, string | undefined>();
  hints.set(fixture, known);
  const hint = entryOf(known, diff, () => hintFor(fixture, diff));
  return hint ? new DriftError(`${message}. ${hint}. ${ADVICE}`, { turn, diff }) : error;
}

function hintFor(fixture: Fixture, diff: string): string | undefined {
  for (const [entry, hash] of Object.entries(fixture.summary)) {
    if (!diff.includes(hash)) continue;
    const isGroup = entry.endsWith('/');
    const inGroup = (path: string) => entry === './' || path.startsWith(entry);
    for (const path of isGroup ? [...fixture.hashes.keys()].filter(inGroup) : [entry]) {
      const content = fixture.content(path);
      if (!content || !('text' in content)) continue;
      const hasCrlf = content.text.includes('\r\n');
      // A large fixture has one hash for many files, so there it is only a guess.
      if (isGroup && hasCrlf) return `${path} has CRLF line ends here`;
      const converted = hasCrlf ? content.text.replaceAll('\r\n', '\n') : content.text.replaceAll('\n', '\r\n');
      if (converted !== content.text && diff.includes(shortHash(`${content.executable ? 'x' : '-'}${converted}`))) {
        return `${path} differs only in its line ends, which are ${hasCrlf ? 'CRLF' : 'LF'} here`;
      }
    }
  }
  return undefined;
}
