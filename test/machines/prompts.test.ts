import { expect, test } from "vitest";
import { promptsMachine } from "../../machines/prompts.ts";
import { RunningChart } from "../../src/fronts/running-chart.ts";
import { watchTransitions } from "../support/coverage.ts";
import { edgePaths } from "../support/paths.ts";

const [EARLIER, REPORT] = [
  { id: "earlier", origin: "user" },
  { id: "report", origin: "report" },
];

const offer = ({ context: { sent, observed } }) => [
  { type: "prompt", prompt: {} },
  { type: "cancel" },
  { type: "lost" },
  ...[[], [EARLIER, REPORT]].map((jobs) => ({ type: "attached", jobs })),
  ...[sent ?? [], observed].flat().map((turn) => ({ type: "ended", turn })),
];
const paths = edgePaths(promptsMachine, { offer });
const unwalked = watchTransitions(promptsMachine);

test.each(paths.map(({ story, steps }) => [story, steps]))("an editor's prompts: %s", (_, steps) => {
  const fates = new Map();
  const [open, cancelled] = [new Set(), new Set()];
  const sent = () => [...open].find((turn) => fates.has(turn));
  let attached = false;
  const chart = new RunningChart(promptsMachine, undefined, ({ type, prompt, job, turn, otherJobs }) => {
    fates.get(prompt)?.push(type);
    if (type === "send") expect([sent(), [...cancelled], attached]).toEqual([undefined, [], true]);
    if (type === "send" || type === "observe") open.add(prompt ?? job);
    if (type === "loseTurn") expect(open.delete(turn)).toBe(true);
    if (type !== "cancelTurn") return;
    expect(open).toContain(turn);
    expect(otherJobs).toEqual(sent() && open.has(EARLIER) ? ["earlier"] : []);
    if (sent()) expect(turn).toBe(sent());
    cancelled.add(turn);
  });
  function end(turn) {
    open.delete(turn);
    cancelled.delete(turn);
    chart.send({ type: "ended", turn });
  }

  chart.start();
  for (const { event, snapshot } of steps) {
    const prompt = {};
    if (event.type === "prompt") fates.set(prompt, []);
    if (event.type === "attached" || event.type === "lost") attached = event.type === "attached";
    if (event.type === "lost") cancelled.clear();
    if (event.type === "ended") end(event.turn.id ? event.turn : sent());
    else chart.send({ ...event, prompt });
    expect(chart.snapshot.value).toEqual(snapshot.value);
    if (!attached) expect([...open], "turns that outlive the attachment").toEqual([]);
  }
  for (const turn of open) end(turn);
  expect(chart.snapshot.value).toBe(attached ? "idle" : "unobserved");
  expect(
    [...fates.values()].filter((fate) => fate.length !== 1),
    "prompts without exactly one fate",
  ).toEqual([]);
});

test("those paths have walked every transition", () => expect(unwalked()).toEqual([]));
