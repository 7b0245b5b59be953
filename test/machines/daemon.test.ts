import { expect, test } from "vitest";
import { daemonMachine } from "../../machines/daemon.ts";
import { watchTransitions } from "../support/coverage.ts";
import { edgePaths, timers } from "../support/paths.ts";
import { standalone } from "../support/standalone.ts";

const LINGER = 1000;
const loads = [
  [false, false],
  [false, true],
  [true, true],
].map(([working, occupied]) => ({ type: "load", working, occupied }));
const offer = (snapshot) => [
  ...timers(snapshot),
  ...loads,
  ...["stay", "stop", "stopWhenIdle"].map((type) => ({ type })),
];
const paths = edgePaths(daemonMachine, { input: { linger: LINGER }, offer });

const unwalked = watchTransitions(daemonMachine);

test.each(paths.map(({ story, steps }) => [story, steps]))(
  "a daemon leaves only when asked or needless: %s",
  async (_, steps) => {
    await using host = await standalone();
    let shutDowns = 0;
    const actor = host.interpreter.spawn(daemonMachine, {
      input: { linger: LINGER },
      perform() {
        shutDowns++;
      },
    });
    for (const { event } of steps) await (event.delay ? host.advance(LINGER) : actor.send(event));
    await host.advance(10 * LINGER);

    const seen = (type) => steps.findLastIndex(({ event }) => event.type === type);
    const { working, occupied } = steps[seen("load")]?.event ?? {};
    const draining = seen("stopWhenIdle") >= 0;
    const leaves = seen("stop") >= 0 || (draining && !working) || (seen("stay") < 0 && !occupied);
    expect(shutDowns).toBe(leaves ? 1 : 0);
  },
);

test("those paths have walked every transition", () => expect(unwalked()).toEqual([]));
