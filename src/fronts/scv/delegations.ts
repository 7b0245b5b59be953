import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { finalTurn, type Job } from "../../api/records.ts";
import { cutToBytes } from "../../api/reply.ts";
import { labelOf } from "../../text/label.ts";
import { changesTitle, checkTitle } from "../job-work.ts";
import type { TurnWriter } from "./turn-writer.ts";

const TASK_BYTES = 200;

interface Delegation {
  readonly agent: string;
  readonly task: string;
  status: string;
  /** The client has been told that the job runs in the background, and counts the job as work until told otherwise. */
  announced: boolean;
}

/** SCV has no word for a job that its supervisor's death cut short. */
const statusFor = (status: string): string => (status === "interrupted" ? "failed" : status);

/** What the served agent delegates. Each job is a call of `agent`, and all below the job is that call's progress. */
export class Delegations {
  readonly #own = new Map<string, Delegation>();
  /** For each descendant, the delegation above. */
  readonly #heads = new Map<string, string>();

  headOf(job: string): string | undefined {
    return this.#heads.get(job);
  }

  /** Takes every event of a descendant. */
  note(event: Event, turn: TurnWriter | undefined): void {
    if (event.type === "job_started") this.#begin(event, turn);
    const head = this.#heads.get(event.job) ?? "";
    const own = this.#own.get(event.job);
    if (own && event.type === "job_ended") own.status = statusFor(event.status);
    if (!turn?.isOpen(head)) return;
    if (own && event.type === "job_ended") turn.complete(head, event.status === "completed");
    else if (event.type === "message") turn.progress(head, `${labelOf(event)} ${event.text}`);
    else if (event.type === "tool") turn.progress(head, `${labelOf(event)} ${event.title}`);
  }

  noteWork(job: Job, turn: TurnWriter): void {
    const head = this.#heads.get(job.id) ?? "";
    if (!turn.isOpen(head)) return;
    for (const title of [checkTitle(job), changesTitle(job)])
      if (title) turn.progress(head, `${labelOf(job)} ${title}`);
  }

  /** Before a turn's last event: tells which jobs go on, and which that went on have been dealt with. */
  account(turn: TurnWriter, background: readonly string[]): void {
    for (const job of background)
      if (!this.#own.has(job)) this.#own.set(job, { agent: "", task: "", status: "running", announced: false });
    for (const [job, delegation] of this.#own) {
      const { agent, task, announced } = delegation;
      const goesOn = background.includes(job);
      if (!goesOn) this.#own.delete(job);
      if (goesOn === announced) continue;
      delegation.announced = goesOn;
      const call = turn.isOpen(job) ? job : `${job}:${turn.id}`;
      const ending = delegation.status === "running" ? "cancelled" : delegation.status;
      turn.propose(call, "agent_status", { job });
      turn.complete(call, true, [{ job, tool: "agent", agent, task, status: goesOn ? "running" : ending }]);
    }
  }

  /** A report turn settles its jobs by itself. */
  handOver(jobs: readonly string[]): void {
    for (const job of jobs) this.#own.delete(job);
  }

  get announced(): string[] {
    return [...this.#own].flatMap(([job, { announced }]) => (announced ? job : []));
  }

  /** For a job that was stopped between turns, and so gets no report turn. */
  drop(job: Job): object | undefined {
    if (!this.#own.delete(job.id)) return undefined;
    const { status } = job.outcome ?? job;
    const { reply } = finalTurn(job);
    return { job: job.id, agent: job.agent, session: job.conversation, status: statusFor(status), reply };
  }

  #begin({ job, parent, agent, prompt, origin }: Event & { type: "job_started" }, turn: TurnWriter | undefined): void {
    const head = this.#heads.get(parent ?? "");
    if (head !== undefined) return void this.#heads.set(job, head);
    if (origin === "report") return;
    const task = cutToBytes(textOf(prompt), TASK_BYTES);
    const announced = this.#own.get(job)?.announced ?? false;
    this.#heads.set(job, job);
    this.#own.set(job, { agent, task, status: "running", announced });
    if (announced || !turn) return;
    turn.propose(job, "agent", { agent, prompt: task });
    turn.progress(job, "");
  }
}
