import type { Problem } from '../../base/error.ts';
import { entryOf } from '../../base/maps.ts';
import { isStub } from '../../core/spec/model.ts';
import { defaultJudge, judgesOf, opponentsOf, questionsOf } from '../../plan/grading-plan.ts';
import { isFreeMode } from '../../plan/options.ts';
import type { Cell } from '../../plan/plan.ts';
import { endpointProblems } from '../../providers/endpoint.ts';
import type { KeyPath } from '../../suite/findings.ts';
import { locate, taskPath } from '../../suite/locate.ts';
import type { Task } from '../../suite/types.ts';
import type { CassetteStore, Project, RunChoices } from '../context.ts';
import { needsKeys } from './needs-keys.ts';

/** What would stop a judge, found before any trial runs. `isStored` is for trials that have all run already. */
export async function judgeProblems(
  cells: readonly Cell[],
  context: Project & RunChoices & CassetteStore,
  isStored: boolean,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  const told = new Set<string>();
  const variantsOf = new Map<Task, string[]>();
  for (const { task, variant } of cells) entryOf(variantsOf, task, () => []).push(variant);
  const checksKeys = isStored ? !isFreeMode(context.mode) : needsKeys(cells, context);
  for (const cell of cells) {
    const { suite, task } = cell;
    const report = async (message: string, at?: KeyPath) => {
      if (told.size === told.add(message).size) return;
      const isWritten = suite.tasks.includes(task);
      problems.push(
        ...(isWritten ? await locate(suite, [{ at: at ?? taskPath(suite, task), message }]) : [{ message }]),
      );
    };
    if (!defaultJudge(cell) && questionsOf(task).some(({ model, panel }) => !model && !panel)) {
      await report(missingJudge(task, isStored));
    }
    if (checksKeys) {
      for (const spec of judgesOf(cell).filter((judge) => !isStub(judge))) {
        const at = spec === suite.judge ? ['judge'] : undefined;
        for (const message of endpointProblems(spec, context.env)) await report(`for the judge: ${message}`, at);
      }
    }
    const variants = variantsOf.get(task) ?? [];
    for (const opponent of opponentsOf(task)) {
      if (!variants.includes(opponent))
        await report(`\`versus: ${opponent}\` is no variant here; there is: ${variants.join(', ')}`);
      else if (!isStored && variants[0] !== opponent)
        await report(
          `a task can be compared with one variant in a run, not with ${opponentsOf(task).join(' and ')}; use \`evals grade\` for the others`,
        );
    }
  }
  return problems;
}

/** Whoever wrote `rubric: agent` wrote no `judge` grader, so the criteria are named. */
function missingJudge(task: Task, isStored: boolean): string {
  const asking = Object.entries(task.rubric?.criteria ?? {})
    .filter(
      ([name, criterion]) =>
        questionsOf({ ...task, rubric: { criteria: { [name]: criterion } } }).length >
        questionsOf({ ...task, rubric: undefined }).length,
    )
    .map(([name]) => name);
  const remedy = `${isStored ? 'pass --judge anthropic/ID, or ' : ''}add \`judge: anthropic/ID\` or the like to the suite`;
  if (asking.length === 0) return `a \`judge\` grader needs a model: ${remedy}`;
  return `the rubric asks a judge about ${asking.join(', ')}, which needs a model: ${remedy}. A rubric with \`extends\` can drop a criterion, as in \`${asking[0]}: false\``;
}
