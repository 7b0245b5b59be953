import { join } from "node:path";
import { expect } from "vitest";
import { needsThat } from "../support/needs.js";
import { installOtherVersion } from "../support/other-version.js";
import { buildRelease, hasCommit, RELEASES } from "../support/release.js";
import { test } from "./setup.ts";

function released() {
  needsThat(hasCommit(RELEASES[1]), "needs git's history");
  return [process.execPath, join(buildRelease(RELEASES[1]), "bin/agentctl.cjs")];
}

test.for([
  [
    "another version",
    (machine) => installOtherVersion(machine).program,
    /runs agentctl 0\.0\.1\+other.*Nothing has run/,
  ],
  ["the first release", released, /Upgrade its agentctl/],
])("a worker of %s refuses a job before it runs", async ([, programOn, refusal], { w, fleet, server }) => {
  const machine = fleet.machine();
  machine.program = programOn(machine);
  await machine.serve(server.address, fleet.pool, 1);
  expect((await w.json("run", "far", "hi", "--check", "true")).error.message).toMatch(refusal);
  expect(machine.prompts()).toEqual([]);
});
