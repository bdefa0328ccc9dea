import { abandonWaits } from '../base/stalled.ts';
import { EXIT } from '../core/run.ts';

/** Long enough for a user's sandbox to stop a container. */
const MODULE_GRACE_MS = 10_000;

/** Fires on Ctrl-C, SIGTERM or a closed terminal, so that the command can save its work. A second one, later, exits at once. */
export function listenForInterrupt(): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const onSignal = () => {
    // Under `npm start` one Ctrl-C arrives twice: from the terminal, and passed on by npm.
    if (controller.signal.aborted && Date.now() - firstAt > 500) process.exit(EXIT.interrupted);
    if (!firstAt) setInterval(abandonWaits, MODULE_GRACE_MS).unref();
    firstAt ||= Date.now();
    controller.abort();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal).on('SIGHUP', onSignal);
  return controller.signal;
}
