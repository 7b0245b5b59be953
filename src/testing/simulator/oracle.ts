import type { Turn } from "../../../adapters/agents/adapter.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { FakeAgent } from "./fake-agent.ts";
import type { Ledger, Question, Task } from "./ledger.ts";
import { LIMITS } from "./stage.ts";

export const PROMISES = {
  see: "You see it",
  decide: "You decide",
  stop: "Stop means stop",
  limits: "Limits hold",
  truth: "Nothing is lost or invented",
} as const;

export interface Breach {
  readonly promise: string;
  readonly message: string;
}

const RIGHTS = { none: 0, reads: 1, ask: 2, all: 3 };
/** A timer is never set for less than this. */
const TICK = 1;

/** The five promises, said of what agents and callers can observe. It knows nothing of the charts. */
export class Oracle {
  readonly #ledger: Ledger;
  readonly #puppets: readonly FakeAgent[];
  readonly breaches: Breach[] = [];

  constructor(ledger: Ledger, puppets: readonly FakeAgent[]) {
    this.#ledger = ledger;
    this.#puppets = puppets;
  }

  demand(promise: keyof typeof PROMISES, holds: unknown, otherwise: string): void {
    if (!holds) this.breaches.push({ promise: PROMISES[promise], message: otherwise });
  }

  prompted(task: Task, { launch }: FakeAgent, { prompt, approve }: Turn): void {
    const { name } = task;
    this.demand("truth", ++task.prompts === 1, `${name}'s prompt was sent twice`);
    this.demand("stop", !task.doomed, `${name} was prompted although ${task.doomed}`);
    this.demand("decide", RIGHTS[approve] <= RIGHTS[task.mode], `${name} runs under "${approve}", not "${task.mode}"`);
    const needsConsent = launch.agent === "unasking" && task.above && !task.isReport && approve !== "all";
    this.demand("decide", !needsConsent || task.consented, `${name} was started without consent`);
    for (const [id] of task.isReport ? textOf(prompt).matchAll(/^job-\w+/gm) : []) {
      const result = this.#ledger.byId(id)!;
      this.demand("truth", result.delivered !== true, `${result.name} was reported, though its parent already had it`);
      this.demand("truth", result.row!.settled, `${result.name} was reported before it had settled`);
      result.delivered = true;
    }
  }

  answered({ name, task, given, heard }: Question): void {
    this.demand(
      "decide",
      heard !== "allow" || given === "allow" || task.mode === "all",
      `${name} was allowed by nobody`,
    );
    this.demand(
      "decide",
      given === undefined || heard === given,
      `${name} got "${heard}", though the user said "${given}"`,
    );
  }

  changed(task: Task, before: JobRow | undefined): void {
    const { name } = task;
    const { status, endedAt, error } = task.row!;
    if (before?.endedAt != null)
      return this.demand("truth", status === before.status, `${name} went from ${before.status} to ${status}`);
    if (endedAt === null) return;
    if (status !== "completed") task.doom ??= `${name} had ended as ${status}`;
    this.demand(
      "truth",
      status !== "completed" || task.finished,
      `${name} is completed, but its agent never completed it`,
    );
    this.demand(
      "limits",
      error?.code !== "job.timeout" || task.ran >= LIMITS.timeout,
      `${name} timed out after only ${task.ran} ms`,
    );
    this.demand(
      "limits",
      error?.code !== "job.stalled" || task.silence >= LIMITS.stallTimeout,
      `${name} stalled after only ${task.silence} ms`,
    );
    const working = this.#puppets.some((puppet) => puppet.task === task && puppet.inTurn);
    this.demand("stop", !working, `${name} is ${status}, but its agent is still at work`);
  }

  /** `asking` has the jobs whose approvals are in the inbox. */
  atRest(asking: readonly Task[], followers: ReadonlyMap<Task, readonly Event[]>): void {
    const { stored, tasks } = this.#ledger;
    for (const { name, acknowledged, row } of tasks.values())
      this.demand("truth", row || !acknowledged, `${name} was acknowledged, and is gone`);
    for (const task of stored) {
      const { name, above, root, depth, row, ran } = task;
      this.demand("truth", !above?.row!.settled || row.settled, `${above?.name} has settled before ${name}`);
      this.demand("limits", depth <= LIMITS.maxDepth, `${name} is at depth ${depth}`);
      this.demand("limits", ran <= LIMITS.timeout + TICK, `${name} has run for ${ran} ms`);
      const size = stored.filter((other) => other.root === task && !other.isReport).length;
      this.demand("limits", size <= LIMITS.maxJobsPerTree, `${name}'s tree has ${size} jobs`);
      if (followers.has(root)) this.#saw(task, followers.get(root)!);
    }
    for (const { name, row, doomed } of asking)
      this.demand("stop", !doomed && row!.endedAt === null, `${name} still asks, although ${doomed}`);
    for (const { task, inTurn, toldToStop } of this.#puppets)
      this.demand(
        "stop",
        !inTurn || !task?.doomed || toldToStop,
        `${task?.name}'s agent works on, although ${task?.doomed}`,
      );
    const alive = this.#puppets.filter(({ swept }) => !swept).length;
    this.demand("limits", alive <= LIMITS.maxChildren, `${alive} children are alive`);
  }

  /** `spared` are the conversations that had other work when the cancel came. */
  cancelReturned(task: Task, spared: ReadonlySet<string>): void {
    for (const below of this.#ledger.stored.filter((other) => other.isUnder(task))) {
      const { conversation, settled } = below.row;
      this.demand("stop", settled, `cancelling ${task.name} returned before ${below.name} had settled`);
      const left = this.#puppets.some((puppet) => puppet.task === below && !puppet.swept);
      if (below.depth > task.depth && !spared.has(conversation))
        this.demand("stop", !left, `cancelling ${task.name} returned with ${below.name}'s child alive`);
    }
  }

  /** Once every agent has finished and every timer has run out. `events` has all of every tree. */
  atEnd(events: readonly Event[]): void {
    const reported = events.flatMap((event) => (event.type === "job_started" && event.results) || []);
    for (const task of this.#ledger.stored) {
      const { name, row, above } = task;
      const count = (type: string): number =>
        events.filter((event) => event.job === row.id && event.type === type).length;
      this.demand("truth", row.settled, `${name} never settles`);
      this.demand(
        "truth",
        count("job_started") === 1 && count("job_ended") === 1,
        `${name} does not have one start and one end`,
      );
      this.demand(
        "decide",
        count("approval_requested") === count("approval_resolved"),
        `an approval of ${name} has no verdict`,
      );
      const owed = above && !task.isReport && !above.doomed && !task.delivered;
      this.demand("truth", !owed || reported.includes(row.id), `${name}'s result never reached ${above?.name}`);
      this.#saw(task, events);
    }
    for (const { name, heard } of this.#ledger.questions) this.demand("decide", heard, `${name} was never answered`);
    for (const { task, swept } of this.#puppets)
      this.demand("stop", swept, `the child of ${task?.name ?? "a job"} is never stopped`);
  }

  #saw({ name, row, said }: Task, events: readonly Event[]): void {
    const seen = events.map((event) => (event.job === row!.id && event.type === "message" ? event.text : "")).join("");
    this.demand("see", seen === said, `${name} said "${said}", and its root's reader has "${seen}"`);
  }
}
