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
