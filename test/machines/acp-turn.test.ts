import { expect, test } from "vitest";
import { initialTransition, transition } from "xstate";
import { acpTurnMachine } from "../../machines/acp-turn.ts";
import { RunningChart } from "../../src/fronts/running-chart.ts";
import { watchTransitions } from "../support/coverage.ts";
import { edgePaths } from "../support/paths.ts";

const [COMPLETED, FAILED, SETTLED] = [{ status: "completed" }, { status: "failed" }, { status: "timeout" }];
const FAILURE = { type: "failed", error: "broken" };

/** How each command can come back. */
const RESULTS = {
  send: [{ type: "acknowledged", job: "own" }, FAILURE],
  awaitEnd: [...[COMPLETED, FAILED].map((outcome) => ({ type: "jobEnded", outcome, seq: 7 })), FAILURE],
  awaitSettling: [{ type: "settled", outcome: SETTLED }, FAILURE],
  show: [{ type: "shown" }, FAILURE],
  refresh: [{ type: "refreshed" }],
  stop: [{ type: "stopped" }],
  drain: [{ type: "drained" }],
};
const tasksIn = ([, actions]) => actions.map(({ params }) => params.type).filter((type) => type in RESULTS);

function pathsFor(input) {
  const first = tasksIn(initialTransition(acpTurnMachine, input));
  return edgePaths(acpTurnMachine, {
    input,
    offer: (_, { tasks = first }) => [
      { type: "cancel", otherJobs: ["earlier"] },
      { type: "lost" },
      ...tasks.flatMap((task) => RESULTS[task].map((result) => ({ ...result, task }))),
    ],
    note: ({ tasks = first }, event, snapshot) => ({
      tasks: [...tasks.filter((task) => task !== event.task), ...tasksIn(transition(acpTurnMachine, snapshot, event))],
    }),
  }).map(({ story, steps }) => [JSON.stringify(input), story, input, steps.map(({ event }) => event)]);
}

const paths = [null, "own"].flatMap((job) =>
  [false, true].flatMap((awaitsSettling) => pathsFor({ job, awaitsSettling })),
);
const unwalked = watchTransitions(acpTurnMachine);

test.each(paths)("an ACP turn %s: %s", (_, __, input, events) => {
  const [commands, tasks, seen] = [[], [], new Map()];
  const chart = new RunningChart(acpTurnMachine, input, (command) => {
    commands.push(command);
    if (command.type in RESULTS) tasks.push(command.type);
  });
  const all = (type) => commands.filter((command) => command.type === type);
  function send(event) {
    if (event.task) expect(tasks.splice(tasks.indexOf(event.task), 1)).toEqual([event.task]);
    if (all("answer").length === 0) seen.set(event.type, event);
    chart.send(event);
  }
  chart.start();
  for (const event of events) send(event);
  while (tasks.length > 0) send({ ...RESULTS[tasks[0]][0], task: tasks[0] });

  expect(all("send")).toHaveLength(input.job === null ? 1 : 0);
  expect(all("answer")).toEqual([commands.at(-1)]);
  const { answer } = commands.at(-1);
  const own = input.job !== null || seen.has("acknowledged") ? ["own"] : [];
  if (seen.has("cancel")) {
    expect(answer).toEqual({ kind: "cancelled" });
    if (seen.has("lost")) return;
    expect(all("stop")).toEqual([{ type: "stop", jobs: [...own, "earlier"] }]);
    expect([seen.has("stopped"), seen.has("drained")]).toEqual([true, own.length > 0]);
  } else if (seen.has("shown")) {
    const settles = input.awaitsSettling || seen.get("jobEnded").outcome === FAILED;
    expect(answer).toEqual({ kind: "outcome", outcome: settles ? SETTLED : COMPLETED });
    expect(all("show")).toEqual([{ type: "show", upTo: settles ? undefined : 7 }]);
  } else expect(answer).toEqual(seen.has("lost") ? { kind: "uncertain" } : { kind: "error", error: "broken" });
});

test("those paths have walked every transition", () => expect(unwalked()).toEqual([]));
