import { structuredPatch } from 'diff';
import { useMemo, useState } from 'preact/hooks';
import { plural } from '../../../base/text.ts';
import { joinPresent } from '../../../core/figures.ts';
import type { FileChange, FileContent } from '../../../core/tool.ts';
import { Fold } from '../parts.tsx';
import { Plain, Text } from './text.tsx';

const LINES_AT_FIRST = 200;
const OPEN_FILES = 8;
const MAX_EDITS = 2000;
const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'gap', '\\': 'gap' };

interface Line {
  sign: string;
  text: string;
  before?: number | undefined;
  after?: number | undefined;
}

function textOf(content: FileContent | null): string {
  if (!content) return '';
  if ('link' in content) return `link to ${content.link}\n`;
  return 'text' in content ? content.text : '';
}

/** Undefined where the two differ too much to align quickly. */
function linesOf({ path, before, after }: FileChange): Line[] | undefined {
  const patch = structuredPatch(path, path, textOf(before), textOf(after), '', '', {
    context: 3,
    maxEditLength: MAX_EDITS,
  });
  return patch?.hunks.flatMap(({ oldStart, newStart, lines }, place) => {
    const next = { before: oldStart, after: newStart };
    const numbered = lines.map((line) => {
      const sign = line.charAt(0);
      return {
        sign,
        text: line.slice(1).replace(/\r$/, '␍'),
        before: ' -'.includes(sign) ? next.before++ : undefined,
        after: ' +'.includes(sign) ? next.after++ : undefined,
      };
    });
    return place > 0 ? [{ sign: '@', text: '⋯' }, ...numbered] : numbered;
  });
}

function describe({ before, after }: FileChange): string {
  const isExecutable = (content: FileContent) => 'executable' in content;
  const modeChanged = before && after && isExecutable(before) !== isExecutable(after);
  return joinPresent([
    !before && 'new',
    !after && 'deleted',
    [before, after].some((content) => content && 'base64' in content) && 'binary',
    modeChanged && (isExecutable(after) ? 'made executable' : 'no longer executable'),
  ]);
}

function FileDiff({ change, open }: { change: FileChange; open: boolean }) {
  const lines = useMemo(() => linesOf(change), [change]);
  const [limit, setLimit] = useState(LINES_AT_FIRST);
  const count = (wanted: string) => lines?.filter(({ sign }) => sign === wanted).length ?? 0;
  const summary = (
    <>
      <code>
        <Plain text={change.path} />
      </code>
      <span class="muted">{describe(change)}</span>
      <span class="spacer" />
      {count('+') > 0 && <span class="good">+{count('+')}</span>}
      {count('-') > 0 && <span class="bad">−{count('-')}</span>}
    </>
  );
  return (
    <Fold class="file" summary={summary} open={open}>
      {!lines && (
        <Fold summary="Too many changes to align. Before">
          <Text kind="code" text={textOf(change.before)} />
        </Fold>
      )}
      {!lines && (
        <Fold summary="After">
          <Text kind="code" text={textOf(change.after)} />
        </Fold>
      )}
      {lines?.slice(0, limit).map(({ sign, text, before, after }, place) => (
        <div key={place} class={`diff-line ${KINDS[sign] ?? ''}`}>
          <span>{before}</span>
          <span>{after}</span>
          <span>{'+-'.includes(sign) && sign}</span>
          <span class="text">
            <Plain text={text} />
          </span>
        </div>
      ))}
      {lines && lines.length > limit && (
        <button type="button" class="link" onClick={() => setLimit(lines.length)}>
          Show all {plural(lines.length, 'line')}
        </button>
      )}
    </Fold>
  );
}

export function FileDiffs({ files = [] }: { files: FileChange[] | undefined }) {
  return (
    <>
      {files.map((change) => (
        <FileDiff key={change.path} change={change} open={files.length <= OPEN_FILES} />
      ))}
    </>
  );
}
