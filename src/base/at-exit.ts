const pending = new Set<() => void>();

/** Clean-ups run newest first: a process must be stopped before the folder that it writes to is removed. */
function runPending(): void {
  for (const cleanUp of [...pending].reverse()) cleanUp();
}

/** Runs `cleanUp` when the process exits, as on a second Ctrl-C. Returns a function that cancels this. */
export function atExit(cleanUp: () => void): () => void {
  if (pending.size === 0) process.on('exit', runPending);
  pending.add(cleanUp);
  return () => {
    pending.delete(cleanUp);
    if (pending.size === 0) process.off('exit', runPending);
  };
}
