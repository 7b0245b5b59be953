import { describe, expect, test } from "vitest";
import { childMachine, RESTART_BACKOFF } from "../../machines/child.ts";
import { cancelled, failed } from "../../machines/domain/outcome.ts";
import { edgePaths, timers, unvisited } from "../support/paths.ts";
import { COMPLETED, World } from "../support/world.ts";

const clocks = { startTimeout: 60_000, stopGrace: 2000, idleTimeout: 600_000, conversationTimeout: 900_000 };
const failure = (code) => ({ code, message: "" });
const died = { type: "died", failure: failure("agent.exited") };
const startFailed = (code, retry) => ({ type: "startFailed", outcome: failed(failure(code)), retry });

function offerFor(canResume) {
  return (snapshot) => {
    const { wanted, session, outcome, forced } = snapshot.context;
    const at = (state) => snapshot.matches({ placed: state });
    if (at("busy") && session === "none") return [{ type: "prompted", byItself: true }];
    if (at({ starting: "overdue" })) return [{ ...startFailed("agent.start_timeout", false), byItself: true }];
    if (snapshot.matches("lost")) return [];
    return [
      ...timers(snapshot),
      !wanted && { type: "turn", clocks },
      wanted && outcome?.status !== "cancelled" && { type: "abort", force: false },
      wanted && !forced && (at("busy") || at("cancelling")) && { type: "abort", force: true },
      at("waitingForRoom") && { type: "room" },
      ...(at("starting")
        ? [{ type: "started", canResume }, startFailed("agent.exited", true), startFailed("agent.auth_required", false)]
        : []),
      at("starting") && session === "resumable" && startFailed("conversation.lost", false),
      (at("busy") || at("cancelling")) && { type: "turnEnded", outcome: COMPLETED },
      (at("busy") || at("cancelling") || at("idle") || at("stopping")) && !at({ stopping: "sweeping" }) && died,
      at({ busy: "working" }) && { type: "answered" },
      at("idle") && { type: "release" },
      at({ stopping: "sweeping" }) && { type: "swept" },
    ].filter(Boolean);
  };
}

/** What the fake must have been told last, in each state that tells it something. */
const ORDERS = {
  inTime: "open",
  working: "prompt",
  lingering: "prompt",
  cancelling: "cancel",
  hangingUp: "hangUp",
  terminating: "terminate",
  sweeping: "kill",
};

async function walk(steps, canResume) {
  await using world = await World.open({ auto: [], canResume, limits: { ...clocks, maxChildren: 1 } });
  const { supervisor } = world;
  // Someone else has the only place, until the path says that there is room.
  const occupant = { actor: { send() {} } };
  supervisor.slots.holders.add(occupant);
  let [job, before] = [];

  for (const { event, snapshot, passing } of steps) {
    const fake = world.child("fake-1");
    const actions = {
      turn: async () => (job = job ? await world.send("fake-1") : await world.run()),
      abort: () => supervisor.jobs.get(job.id).actor.send({ type: "stop", outcome: cancelled(""), force: event.force }),
      room() {
        supervisor.interpreter.step(() => supervisor.slots.holders.delete(occupant));
        supervisor.slots.holders.add(occupant);
      },
      started: () => fake.start(),
      startFailed: () => fake.failToStart(event.outcome.error.code),
      turnEnded: () => fake.finish(),
      answered: () => fake.host.answered(),
      died: () => fake.die(),
      release: () => supervisor.conversations.get("fake-1").child.actor.send(event),
      swept: () => fake.sweeping.resolve(),
    };
    if (event.delay) {
      const idleTimeout = canResume ? clocks.idleTimeout : clocks.conversationTimeout;
      await world.advance(
        { ...clocks, idleTimeout, backoff: RESTART_BACKOFF[before.context.restarts - 1] }[event.delay] - 1,
      );
      expect(supervisor.conversations.get("fake-1").child.actor.snapshot.value, "a timer fired early").toEqual(
        before.value,
      );
      await world.advance(1);
    } else if (!event.byItself) {
      await world.rest(await actions[event.type]());
    }
    before = snapshot;
    if (passing) continue;

    const [conversation] = (await world.user.list()).conversations;
    const real = supervisor.conversations.get("fake-1")?.child.actor.snapshot.value;
    expect(real ?? (conversation.state === "lost" ? "lost" : "absent")).toEqual(snapshot.value);
    expect((await world.user.result(job.id)).settled).toBe(!snapshot.context.wanted);
    const order = ORDERS[snapshot._nodes.find(({ type }) => type === "atomic").key];
    const dismissed = order === "prompt" && event.delay === "stopGrace";
    const heard = world.child("fake-1")?.heard.findLast((what) => dismissed || what !== "dismiss");
    expect(order && heard).toBe(dismissed ? "dismiss" : order);
    expect(world.children.filter(({ gone }) => !gone).length, "processes at once").toBeLessThanOrEqual(1);
  }
  supervisor.interpreter.step(() => supervisor.slots.holders.delete(occupant));
}

describe.each([true, false])("a child (can resume: %s)", (canResume) => {
  const paths = edgePaths(childMachine, { input: { session: "none" }, offer: offerFor(canResume) });

  test("has paths through every state that it can rest in", () => {
    // `gone` only decides where to go next, and pinning takes a second job: see the tests of background work.
    expect(unvisited(childMachine, paths)).toEqual(["child.placed.idle.pinned", "child.gone"]);
  });

  test.each(paths.map(({ story, steps }) => [story, steps]))("%s", (_, steps) => walk(steps, canResume));
});
