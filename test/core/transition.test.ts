import { expect, test, vi } from "vitest";
import { createMachine, emit, initialTransition, log, transition } from "xstate";
import { firstTransition, nextTransition } from "../../src/core/runtime/transition.ts";
import { playRandomStory } from "../../src/testing/simulator/simulate.ts";

vi.mock("../../src/core/runtime/transition.ts", { spy: true });

const essenceOf = ([{ value, context, status }, actions]) => ({
  snapshot: { value, context, status },
  actions: actions.map(({ type, params }) => ({ type, params })),
});

test("every step of 25 random stories is the one that XState's own functions give", async () => {
  for (let seed = 1; seed <= 25; seed++) await playRandomStory(seed);
  for (const [ours, theirs] of [
    [firstTransition, initialTransition],
    [nextTransition, transition],
  ]) {
    const { calls, results } = ours.mock;
    expect(calls.length).toBeGreaterThan(200);
    for (const [index, call] of calls.entries())
      expect(essenceOf(results[index].value)).toEqual(essenceOf(theirs(...call)));
  }
});

test.each([
  ["xstate.log", log("hello")],
  ["xstate.emit", emit({ type: "news" })],
  ["misspelt", "misspelt"],
])("an action that the interpreter would drop is an error: %s", (name, entry) => {
  expect(() => nextTransitionOf(entry)).toThrow(name);
});

function nextTransitionOf(actions) {
  const machine = createMachine({ on: { go: { actions } } });
  return nextTransition(machine, firstTransition(machine)[0], { type: "go" });
}
