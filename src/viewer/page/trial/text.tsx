import { useState } from 'preact/hooks';
import { isRecord, stringifyJson } from '../../../base/json/json.ts';
import { clip, plural } from '../../../base/text.ts';

const SHOWN = { prose: { lines: 40, chars: 6000 }, code: { lines: 12, chars: 1500 } };

/**
 * Controls, and the invisible characters that hide or reorder text. Joiners and direction marks are left, as normal
 * spelling.
 */
const UNSEEN = /((?![\t\n]|\r\n)[\p{Cc}\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff\u{e0000}-\u{e007f}])/u;

/** Someone else's text, as text, with nothing in it hidden. */
export function Plain({ text }: { text: string }) {
  return (
    <>
      {text.split(UNSEEN).map((piece, place) =>
        place % 2 === 0 ? (
          piece
        ) : (
          <span key={place} class="unseen">
            U+{piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}
          </span>
        ),
      )}
    </>
  );
}

/** A long text shows its start, and the rest on request. */
export function Text({ text, kind = 'prose' }: { text: string; kind?: keyof typeof SHOWN }) {
  const [isWhole, setWhole] = useState(false);
  const { lines, chars } = SHOWN[kind];
  const start = clip(text, chars).split('\n', lines).join('\n');
  const isLong = start.trimEnd() !== text.trimEnd();
  return (
    <div class={kind}>
      <div class="text" dir={kind === 'prose' ? 'auto' : undefined}>
        <Plain text={isWhole ? text : start} />
      </div>
      {isLong && (
        <button type="button" class="link" onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show less' : `Show all ${plural(text.length, 'character')}`}
        </button>
      )}
    </div>
  );
}

export function Value({ value }: { value: unknown }) {
  const line = typeof value === 'string' ? value : (stringifyJson(value) ?? '');
  return (
    <Text kind="code" text={typeof value === 'string' || line.length <= 80 ? line : stringifyJson(value, null, 2)} />
  );
}

/** An object as one row a key, where a string needs no escapes. */
export function Fields({ value }: { value: unknown }) {
  if (!isRecord(value)) return <Value value={value} />;
  return (
    <dl class="fields">
      {Object.entries(value).map(([name, field]) => (
        <div key={name}>
          <dt>
            <Plain text={name} />
          </dt>
          <dd class={typeof field === 'string' ? '' : 'literal'}>
            <Value value={field === '' ? '""' : field} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
