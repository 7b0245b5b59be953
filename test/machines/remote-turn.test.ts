import { expect, test } from "vitest";
import { REMOTE_CLOCKS, remoteTurnMachine } from "../../machines/remote-turn.ts";
import { standalone } from "../support/standalone.ts";

const { soon, seldom, patience } = REMOTE_CLOCKS;
const UNREACHABLE = { type: "failed", failure: { code: "remote.unreachable", message: "no answer" } };
const BAD_CONFIG = { type: "failed", failure: { code: "config.invalid", message: "a typo" } };
const nameOf = ({ type, of, outcome, cancelling }) =>
  of ?? outcome?.status ?? (cancelling ? "attempt to cancel" : type);

/** Returns a function that sends an event, lets time pass, and lists the commands since its last call. */
function remoteTurn({ interpreter, advance }, delivery) {
  const commands = [];
  const turn = interpreter.spawn(remoteTurnMachine, {
    input: { delivery },
    perform: (command) => void commands.push(nameOf(command)),
  });
  expect(commands.splice(0)).toEqual(["attempt"]);
  return async (event, millis = 0) => {
    turn.send(typeof event === "string" ? { type: event } : event);
    await advance(millis);
    return commands.splice(0);
  };
}

test("a short break is mended in silence, a long one is told once, and a turn never gives up", async () => {
  await using charts = await standalone();
  const after = remoteTurn(charts, "accepted");
  expect(await after(UNREACHABLE, soon)).toEqual(["attempt"]);
  expect(await after("reached", patience)).toEqual([]);

  expect(await after(UNREACHABLE, soon)).toEqual(["attempt"]);
  expect(await after(UNREACHABLE, patience)).toEqual(["attempt", "holdClocks", "away"]);
  expect(await after(UNREACHABLE, soon)).toEqual([]);
  await charts.advance(seldom);
  expect(await after(UNREACHABLE, 1e9)).toEqual(["attempt", "attempt"]);
  expect(await after({ type: "concluded", outcome: { status: "completed" } })).toEqual(["releaseClocks", "completed"]);
});

test("a fault of our own fails a job that was never sent, and delays one that may have been", async () => {
  await using charts = await standalone();
  expect(await remoteTurn(charts, "unsent")(BAD_CONFIG)).toEqual(["failed"]);
  expect(await remoteTurn(charts, "uncertain")(BAD_CONFIG, soon)).toEqual(["attempt"]);
});

test("a cancel ends an unsent job at once, and never overtakes one that is on its way", async () => {
  await using charts = await standalone();
  expect(await remoteTurn(charts, "unsent")("cancel")).toEqual(["cancelled"]);
  const after = remoteTurn(charts, "sending");
  expect(await after("cancel", patience)).toEqual([]);
  expect(await after({ type: "delivery", delivery: "accepted" })).toEqual(["attempt to cancel"]);
});
