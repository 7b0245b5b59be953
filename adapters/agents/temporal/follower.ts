import { isDeepStrictEqual } from "node:util";
import type { Usage } from "../../../machines/domain/usage.ts";
import { type Deliverables, type Question, type Report, Stretch } from "../../temporal/contract.ts";
import { type Approval, type AskedForm, readEvent } from "../../wire/remote-records.ts";
import { ApprovalRelay } from "../remote/approval-relay.ts";
import { updateFor } from "../remote/updates.ts";
import type { TransportHost } from "../transport.ts";
import { QuestionRelay } from "./question-relay.ts";

/** All that a later supervisor needs to take the job up. */
export interface Checkpoint {
  /** When it was first sent, and whether Temporal is known to have taken it. */
  readonly sentAt?: number;
  readonly submitted?: boolean;
  readonly worker?: string;
  readonly job?: Report["job"];
  /** The `seq` of the last of its events that we have stored, and the length of the reply in them. */
  readonly cursor: number;
  readonly said: number;
  /** Those that wait for an answer. */
  readonly approvals: readonly Approval[];
  readonly questions: readonly AskedForm[];
  readonly patch?: Deliverables["patch"];
}

/** Resolves with undefined if the worker gives no reply. */
export type Ask = (worker: string, question: Question) => Promise<unknown>;

/** Turns a worker's reports into our job's events, each of them once. */
export class Follower {
  readonly #host: TransportHost;
  readonly #relay: ApprovalRelay;
  readonly #questionRelay: QuestionRelay;
  #usage: Usage | undefined;
  checkpoint: Checkpoint;

  constructor(host: TransportHost, stored: object, deliver: (answer: Question) => void) {
    this.#host = host;
    this.#relay = new ApprovalRelay(host, (approval, answer) => deliver({ type: "answer", approval, ...answer }));
    this.#questionRelay = new QuestionRelay(host, (question, reply) => deliver({ type: "reply", question, ...reply }));
    this.checkpoint = { cursor: 0, said: 0, approvals: [], questions: [], ...stored };
  }

  save(change: Partial<Checkpoint>): void {
    this.#host.checkpoint((this.checkpoint = { ...this.checkpoint, ...change }));
  }

  /** A report has only the latest events. Those that we have missed are asked for. False if they did not come. */
  async catchUp(report: Report, ask: Ask): Promise<boolean> {
    const { worker, job, usage } = report;
    if (usage && !isDeepStrictEqual(usage, this.#usage)) this.#host.usage((this.#usage = usage));
    while (this.checkpoint.cursor < report.after) {
      const missed = await ask(worker, {
        type: "events",
        job: job!.id,
        after: this.checkpoint.cursor,
        until: report.after,
      });
      if (missed === undefined) return false;
      this.#take(Stretch.parse(missed));
    }
    this.#take(report);
    return true;
  }

  /** Call only after catching up, so that nobody is asked what has been settled since. */
  relayRequests(): void {
    for (const approval of this.checkpoint.approvals) this.#relay.ask(approval, this.checkpoint.worker!);
    for (const question of this.checkpoint.questions) this.#questionRelay.ask(question);
  }

  /** For a job that has ended, whose worker has gone with events that we never saw. */
  makeDo(report: Report, messages: Deliverables["messages"] | undefined): void {
    const text = `Some of this job's events are only in the journal of ${report.worker}, which does not answer.`;
    this.#host.update({ type: "notice", text: messages ? `${text} The reply is whole.` : text });
    if (!messages) return this.#take(report);
    let skip = this.checkpoint.said;
    for (const { messageId, text: whole } of messages) {
      if (whole.length > skip) this.#host.update({ type: "message", messageId, text: whole.slice(Math.max(0, skip)) });
      skip -= whole.length;
    }
    this.save({ cursor: report.until });
  }

  #take({ until, events }: Stretch): void {
    const { cursor, job, worker } = this.checkpoint;
    let { said, approvals, questions } = this.checkpoint;
    if (until <= cursor) return;
    for (const event of events.flatMap(readEvent).filter(({ seq }) => seq > cursor)) {
      const update = updateFor(event, job!.depth);
      if (update) this.#host.update(update);
      if (update?.type === "message") said += update.text.length;
      if ("question" in event) {
        questions = questions.filter(({ id }) => id !== event.question.id);
        if (event.type === "question_resolved") this.#questionRelay.resolve(event.question);
        else questions = [...questions, event.question];
      }
      if (!("approval" in event)) continue;
      approvals = approvals.filter(({ id }) => id !== event.approval.id);
      if (event.type === "approval_resolved") this.#relay.resolve(event.approval, worker!);
      else approvals = [...approvals, event.approval];
    }
    this.save({ cursor: until, said, approvals, questions });
  }
}
