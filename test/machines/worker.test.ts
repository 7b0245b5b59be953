import { expect, test } from "vitest";
import { GC_INTERVAL, workerMachine } from "../../machines/worker.ts";
import { watchTransitions } from "../support/coverage.ts";
import { edgePaths, timers } from "../support/paths.ts";
import { standalone } from "../support/standalone.ts";

const capacity = 1;
const JOBS = [
  { job: "new", followUp: false },
  { job: "first follow-up", followUp: true },
  { job: "second follow-up", followUp: true },
];

const offer = (snapshot, { held = [] }) => [
  ...timers(snapshot),
  { type: "drain" },
  ...JOBS.map(({ job, followUp }) => (held.includes(job) ? { type: "leave", job } : { type: "offer", job, followUp })),
];

function note({ held = [] }, { type, job, followUp }, before) {
  const taken = type === "offer" && before.matches("serving") && (followUp || before.context.busy < capacity);
  return { held: taken ? [...held, job] : held.filter((other) => type !== "leave" || other !== job) };
}

const paths = edgePaths(workerMachine, { input: { capacity }, offer, note });
const unwalked = watchTransitions(workerMachine);

test("on every path a worker keeps to its capacity, leaves no follow-up waiting in vain, and exits once drained", async () => {
  await using host = await standalone();
  for (const { story, steps } of paths) {
    const [admitted, commands] = [new Set(), []];
    const actor = host.interpreter.spawn(workerMachine, {
      input: { capacity },
      perform({ type, job }) {
        commands.push(type);
        if (type === "admit") admitted.add(job);
      },
    });
    for (const { event, notes } of steps) {
      if (event.type === "leave") admitted.delete(event.job);
      await (event.delay ? host.advance(GC_INTERVAL) : actor.send(event));
      expect([...admitted], story).toEqual(notes.held.slice(0, capacity));
    }
    const drained = steps.some(({ event }) => event.type === "drain") && admitted.size === 0;
    expect(commands.includes("exit"), story).toBe(drained);
    actor.stop();
  }
  expect(unwalked()).toEqual([]);
});
