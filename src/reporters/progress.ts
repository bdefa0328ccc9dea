import { countRow, emptyTotals, type Totals } from '../analysis/summary/scores.ts';
import { plural } from '../base/text.ts';
import { formatCount, formatDuration } from '../core/figures.ts';
import type { Env } from '../core/run.ts';
import type { TrialRow } from '../core/trial.ts';
import { statusCounts } from './score-figures.ts';
import { isTerminal, type OutputStream, type Style, styleFor, visibleLength } from './style.ts';
import { painted } from './terminal-text.ts';

const BAR_EVERY_MS = 100;
const LINE_EVERY_MS = 15_000;
const BAR_COLUMNS = 24;
const CLEAR_LINE = '\r\x1b[2K';

export interface Progress {
  start(total: number): void;
  add(row: TrialRow): void;
  /** Takes the bar away. Safe to call twice, or without `start`. */
  stop(): void;
}

/** A bar on a terminal; elsewhere, and in CI, a line at the start and one every 15 seconds. */
export function createProgress(stream: OutputStream, env: Env): Progress {
  const hasBar = isTerminal(stream, env) && (!env.CI || env.CI === 'false');
  const everyMs = hasBar ? BAR_EVERY_MS : LINE_EVERY_MS;
  const totals = emptyTotals();
  let timer: NodeJS.Timeout | undefined;
  let [total, startedAt, drawnAt] = [0, 0, 0];

  function draw(): void {
    drawnAt = Date.now();
    timer?.refresh();
    // Asked each time, since a window can be resized.
    const style = styleFor(stream, env);
    const elapsed = formatDuration(drawnAt - startedAt);
    if (hasBar) stream.write(CLEAR_LINE + barLine(totals, total, elapsed, style));
    else stream.write(`${fraction(totals, total)} trials after ${elapsed}: ${painted(statusCounts(totals), style)}\n`);
  }

  return {
    start(trials) {
      total = trials;
      startedAt = drawnAt = Date.now();
      if (!hasBar) stream.write(`Running ${plural(total, 'trial')}\n`);
      timer = setInterval(draw, everyMs).unref();
    },
    add(row) {
      countRow(totals, row);
      // An adaptive run may play more trials than it planned at the start.
      total = Math.max(total, totals.trials);
      // Stub trials may never yield to the event loop, so the timer alone is not enough.
      if (timer && Date.now() - drawnAt >= everyMs) draw();
    },
    stop() {
      if (timer && hasBar && drawnAt > startedAt) stream.write(CLEAR_LINE);
      clearInterval(timer);
      timer = undefined;
    },
  };
}

function fraction({ trials }: Totals, total: number): string {
  return `${formatCount(trials)}/${formatCount(total)}`;
}

/** Always narrower than the window: a line that wraps cannot be redrawn. */
function barLine(totals: Totals, total: number, elapsed: string, style: Style): string {
  const text = `${fraction(totals, total)}  ${painted(statusCounts(totals), style)}  ${style.dim(elapsed)}`;
  const columns = Math.min(BAR_COLUMNS, style.width - visibleLength(text) - 2);
  if (columns < 4) return fraction(totals, total).slice(0, style.width - 1);
  const filled = Math.floor(columns * Math.min(1, totals.trials / Math.max(1, total)));
  return `${style.cyan('█'.repeat(filled))}${style.dim('░'.repeat(columns - filled))} ${text}`;
}
