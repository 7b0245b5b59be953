import { describe, expect, test } from "vitest";
import { cancelled, failed } from "../../machines/domain/outcome.ts";
import { jobMachine } from "../../machines/job.ts";
import { edgePaths, timers, unvisited } from "../support/paths.ts";
import { COMPLETED, World } from "../support/world.ts";

const limits = { maxJobsPerTree: 50, timeout: 3_600_000, stallTimeout: 60_000 };
const FAILED = failed({ code: "agent.failed", message: "" });
const byItself = (event) => [{ ...event, byItself: true }];

function offer(snapshot, { ran, below, delegations = 0 }) {
  const { holds, descendants, uncollected, spent } = snapshot.context;
  const at = (state) => snapshot.matches(state);
  const owing = at({ settling: { awake: { reports: "owing" } } });
  if (holds > 0 && !at("running")) return byItself({ type: "release" });
  if (at("stopping") && !ran) return byItself({ type: "turnEnded", outcome: FAILED });
  if (owing) return byItself({ type: "conversationFree" });
  if (at("abandoning") && descendants === 2)
    return byItself({ type: "descendantSettled", result: null, endsAtOnce: true });
  if (at({ running: { ticking: "measuring" } }))
    return [0, limits.stallTimeout].map((quietFor) => ({ type: "quiet", quietFor, byItself: true }));
  return [
    ...timers(snapshot),
    at("queued") && { type: "begin" },
    (at("queued") || at("running") || at("settling")) && { type: "stop", outcome: cancelled(""), force: false },
    ...(at("running") ? [COMPLETED, FAILED].map((outcome) => ({ type: "turnEnded", outcome })) : []),
    at("stopping") && { type: "turnEnded", outcome: COMPLETED },
    at("running") && { type: holds === 0 ? "hold" : "release" },
    (at("running") || (at("settling") && below === "job")) && spent === 0 && { type: "spent", nanos: 2e9 },
    (at("running") || at("stopping")) && delegations === 0 && { type: "delegate", jobsInTree: 1 },
    descendants > 0 && { type: "descendantSettled", result: below === "job" ? "job" : null },
    at("running") && uncollected.length > 0 && { type: "collected", result: "job" },
  ].filter(Boolean);
}

function note(notes, event) {
  const news = {
    begin: { ran: true },
    delegate: { below: "job", delegations: 1 },
    conversationFree: { below: "report" },
  };
  return { ...notes, ...news[event.type] };
}

async function walk(steps, maxDepth) {
  await using world = await World.open({ limits: { ...limits, maxDepth } });
  const { supervisor, user } = world;
  // An earlier turn keeps the job in the queue until the path lets it begin.
  await world.run({ budget: 1 });
  const job = await world.send("fake-1");
  const { actor } = supervisor.jobs.get(job.id);
  let delegated;

  for (const [index, { event, snapshot, notes, passing, refusal }] of steps.entries()) {
    const fake = world.child("fake-1");
    const actions = {
      begin: () => fake.finish(),
      stop: () => void user.cancel(job.id),
      turnEnded: () => fake.finish(event.outcome),
      hold: () => void fake.ask(),
      release: async () => user.answer((await user.approvals())[0].id, "allow"),
      spent: () =>
        (actor.snapshot.matches("running") ? fake : world.child("fake-2")).host.usage(
          { cost: [{ amount: "2", currency: "USD" }] },
          { turnGoesOn: true },
        ),
      async delegate() {
        delegated = await world.run({}, world.inside("fake-1")).catch((error) => error);
        expect(delegated.code).toBe(refusal);
      },
      descendantSettled: () => (notes.below === "job" ? world.child("fake-2") : fake).finish(),
      collected: () => world.inside("fake-1").result(delegated.id),
    };
    if (event.delay) {
      // The descendant has the same limits, and must outlast its parent's.
      if (delegated?.id) supervisor.jobs.get(delegated.id)?.actor.send({ type: "hold" });
      fake.quiet = steps[index + 1]?.event.quietFor ?? 0;
      const { remaining, tickingSince } = actor.snapshot.context;
      await world.advance(
        event.delay === "timeout" ? tickingSince + remaining - supervisor.interpreter.elapsed() : limits.stallTimeout,
      );
      if (delegated?.id) supervisor.jobs.get(delegated.id)?.actor.send({ type: "release" });
    } else if (!event.byItself) {
      await world.rest(await actions[event.type]());
    }
    if (passing) continue;

    const { outcome, holds } = snapshot.context;
    const ended = !["queued", "running", "stopping"].some((state) => snapshot.matches(state));
    const live = holds > 0 ? "awaiting_approval" : notes.ran ? "running" : "queued";
    expect(actor.snapshot.value).toEqual(snapshot.value);
    expect(await user.result(job.id)).toMatchObject({
      status: ended ? outcome.status : live,
      settled: snapshot.status === "done",
      ...(ended && outcome.error && { error: { code: outcome.error.code } }),
    });
    const reports = world.children
      .flatMap(({ prompts }) => prompts)
      .filter((prompt) => prompt.startsWith("[agentctl report]"));
    expect(reports).toHaveLength(notes.below === "report" ? 1 : 0);
  }
}

describe.each([2, 1])("a job (maxDepth %i)", (maxDepth) => {
  const input = { depth: 1, limits: { ...limits, maxDepth }, budget: 1e9, needsConsent: false };
  const paths = edgePaths(jobMachine, { input, offer, note });

  test("has paths through every state that it can rest in", () => {
    // Consent, set-ups, records, applies, inspections, checks, usage limits, own work, shutdown, recovery and pools have tests of their own.
    // `admitted` and `ended` only decide where to go next.
    const elsewhere = [
      "job.admitted",
      "job.awaitingConsent",
      "job.approvingCommands",
      "job.awaitingVerdict",
      "job.killingCommand",
      "job.recording",
      "job.applying",
      "job.ended",
      "job.settling.dormant",
      "job.settling.suspended",
      "job.inspecting",
      "job.rejoining",
      "job.running.unplaced",
    ];
    const withNoDescendant = /^job\.(settling|abandoning)/;
    const missed = unvisited(jobMachine, paths).filter(
      (id) =>
        !elsewhere.includes(id) &&
        !/^job\.(preparing|limited|handedOver|settling\.awake\.ownWork\.)/.test(id) &&
        (maxDepth > 1 || !withNoDescendant.test(id)),
    );
    expect(missed).toEqual([]);
  });

  test.each(paths.map(({ story, steps }) => [story, steps]))("%s", (_, steps) => walk(steps, maxDepth));
});
