import { expect, test } from "vitest";
import { promptsMachine } from "../../machines/prompts.ts";
import { watchTransitions } from "../support/coverage.ts";
import { edgePaths } from "../support/paths.ts";
import { World } from "../support/world.ts";

const offer = () => ["prompt", "cancel", "attached", "lost", "observe", "ended"].map((type) => ({ type, prompt: {} }));
const paths = edgePaths(promptsMachine, { offer });
const unwalked = watchTransitions(promptsMachine);

test.each(paths.map(({ story, steps }) => [story, steps]))("an editor's prompts: %s", async (_, steps) => {
  await using world = await World.open();
  const fates = new Map();
  let [turnIsOpen, attached] = [false, false];
  const actor = world.supervisor.interpreter.spawn(promptsMachine, {
    perform({ type, prompt }) {
      if (type === "send") expect({ turnIsOpen, attached }).toEqual({ turnIsOpen: false, attached: true });
      turnIsOpen ||= type === "send";
      fates.get(prompt)?.push(type);
    },
  });
  for (const type of [...steps.map(({ event }) => event.type), "ended"]) {
    const prompt = {};
    if (type === "prompt") fates.set(prompt, []);
    if (type === "ended" || type === "lost") turnIsOpen = false;
    if (type === "attached" || type === "lost") attached = type === "attached";
    actor.send({ type, prompt });
  }
  expect(
    [...fates.values()].filter((fate) => fate.length !== 1),
    "prompts without exactly one fate",
  ).toEqual([]);
});

test("those paths have walked every transition", () => expect(unwalked()).toEqual([]));
