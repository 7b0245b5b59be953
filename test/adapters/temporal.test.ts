import * as fc from "fast-check";
import { expect } from "vitest";
import { Follower } from "../../adapters/agents/temporal/follower.ts";
import { addTo, RecentEvents } from "../../src/worker/recent-events.ts";
import { test } from "../support/test.ts";

const POOL = { protocol: "temporal", address: "127.0.0.1:9", pool: "ci" };

test("whichever heartbeats a submitter misses, and however often it restarts, it stores each word once", async () => {
  const job = { id: "job-1", conversation: "fake-1", depth: 1 };
  const step = fc.oneof(
    fc.record({ say: fc.integer({ min: 1, max: 30 }), messageId: fc.constantFrom("a", "b") }),
    fc.constantFrom("beat", "look", "restart"),
  );
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 40, size: "max" }),
    fc.boolean(),
    async (steps, workerGone) => {
      const [tail, events] = [new RecentEvents(), []];
      const host = {
        stored: null,
        heard: "",
        checkpoint: (state) => (host.stored = state),
        update: ({ type, text }) => type === "message" && (host.heard += text),
      };
      const start = () => new Follower(host, host.stored, () => {});
      async function ask(_, { after, until }) {
        const missed = [];
        const last = Math.min(until, after + 3);
        for (const event of events.slice(after, last)) addTo(missed, event);
        return { after, until: last, events: missed };
      }
      let [follower, report] = [start(), { worker: "w", attempt: 1, job, after: 0, until: 0, events: [] }];
      follower.save({ job, worker: "w" });
      for (const [now, move] of [...steps, "beat"].entries()) {
        if (move === "beat") report = { worker: "w", attempt: 1, job, ...tail.latest(now, { age: 10, size: 300 }) };
        else if (move === "look") await follower.catchUp(report, ask);
        else if (move === "restart") follower = start();
        else {
          const text = `${now},`.repeat(move.say);
          events.push({
            seq: events.length + 1,
            job: job.id,
            conversation: job.conversation,
            depth: 1,
            type: "message",
            messageId: move.messageId,
            text,
          });
          tail.add(events.at(-1));
        }
      }
      if (!(await follower.catchUp(report, workerGone ? async () => undefined : ask))) follower.makeDo(report, events);
      expect(host.heard).toBe(events.map(({ text }) => text).join(""));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("without Temporal's packages, an agent and a worker give the command that installs them", async ({ w }) => {
  w.configure({ agents: { far: POOL } });
  expect(await w.json("run", "far", "hi")).toMatchObject({
    code: 2,
    error: { message: expect.stringMatching(/npm install .*@temporalio\/client@1/) },
  });
  expect(await w.json("worker", "--temporal", POOL.address, "--pool", "ci")).toMatchObject({
    code: 2,
    error: { message: expect.stringMatching(/npm install .*@temporalio\/client@\S+ @temporalio\/worker@/) },
  });
  expect([(await w.json("agents", "describe", "far")).data.installed, (await w.json("ps", "--all")).data.jobs]).toEqual(
    [false, []],
  );
});

test.for([
  [{ address: undefined }, '"address"'],
  [{ address: "https://temporal.invalid" }, "HOST:PORT"],
  [{ pool: "a/b" }, "letters"],
  [{ command: "node" }, "leave it out"],
  [{ tls: { cert: "cert.pem" } }, "together"],
  [{ heartbeatTimeout: "1s" }, "at least 5s"],
  [{ address: "temporal.invalid:7233", tls: false, credential: { env: "KEY" } }, "in the clear"],
])("a pool's entry with %j is refused", async ([change, words], { w }) => {
  w.configure({ agents: { far: { ...POOL, ...change } } });
  expect((await w.json("run", "far", "hi", "--dry-run")).error).toMatchObject({
    code: "config.invalid",
    message: expect.stringContaining(words),
  });
});
