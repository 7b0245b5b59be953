import { describe, expect, test } from "vitest";
import { workspaceMachine } from "../../machines/workspace.ts";
import { firstTransition, nextTransition, throwIfRefused } from "../../src/core/runtime/transition.ts";

const READY = { path: "/w", handle: "a-1", discarded: false };
const entered = (lineage, writes = true) => ({ type: "entered", occupant: { job: lineage[0], lineage, writes } });
const begin = (act, by = []) => ({ type: "begin", act, by });
const admit = (by, writes = true) => ({ type: "admit", by, writes });

/** The state after these events, or the code of the refusal of the last. */
function after(events, input = READY) {
  const last = events.reduce(
    ([snapshot], event) => nextTransition(workspaceMachine, snapshot, event),
    firstTransition(workspaceMachine, input),
  );
  try {
    throwIfRefused(last);
    return last[0].value;
  } catch (error) {
    return error.code;
  }
}

describe("a workspace", () => {
  test.for([
    ["takes a later prompt of the conversation that works there", [entered(["a-1"]), admit(["a-1"])], "inUse"],
    ["takes a child of that conversation beside another", [entered(["b-1", "a-1"]), admit(["a-1"])], "inUse"],
    ["takes no second writer from elsewhere", [entered(["a-1"]), admit([])], "conversation.busy"],
    ["takes a reader beside a writer", [entered(["a-1"]), admit([], false)], "inUse"],
    ["takes a writer beside a reader", [entered(["b-1"], false), admit([])], "inUse"],
    ["is not applied while an agent works there", [entered(["a-1"]), begin("apply")], "conversation.busy"],
    ["is applied for the agent that works there", [entered(["a-1"]), begin("apply", ["a-1"])], "applying"],
    ["is ready when the last has left", [entered(["a-1"]), { type: "left", job: "a-1" }], "ready"],
    ["takes no job while it is applied", [begin("apply"), admit(["a-1"])], "conversation.busy"],
    ["is not discarded while it is updated", [begin("change"), begin("discard")], "conversation.busy"],
    ["is ready again after a discard that has failed", [begin("discard"), { type: "ended" }], "ready"],
    [
      "stays discarded after an apply",
      [begin("discard"), { type: "discarded" }, { type: "ended" }, begin("apply"), { type: "ended" }],
      "discarded",
    ],
  ])("%s", ([, events, expected]) => expect(after(events)).toBe(expected));

  test("that is discarded takes no job and no update", () => {
    const codes = [admit([]), begin("change")].map((event) => after([event], { ...READY, discarded: true }));
    expect(codes).toEqual(["conversation.closed", "usage.invalid"]);
  });

  test("is made for a conversation, or else removed", () => {
    const stories = [[admit([])], [{ type: "made", handle: "a-1" }], [{ type: "abandoned" }, { type: "removed" }]];
    expect(stories.map((events) => after(events, { ...READY, handle: null }))).toEqual([
      "conversation.busy",
      "ready",
      "removed",
    ]);
  });
});
