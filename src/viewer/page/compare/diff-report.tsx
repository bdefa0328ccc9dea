import type { RunDiff } from '../../../analysis/compare/diff-types.ts';
import { diffReport } from '../../../reporters/report/diff.ts';
import { blocksOf } from '../../../reporters/report/model.ts';
import { Empty, Facts, Pill } from '../parts.tsx';
import { Blocks, Inline, NO_LIMITS } from '../report.tsx';
import { useRowKeys } from '../row-keys.ts';

export function DiffReport({ run, base, diff }: { run: string; base: string; diff: RunDiff }) {
  useRowKeys();
  const report = diffReport(diff, NO_LIMITS);
  const runs = { run, base };
  return (
    <>
      <Facts facts={{ Verdict: <Pill state={diff.verdict} />, Why: <Inline text={report.verdict.detail} /> }} />
      <Blocks blocks={blocksOf(report, ['findings'])} runs={runs} />
      {blocksOf(report, ['tasks']).length === 0 && (
        <Empty title="No task changed">Any transcript can still be opened side by side from its own page.</Empty>
      )}
      <Blocks blocks={blocksOf(report, ['tasks', 'configuration', 'shifts'])} runs={runs} />
    </>
  );
}
