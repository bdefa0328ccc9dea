import type { Scores } from '../../analysis/summary/scores.ts';
import { formatCount, formatPercent } from '../../core/figures.ts';
import type { Usage } from '../../core/model/usage.ts';

export function formatDate(iso: string): string {
  return new Date(iso).toLocaleString(undefined, {
    month: 'short',
    day: 'numeric',
    hour: 'numeric',
    minute: '2-digit',
  });
}

export const formatRate = (rate: number | null | undefined) => (typeof rate === 'number' ? formatPercent(rate) : '–');

export const formatTokens = ({ input, output }: Usage) => `${formatCount(input)} in, ${formatCount(output)} out`;

export const formatInterval = ({ interval }: Scores) => interval?.map(formatPercent).join(' – ') ?? '';

/** A difference between two rates, in percentage points. */
export function formatPoints(delta: number): string {
  const size = Math.abs(delta * 100).toFixed(1);
  return size === '0.0' ? size : `${delta < 0 ? '−' : '+'}${size}`;
}

export const formatP = (p: number) => (p < 0.001 ? '<0.001' : p.toFixed(3));
