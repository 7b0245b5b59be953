import { rmSync } from "node:fs";
import { expect } from "vitest";
import { test, until } from "./setup.ts";

test("a worker whose home is removed stops its trees and says why, even as it drains", async ({ w, fleet }) => {
  fleet.configure({ heartbeatTimeout: "10s" });
  const machine = await fleet.worker();
  const id = await w.background("run", "far", [{ helpers: true }, { say: "so far" }, { hang: true }]);
  await until(w, id, { reply: "so far" });
  const stopped = machine.stop("SIGTERM");
  await expect.poll(() => machine.worker.stderr).toContain("Draining: 1 at work");
  rmSync(/AGENTCTL_HOME: (.*)/.exec(machine.worker.stderr)[1], { recursive: true, maxRetries: 5 });
  expect(await stopped).toMatchObject({ code: 1, stderr: expect.stringContaining("was removed") });
  expect(await machine.processes()).toEqual([]);
  expect((await w.json("wait", id)).data).toMatchObject({ status: "interrupted", reply: "so far" });
});
