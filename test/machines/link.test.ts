import { expect, test } from "vitest";
import { LINK_CLOCKS, linkMachine } from "../../machines/link.ts";
import { watchTransitions } from "../support/coverage.ts";
import { World } from "../support/world.ts";

test("a short break is mended in silence, a long one is told once, and it never gives up", async () => {
  const unwalked = watchTransitions(linkMachine);
  await using world = await World.open();
  const commands = [];
  const link = world.supervisor.interpreter.spawn(linkMachine, {
    input: {},
    perform: ({ type }) => void commands.push(type),
  });
  async function after(type, millis) {
    link.send({ type });
    await world.advance(millis);
    return commands.splice(0);
  }
  const { soon, seldom, patience } = LINK_CLOCKS;
  expect(await after("failed", soon)).toEqual(["retry"]);
  expect(await after("reached", patience)).toEqual([]);

  expect(await after("failed", soon)).toEqual(["retry"]);
  expect(await after("failed", patience)).toEqual(["retry", "lose"]);
  expect(await after("failed", soon)).toEqual([]);
  await world.advance(seldom);
  expect(await after("failed", 1e9)).toEqual(["retry", "retry"]);
  expect(await after("end", 0)).toEqual(["regain"]);
  expect(unwalked()).toEqual([]);
});
