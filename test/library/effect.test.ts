import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Stream from "effect/Stream";
import { describe, expect } from "vitest";
import { Agents } from "../../src/effect.ts";
import { createOrchestrator } from "../../src/index.ts";
import { test } from "../support/in-process.ts";

const onApproval = ({ summary }) => (summary.endsWith("make") ? Effect.succeed("allow") : Effect.fail("No"));
const LAYERS = {
  layer: (w) => Agents.layer({ ...w.configure(), onApproval }),
  layerDaemon: async (w) => (await w.run("daemon", "start"), Agents.layerDaemon({ home: w.home, onApproval })),
};

describe.for(Object.entries(LAYERS))("%s", ([, layerFor]) => {
  const program = async (w, body) =>
    Effect.runPromise(
      Effect.provide(Effect.scoped(Agents.use((agents) => Effect.gen(() => body(agents)))), await layerFor(w)),
    );
  const turn = (w, ...steps) => ({ agent: "fake", cwd: w.cwd, prompt: JSON.stringify(steps) });

  test("streams a job, gates it with an effect, and fails with typed errors", ({ w }) =>
    program(w, function* (agents) {
      const { id } = yield* agents.run(turn(w, { ask: "make" }, { ask: "rm" }));
      expect((yield* Stream.runCollect(agents.events(id))).at(-1).type).toBe("job_ended");
      expect((yield* agents.wait(id)).reply).toMatch(/^allow_once;\s*reject_once;$/);
      expect(
        yield* Effect.catchTag(agents.result("job-none"), "AgentctlError", ({ code }) => Effect.succeed(code)),
      ).toBe("job.unknown");
    }));

  test("interruption cancels the jobs of its scope, and no others", ({ w }) =>
    program(w, function* (agents) {
      const hanging = turn(w, { say: "begun" }, { hang: true });
      const free = yield* agents.detached(hanging);
      const begun = Promise.withResolvers();
      const owner = Effect.gen(function* () {
        const { id } = yield* agents.run(hanging);
        yield* Stream.runHead(agents.events(id, { types: ["message"] }));
        begun.resolve(id);
        yield* agents.wait([id, free.id]);
      });
      const fiber = yield* Effect.forkChild(Effect.scoped(owner));
      const id = yield* Effect.promise(() => begun.promise);
      yield* Fiber.interrupt(fiber);
      expect([yield* agents.result(id), yield* agents.result(free.id)]).toMatchObject([
        { status: "cancelled", settled: true },
        { settled: false },
      ]);
    }));
});

test("the service has every method of the Orchestrator", async () => {
  await using plain = await createOrchestrator();
  const service = await Effect.runPromise(Effect.provide(Agents.useSync(Object.keys), Agents.layer()));
  expect(Object.keys(plain).filter((name) => !service.includes(name))).toEqual(["inside", "close"]);
});
