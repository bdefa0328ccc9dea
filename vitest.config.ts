import { defineConfig } from 'vitest/config';

const SLOW = 'test/**/*.slow.test.ts';
const timeouts = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    // Tests mostly wait for the command, so no core is kept free.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: ['test/agents/**', 'test/corpus/**', 'test/live/**', SLOW],
          // No test mocks a module, so files can share what is loaded.
          isolate: false,
          ...timeouts,
        },
      },
      { test: { name: 'slow', include: [SLOW], testTimeout: 180_000, hookTimeout: 60_000 } },
      { test: { name: 'agents', include: ['test/agents/**/*.test.ts'], testTimeout: 300_000 } },
      { test: { name: 'live', include: ['test/live/**/*.test.ts'], testTimeout: 300_000 } },
      { test: { name: 'corpus', include: ['test/corpus/**/*.test.ts'], ...timeouts } },
    ],
  },
});
