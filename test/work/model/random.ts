/** The same seed gives the same choices. */
export function randomFrom(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  function below(limit) {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * limit);
  }
  const pick = (list) => list[below(list.length)];
  return {
    below,
    pick,
    oneIn: (count) => below(count) === 0,
    weighted: (weights) => pick(Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name))),
  };
}
