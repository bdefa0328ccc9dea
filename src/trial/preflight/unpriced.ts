/** Why a cost cap is refused for a model, and what to write. `namedModels` are those from `--model`. */
export function unpricedMessage(cap: string, id: string, namedModels: readonly string[]): string {
  const advice = namedModels.includes(id)
    ? '--model cannot give one, so leave that flag out and write the model in the suite: under `agent`, or under `variants` to compare it with others. Prices are'
    : 'Give one in the suite,';
  return (
    `${cap} cannot be enforced, because no price is known for ${id}. ${advice} in USD per million tokens, ` +
    `0 if it is free: model: { id: ${id}, price: { input: 1, output: 5 } }`
  );
}
