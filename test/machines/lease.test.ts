import { expect, test } from "vitest";
import { CUT_OFF, LEASE_CLOCKS, leaseMachine } from "../../machines/lease.ts";
import { watchTransitions } from "../support/coverage.ts";
import { standalone } from "../support/standalone.ts";

const TIMEOUT = 30_000;
const { soon, idle } = LEASE_CLOCKS;
const unwalked = watchTransitions(leaseMachine);

/** Returns a function that sends events and lets time pass, and resolves with the commands that this brought. */
function lease(host) {
  const commands = [];
  const actor = host.interpreter.spawn(leaseMachine, {
    input: { timeout: TIMEOUT },
    perform: ({ type }) => void commands.push(type),
  });
  return async (...steps) => {
    for (const step of steps) await (typeof step === "number" ? host.advance(step) : actor.send({ type: step }));
    return commands.splice(0);
  };
}

test("heartbeats go one at a time: at once if urgent, soon with news, and seldom without", async () => {
  await using host = await standalone();
  const after = lease(host);
  expect([await after(idle - 1), await after(1), await after("news", "news", "urgent", idle)]).toEqual([
    [],
    ["beat"],
    [],
  ]);
  expect(await after("renewed")).toEqual(["beat"]);
  expect([await after("renewed", "news", soon - 1), await after(1)]).toEqual([[], ["beat"]]);
  expect(await after("failed", soon)).toEqual(["beat"]);
  expect(await after("revoked", TIMEOUT)).toEqual(["stopWork", "release"]);
});

test("work stops before Temporal's timeout, counted from when the last heartbeat that arrived was sent", async () => {
  await using host = await standalone();
  const after = lease(host);
  await after(1000, "urgent", 5000, "renewed");
  expect([await after(TIMEOUT * CUT_OFF - 5001), await after(1)]).toEqual([["beat"], ["stopWork"]]);
  expect(await after("failed", soon, "failed", soon, "renewed", soon)).toEqual(["beat", "beat", "beat"]);
  expect(await after(TIMEOUT)).toEqual(["stopWork", "release"]);
});

test("work stops if no heartbeat ever arrives", async () => {
  await using host = await standalone();
  expect(await lease(host)(TIMEOUT * CUT_OFF)).toEqual(["beat", "stopWork"]);
});

test("those stories have walked every transition", () => expect(unwalked()).toEqual([]));
