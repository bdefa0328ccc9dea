import type { StepAnswer, StepRequest, StepSource } from './journal.ts';

type Answer = StepAnswer | Promise<StepAnswer>;

/** How one use of a recording finds its answers, and what it does where there is none. */
export interface PlayerStrategy {
  /** The recorded answer to this request. */
  match(request: StepRequest): StepAnswer | undefined;
  miss(request: StepRequest): Answer;
  /** May also do a matched step for real, to check it or to keep a stub in step. By default, nothing runs. */
  hit?(request: StepRequest, recorded: StepAnswer): Answer;
}

/** Answers a journal's steps from something recorded. */
export function createPlayer(strategy: PlayerStrategy): StepSource {
  const answer = (request: StepRequest) => {
    const recorded = strategy.match(request);
    if (!recorded) return strategy.miss(request);
    return strategy.hit ? strategy.hit(request, recorded) : recorded;
  };
  // A strategy matches only steps of the request's own kind.
  return answer as StepSource;
}

/** Removes the first item that fits and returns it, so that each recorded answer is used once. */
export function takeFirst<T>(items: T[], fits: (item: T) => boolean): T | undefined {
  const index = items.findIndex(fits);
  return index < 0 ? undefined : items.splice(index, 1)[0];
}
