import { afterAll, expect, test, vi } from "vitest";
import { transition } from "xstate";
import { CANCEL_WAIT, scvTurnsMachine } from "../../machines/scv-turns.ts";
import { RunningChart } from "../../src/fronts/running-chart.ts";
import { watchTransitions } from "../support/coverage.ts";
import { edgePaths, timers } from "../support/paths.ts";

const MAX_TURNS = 2;
const [COMPLETED, FAILED] = [{ status: "completed" }, { status: "failed" }];
const byName = (a, b) => a.localeCompare(b);
const jobOf = (turn) => `job ${turn}`;

/** The daemon's side: prompts not yet acknowledged or started, the job that runs, and answers that are still due. */
const AT_FIRST = { unacknowledged: [], queued: [], running: null, due: [], reported: false };

function offer(snapshot, notes) {
  const { unacknowledged, queued, running, due, reported } = { ...AT_FIRST, ...notes };
  const { turn: last } = snapshot.context;
  const idle = snapshot.matches("idle");
  const start = (job, origin) => ({ type: "jobStarted", job, origin, results: [] });
  return [
    idle ? last < MAX_TURNS && { type: "prompt", prompt: {} } : { type: "cancel" },
    unacknowledged.map((turn) => [
      { type: "acknowledged", turn, job: jobOf(turn) },
      queued.includes(turn) && { type: "refused", turn, outcome: FAILED },
    ]),
    running
      ? [[], ["child"]].map((background) => ({ type: "jobEnded", job: running, outcome: COMPLETED, background }))
      : [
          queued.length > 0 && start(jobOf(queued[0]), "user"),
          !reported && last > 0 && !(idle && last === MAX_TURNS) && start("report", "report"),
        ],
    due.map((answer) => ({ ...answer, outcome: FAILED })),
    timers(snapshot),
    [{ type: "close" }, { type: "lost", outcome: FAILED }],
  ]
    .flat(2)
    .filter(Boolean);
}

function note(notes, event, snapshot) {
  const next = structuredClone({ ...AT_FIRST, ...notes });
  const { type, turn, job, origin } = event;
  if (type === "close" || type === "lost") return {};
  if (type === "acknowledged" || type === "refused")
    next.unacknowledged = next.unacknowledged.filter((other) => other !== turn);
  if (type === "refused") next.queued = next.queued.filter((other) => other !== turn);
  if (type === "jobStarted" && origin !== "report") next.queued.shift();
  if (type === "jobStarted" || type === "jobEnded") next.running = type === "jobStarted" ? job : null;
  next.reported ||= origin === "report";
  next.due = next.due.filter((answer) => answer.type !== type || answer.turn !== turn);
  for (const { params } of transition(scvTurnsMachine, snapshot, event)[1]) {
    if (params.type === "beginPrompt") for (const list of [next.unacknowledged, next.queued]) list.push(params.turn);
    const answer = { stop: "stopped", awaitSettling: "settled" }[params.type];
    if (answer) next.due.push({ type: answer, turn: params.turn });
  }
  next.due.sort((a, b) => a.turn - b.turn || a.type.localeCompare(b.type));
  return next;
}

const models = [false, true].map((awaitsSettling) => [
  awaitsSettling,
  edgePaths(scvTurnsMachine, { input: { awaitsSettling }, offer, note }),
]);
const unwalked = watchTransitions(scvTurnsMachine);
vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
afterAll(() => vi.useRealTimers());

/** Whether this event must end the turn. Written from the manual, without a look at the chart's states. */
function ends(turn, { type, delay, job, turn: number }, awaitsSettling) {
  if (delay || type === "lost") return true;
  if (type === "jobEnded") return job === turn.job && !awaitsSettling;
  return ["refused", "settled", "stopped"].includes(type) && number === turn.number;
}

function actOut(awaitsSettling, steps) {
  const [turns, known, stopped] = [[], new Set(), []];
  const openTurn = () => turns.find(({ endings }) => endings.length === 0);
  const chart = new RunningChart(scvTurnsMachine, { awaitsSettling }, ({ type, turn, job, outcome }) => {
    if (type === "beginPrompt" || type === "beginReport") {
      expect(openTurn()).toBeUndefined();
      turns.push({ number: turns.length + 1, job: job ?? jobOf(turn), endings: [], shown: [] });
    }
    if (type === "endTurn" || type === "abandonTurn") turns.at(-1).endings.push(outcome.status);
    if (type === "stop") stopped.push(job);
  });
  chart.start();
  for (const { event } of steps) {
    const before = openTurn();
    if (event.type === "cancel") before.cancelled = true;
    if (event.type === "acknowledged") known.add(event.job);
    if (event.delay) vi.advanceTimersByTime(CANCEL_WAIT);
    else chart.send(event);

    const status = before?.cancelled && event.type !== "lost" ? "cancelled" : event.outcome?.status;
    if (before) expect(before.endings).toEqual(ends(before, event, awaitsSettling) ? [status] : []);
    const after = openTurn();
    if (event.type !== "jobStarted" || (event.origin !== "report" && event.job !== after?.job)) continue;
    after.shown.push(event.job);
    if (event.job === after.job) known.add(event.job);
  }
  if (chart.snapshot.status === "active") expect(chart.snapshot.context.shown).toEqual(openTurn()?.shown ?? []);
  const toStop = turns.filter(({ cancelled, job }) => cancelled && known.has(job)).map(({ job }) => job);
  expect(stopped.toSorted(byName)).toEqual(toStop.toSorted(byName));
  chart.send({ type: "close" });
  expect([vi.getTimerCount(), turns.filter(({ endings }) => endings.length > 1)]).toEqual([0, []]);
}

test.each(models)(
  "each SCV turn ends once, and a cancel stops its job alone (it awaits settling: %s)",
  (awaitsSettling, paths) => {
    for (const { story, steps } of paths) {
      try {
        actOut(awaitsSettling, steps);
      } catch (cause) {
        throw new Error(`${story}: ${cause.message}`, { cause });
      }
    }
  },
);

test("those paths have walked every transition", () => expect(unwalked()).toEqual([]));
