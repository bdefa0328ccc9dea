import type { Check } from '../../analysis/summary/thresholds.ts';
import type { VariantComparison } from '../../analysis/summary/variant-comparisons.ts';
import { formatCost, formatCount, joinPresent } from '../../core/figures.ts';
import { formatP, formatPoints, formatRate } from './format.ts';
import { Card, Pill, Table } from './parts.tsx';

export function Comparisons({ comparisons }: { comparisons: VariantComparison[] }) {
  if (comparisons.length === 0) return null;
  return (
    <Card title="Is the gap real?" note="over the tasks that both variants have graded">
      <Table head={['Variant', 'Finding', 'Points', '95% interval', 'p', 'Tasks']}>
        {comparisons.map(({ variant, against, finding, delta, interval, p_value, tasks }) => (
          <tr key={`${variant} ${against}`}>
            <td>
              {variant} <span class="muted">against {against}</span>
            </td>
            <td>
              <Pill state={finding} />
            </td>
            <td>{delta === null ? '–' : formatPoints(delta)}</td>
            <td class="muted">{interval?.map(formatPoints).join(' to ')}</td>
            <td>{p_value === null ? '–' : formatP(p_value)}</td>
            <td>{formatCount(tasks)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function figureOf({ metric }: Check, value: number | null): string {
  if (metric === 'critical') return `${value ?? '–'} failed`;
  return metric.endsWith('usd') ? formatCost(value) : formatRate(value);
}

export function Thresholds({ checks }: { checks: Check[] }) {
  if (checks.length === 0) return null;
  return (
    <Card title="Thresholds">
      <Table head={['Of', 'Measure', 'Limit', 'Value', 'Result']}>
        {checks.map((check, place) => (
          <tr key={place}>
            <td class="main-cell">{joinPresent([check.suite, check.task, check.variant])}</td>
            <td>{joinPresent([check.metric, !!check.k && `k = ${check.k}`], ', ')}</td>
            <td>{figureOf(check, check.limit)}</td>
            <td>{figureOf(check, check.value)}</td>
            <td>
              <Pill state={check.result} /> {!check.gates && <span class="muted small">does not decide the run</span>}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
