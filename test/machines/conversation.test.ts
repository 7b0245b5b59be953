import { describe, expect, test } from "vitest";
import { conversationMachine } from "../../machines/conversation.ts";
import { edgePaths, unvisited } from "../support/paths.ts";
import { World } from "../support/world.ts";

const JOBS = ["a", "b", "c"];

function offer(snapshot, { used = 0, stopped }) {
  const { current, queue } = snapshot.context;
  if (stopped && current) return [{ type: "jobEnded", job: current, byItself: true }];
  const open = snapshot.matches("open");
  return [
    ...(used < JOBS.length
      ? (used === 0 ? [true] : [true, false]).map((mayWait) => ({ type: "enqueue", job: JOBS[used], mayWait }))
      : []),
    ...queue.map((job) => ({ type: "abort", job, force: false })),
    current && { type: "jobEnded", job: current },
    used > 0 && open && { type: "sessionLost" },
    used > 0 && { type: "close" },
  ].filter(Boolean);
}

const note = (notes, { type }) => ({
  used: (notes.used ?? 0) + Number(type === "enqueue"),
  stopped: type === "close" || type === "sessionLost",
});

async function walk(steps) {
  await using world = await World.open({ canResume: false, auto: ["open", "cancel", "hangUp", "kill"] });
  const { user } = world;
  const jobs = new Map();

  for (const { event, snapshot, passing, refusal } of steps) {
    const actions = {
      async enqueue() {
        const options = { prompt: event.job, onBusy: event.mayWait ? "queue" : "fail" };
        const job = await (jobs.size === 0 ? world.run(options) : world.send("fake-1", options)).catch(
          (error) => error,
        );
        expect(job.code).toBe(refusal);
        if (!refusal) jobs.set(event.job, job.id);
      },
      abort: () => user.cancel(jobs.get(event.job)),
      jobEnded: () => world.child("fake-1").finish(),
      sessionLost: () => world.child("fake-1").die(),
      close: () => user.closeConversation("fake-1"),
    };
    if (!event.byItself) await world.rest(await actions[event.type]());
    if (passing) continue;

    const { current, queue } = snapshot.context;
    const listing = await user.list({ all: true });
    const having = (status) => listing.jobs.filter((job) => job.status === status).map(({ id }) => id);
    expect(listing.conversations[0].state).toBe(snapshot.value.open ?? snapshot.value);
    expect(having("running")).toEqual(current ? [jobs.get(current)] : []);
    expect(having("queued")).toEqual(queue.map((name) => jobs.get(name)));
    expect(world.children[0].prompts, "the order of turns").toEqual(
      world.children[0].prompts.toSorted((a, b) => a.localeCompare(b)),
    );
  }
}

describe("a conversation", () => {
  const paths = edgePaths(conversationMachine, { input: { handle: "fake-1", stored: "open" }, offer, note });

  test("has paths through every state that it can rest in", () => {
    expect(unvisited(conversationMachine, paths)).toEqual(["conversation.loaded"]);
  });

  test.each(paths.map(({ story, steps }) => [story, steps]))("%s", (_, steps) => walk(steps));
});
