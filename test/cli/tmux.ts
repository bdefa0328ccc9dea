import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';

/** Runs a program in a terminal of its own tmux server, which ends with the test. */
export function terminal(argv, { columns, rows, cwd = tmpdir(), env = {} }) {
  const home = mkdtempSync(join(tmpdir(), 'retake-tmux-'));
  const options = { cwd, encoding: 'utf8', env: { PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8', ...env } };
  const tmux = (...args) => execFileSync('tmux', ['-u', '-S', join(home, 's'), '-f', '/dev/null', ...args], options);
  tmux('new-session', '-d', '-x', `${columns}`, '-y', `${rows}`, ...argv, ';', 'set', 'remain-on-exit', 'on');
  onTestFinished(() => {
    // Some programs outlive their terminal.
    const [isDead, pid] = tmux('display', '-p', '#{pane_dead} #{pane_pid}').split(' ').map(Number);
    if (!isDead) spawnSync('kill', ['-KILL', `${pid}`]);
    tmux('kill-server');
    rmSync(home, { recursive: true, force: true });
  });
  return {
    press: (key) => tmux('send-keys', key),
    /** The screen once it shows `text`. Lines that the terminal had to cut are joined again. */
    shows: (text, ...flags) =>
      vi.waitFor(
        () => {
          const screen = tmux('capture-pane', '-p', '-J', ...flags);
          if (!screen.includes(text)) throw new Error(`the screen does not show ${text}:\n${screen}`);
          return screen;
        },
        { timeout: 50_000, interval: 200 },
      ),
  };
}
