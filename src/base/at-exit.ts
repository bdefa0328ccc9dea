const pending = new Set<() => void>();

/** The newest goes first: a process must be gone before the folder that it writes to. */
function runPending(): void {
  for (const cleanUp of [...pending].reverse()) cleanUp();
}

/** Runs `cleanUp` if the process exits first, as on a second Ctrl-C. Call the result once that is no longer needed. */
export function atExit(cleanUp: () => void): () => void {
  if (pending.size === 0) process.on('exit', runPending);
  pending.add(cleanUp);
  return () => {
    pending.delete(cleanUp);
    if (pending.size === 0) process.off('exit', runPending);
  };
}
