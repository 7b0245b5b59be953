import { describe, expect, test } from "vitest";
import { approvalMachine } from "../../machines/approval.ts";
import { attachmentMachine } from "../../machines/attachment.ts";
import { childMachine } from "../../machines/child.ts";
import { conversationMachine } from "../../machines/conversation.ts";
import { jobMachine } from "../../machines/job.ts";
import { improvise, simulate } from "../../src/testing/simulator/simulate.ts";
import { play, reciting } from "../../src/testing/simulator/story.ts";
import { watchTransitions } from "../support/coverage.ts";
import { World } from "../support/world.ts";

const run = (as, more) => ({ do: "run", as, agent: "plain", approve: "ask", ...more });
const delegate = (by, as) => ({ ...run(as), do: "delegate", by });

async function holds(...moves) {
  expect(await play(reciting(moves))).toEqual({ story: moves, breach: undefined });
}

/** Transitions that need a schema, an option or a race that the simulator's moves lack. */
async function walkTheRest() {
  await using world = await World.open();
  const job = await world.run({ schema: { type: "object" } });
  await expect(world.send("fake-1", { onBusy: "fail" })).rejects.toMatchObject({ code: "conversation.busy" });
  await world.rest(world.child("fake-1").finish());
  expect(world.child("fake-1").prompts[1]).toMatch(/^\[agentctl repair\]/);

  // A result can arrive in the very step that closes its parent's conversation.
  const conversation = world.supervisor.conversations.get("fake-1").actor;
  world.supervisor.interpreter.step(() => [{ type: "close" }, { type: "owe", job: job.id }].forEach(conversation.send));
  await world.advance(10_000);
  expect(await world.user.result(job.id)).toMatchObject({ status: "cancelled", reports: [] });
}

/** The simulator has no remote agents. Their part of the job's chart is walked here, and acted out in test/trust. */
async function walkRejoining() {
  await using world = await World.open();
  let unplaced = false;
  const walk = (...events) => {
    const commands = [];
    const actor = world.supervisor.interpreter.spawn(jobMachine, {
      input: { depth: 1, limits: { timeout: 1000, stallTimeout: 1000 }, budget: null, durable: "rejoins", unplaced },
      perform: ({ type, outcome }) => void commands.push(outcome?.status ?? type),
    });
    events.forEach((event) => actor.send(typeof event === "string" ? { type: event } : event));
    return commands.filter((command) => !/withdraw|stopDescendants/.test(command));
  };
  const stop = { type: "stop", outcome: { status: "cancelled" }, force: true };
  const end = (status) => ({ type: "turnEnded", outcome: { status } });
  expect(walk("rejoined", "shutdown", end("completed"))).toEqual(["enqueue", "announce", "completed", "settle"]);
  expect(walk(stop)).toEqual(["enqueue"]);
  unplaced = true;
  expect(walk("rejoined", "placed")).toEqual(["enqueue", "announce", "markStarted"]);
  unplaced = false;
  expect(walk(stop, "rejoined", end("completed"))).toEqual(["enqueue", "abortTurn", "cancelled", "settle"]);
  expect(walk(end("failed"))).toEqual(["enqueue", "failed", "settle"]);
}

test("a seeded slice keeps the five promises, and walks every transition of the core's machines", async () => {
  const unwalked = watchTransitions(jobMachine, childMachine, conversationMachine, approvalMachine, attachmentMachine);
  expect(unwalked().length).toBeGreaterThan(100);
  expect(await simulate({ seed: 1, runs: 600 })).toMatchObject({ runs: 600, violations: [] });
  await walkTheRest();
  await walkRejoining();
  expect(unwalked()).toEqual([]);
});

test("a seed is always the same story, and no other seed's", async () => {
  const [first, again, next] = [await improvise(7), await improvise(7), await improvise(8)];
  expect(again).toEqual(first);
  expect(next).not.toEqual(first);
});

describe("what the simulator has found", () => {
  test("a turn that is stopped in the step that begins it gets no prompt", () =>
    holds(run("A", { close: true }), { do: "send", as: "B", on: "A", by: "the user" }));

  test("a report that a crash catches in the queue still names its results", () =>
    holds(
      run("A"),
      delegate("A", "B"),
      { do: "finish", by: "A" },
      { do: "crash", steps: 0 },
      ...["C", "D", "E"].map((name) => run(name)),
      delegate("C", "F"),
      { do: "inquire", on: "A" },
      { do: "crash", steps: 0 },
    ));
});
