import { createJiti } from 'jiti';

const RUNS = 1000;
const SIZES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

const percent = (share) => `${(share * 100).toFixed(1)}%`;

export default async function* baselineGate() {
  const { breakFirstTask, mixedSuite, simulateFlow } = await createJiti(import.meta.url).import(
    '../../test/stats/simulation.ts',
  );
  for (const isAdaptive of [false, true]) {
    for (const trials of SIZES) {
      const flow = { rates: mixedSuite(20), baselineTrials: 5, isAdaptive, trials, runs: RUNS, seed: trials };
      const broken = await simulateFlow({ ...flow, change: breakFirstTask });
      const unchanged = await simulateFlow(flow);
      yield {
        name: `baseline gate, ${isAdaptive ? 'adaptive' : 'fixed'}, ${trials} a task`,
        value: `${percent(broken.green)} of breaks pass, ${percent(1 - unchanged.green)} false stops, ${unchanged.extras.toFixed(1)} extra trials`,
        target: '1% and 5%',
        met: broken.green <= 0.01 && unchanged.green >= 0.95 && broken.disagreed + unchanged.disagreed === 0,
      };
    }
  }
}
