import type { Approval } from "../../../machines/domain/approval.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { type ScvTurnsCommand, type ScvTurnsEvent, scvTurnsMachine } from "../../../machines/scv-turns.ts";
import type { Attachment, Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import type { CheckSettings } from "../../api/settings.ts";
import { EventReader } from "../event-reader.ts";
import { afterRecord } from "../job-work.ts";
import { RunningChart } from "../running-chart.ts";
import { settledOutcome } from "../settled-outcome.ts";
import { Delegations } from "./delegations.ts";
import { type Emit, type MessageOf, Refused } from "./messages.ts";
import { blocksOf, checkedPrompt, type ClientPrompt } from "./prompt.ts";
import type { PromptQueue } from "./queue.ts";
import { TurnWriter } from "./turn-writer.ts";

const REPLY_BYTES = 64 * 1024;

export interface ScvSessionOptions {
  readonly orchestrator: Orchestrator;
  readonly attachment: Attachment;
  readonly start: MessageOf<"session.start">;
  readonly checking: CheckSettings | undefined;
  readonly queue: PromptQueue;
  readonly emit: Emit;
  readonly room: () => Promise<void>;
  readonly warn: (text: string) => void;
  readonly onLost: (error: unknown) => void;
}

interface DuePrompt {
  readonly entry: ClientPrompt;
  /** The `queue_id` under which the client knows a prompt that has waited. */
  readonly dequeued?: string;
}

/** Carries out what the chart of SCV's turns decides, for one conversation. `session.clear` makes another. */
export class ScvSession {
  readonly #options: ScvSessionOptions;
  readonly #ending = new AbortController();
  readonly #delegations = new Delegations();
  readonly #asked = new Set<string>();
  readonly #events: EventReader;
  readonly #turns: RunningChart<typeof scvTurnsMachine, ScvTurnsCommand>;
  /** Set while a turn is open. */
  #writer: TurnWriter | undefined;

  constructor(options: ScvSessionOptions) {
    const { orchestrator, attachment, room } = (this.#options = options);
    const input = {
      awaitsSettling: orchestrator.inside || (options.checking?.check ?? options.checking?.review) !== undefined,
    };
    this.#turns = new RunningChart(scvTurnsMachine, input, (command: ScvTurnsCommand) => this.#perform(command));
    this.#turns.start();
    this.#events = new EventReader({
      orchestrator,
      conversation: attachment.conversation.id,
      after: attachment.cursor,
      signal: this.#ending.signal,
      room,
      show: (event) => {
        if (event.type === "job_ended") return this.#showWork(event.job).then(() => this.#show(event));
        const neverRuns = event.type === "job_started" && event.origin === "report" && event.prompt.length === 0;
        return neverRuns ? this.#showUnlessCancelled(event) : this.#show(event);
      },
    });
    this.#events.follow().catch(this.#reportLoss);
    void attachment.lost.then(this.#reportLoss);
  }

  get busy(): boolean {
    return this.#turns.snapshot.matches("open");
  }

  submit(message: MessageOf<"turn.start">): void {
    const entry = checkedPrompt(message);
    if (this.busy) this.#options.queue.add(entry);
    else this.#turns.send({ type: "prompt", prompt: { entry } satisfies DuePrompt });
  }

  takeNextPrompt(): void {
    const entry = this.busy ? undefined : this.#options.queue.next();
    if (entry) this.#turns.send({ type: "prompt", prompt: { entry, dequeued: entry.queue_id } satisfies DuePrompt });
  }

  cancel(turnId: string): void {
    if (!this.busy || this.#writer?.id !== turnId) throw new Refused("turn_not_found", "That turn is not running.");
    this.#turns.send({ type: "cancel" });
  }

  async resolve({ approval_id, approved }: MessageOf<"approval.resolve">): Promise<void> {
    const gone = new Refused("approval_not_found", "That request is unknown, answered or withdrawn.");
    if (!this.#asked.delete(approval_id)) throw gone;
    await this.#options.orchestrator
      .answer(approval_id, approved ? "allow" : "deny", "scv")
      .catch(() => Promise.reject(gone));
  }

  /** An open turn ends with this outcome. */
  lose(outcome: Outcome): void {
    this.#ending.abort();
    this.#turns.send({ type: "lost", outcome });
  }

  async close(): Promise<void> {
    this.#ending.abort();
    this.#turns.send({ type: "close" });
    await this.#options.attachment.detach();
  }

  readonly #reportLoss = (error: unknown): void => {
    if (!this.#ending.signal.aborted) this.#options.onLost(error);
  };

  #perform(command: ScvTurnsCommand): void {
    const { emit } = this.#options;
    const writer = this.#writer;
    switch (command.type) {
      case "beginPrompt": {
        const { entry, dequeued } = command.prompt as DuePrompt;
        this.#writer = new TurnWriter(emit, entry.submitter, { dequeued });
        return void this.#send(command.turn, entry);
      }
      case "beginReport": {
        const origin = { kind: "background", jobs: command.results };
        this.#writer = new TurnWriter(emit, `background:${command.job}`, { origin });
        return this.#delegations.handOver(command.results);
      }
      case "stop":
        return void this.#stop(command.turn, command.job);
      case "awaitSettling":
        return void this.#awaitSettling(command.turn, command.job).catch(this.#reportLoss);
      case "endTurn":
        if (writer) this.#delegations.account(writer, command.background ?? this.#delegations.announced);
        this.#writer = undefined;
        return writer?.end(command.outcome);
      case "abandonTurn":
        this.#writer = undefined;
        return writer?.end(command.outcome);
      case "takeNextPrompt":
        return this.takeNextPrompt();
      case "dropUnreported":
        // A lost connection shows in the events, and a job that has been removed needs no report.
        return void this.#dropUnreported().catch(() => {});
    }
  }

  async #send(turn: number, entry: ClientPrompt): Promise<void> {
    const { orchestrator, attachment, start, checking } = this.#options;
    const prompt = blocksOf(entry, turn === 1 ? start.system_prompt : undefined);
    const request = { ...checking, prompt, inbox: true, callerDepth: start.delegation_depth ?? undefined };
    this.#turns.send(
      await orchestrator.send(attachment.conversation.id, request).then(
        ({ id }): ScvTurnsEvent => ({ type: "acknowledged", turn, job: id }),
        (error: unknown): ScvTurnsEvent => ({ type: "refused", turn, outcome: failed(failureOf(error)) }),
      ),
    );
  }

  async #stop(turn: number, job: string): Promise<void> {
    await this.#options.orchestrator
      .cancel(job)
      .then(() => this.#events.catchUp())
      // The turn ends as cancelled either way.
      .catch(() => {});
    this.#turns.send({ type: "stopped", turn });
  }

  async #awaitSettling(turn: number, job: string): Promise<void> {
    const outcome = await settledOutcome(this.#options.orchestrator, job, this.#ending.signal);
    await this.#events.catchUp();
    await this.#showWork(job);
    this.#turns.send({ type: "settled", turn, outcome });
  }

  /** Inside a tree, the supervisor above has these jobs itself. */
  async #showWork(id: string): Promise<void> {
    const { orchestrator } = this.#options;
    const writer = this.#writer;
    if (!writer || orchestrator.inside) return;
    // A lost connection shows in the events.
    const job = await afterRecord(orchestrator, id, this.#ending.signal).catch(() => undefined);
    if (!job || writer !== this.#writer) return;
    if (this.#turns.snapshot.context.shown.includes(id)) writer.work(job);
    else this.#delegations.noteWork(job, writer);
  }

  /** SCV hears of a cancelled wait by `background.reported`, and not by a turn. */
  async #showUnlessCancelled(event: Event): Promise<void> {
    const job = await this.#options.orchestrator.result(event.job).catch(() => undefined);
    if (job?.status !== "cancelled") this.#show(event);
  }

  #show(event: Event): void {
    const { job } = event;
    const writer = this.#writer;
    if ("approval" in event) return this.#relay(event.approval);
    if (event.type === "notice") return this.#options.warn(event.text);
    if (event.type === "usage") return writer?.use(job, event.usage);
    if (event.conversation !== this.#options.attachment.conversation.id) return this.#delegations.note(event, writer);
    if (event.type === "job_started")
      return this.#turns.send({ type: "jobStarted", job, origin: event.origin, results: event.results ?? [] });
    if (!this.#turns.snapshot.context.shown.includes(job)) return;
    if (event.type === "message") writer?.say(event);
    else if (event.type === "tool") writer?.tool(`${job}:${event.toolCallId}`, event);
    else if (event.type === "job_ended")
      this.#turns.send({ type: "jobEnded", job, outcome: event, background: event.background ?? [] });
  }

  /** A tree that is stopped between turns gets no report turn, and the client would count its jobs for ever. */
  async #dropUnreported(): Promise<void> {
    const { orchestrator, emit } = this.#options;
    const read = (id: string): Promise<Job> => orchestrator.result(id, { replyLimit: REPLY_BYTES });
    const { announced } = this.#delegations;
    if (announced.length === 0) return;
    const jobs = await Promise.all(announced.map(read));
    const parents = await Promise.all(jobs.map(({ id, parent }) => read(parent ?? id)));
    await this.#events.catchUp();
    if (this.busy) return;
    const reports = jobs.flatMap((job, index) => (parents[index]?.settled && this.#delegations.drop(job)) || []);
    const message = "The turn that started these jobs was stopped, so they get no report turn.";
    if (reports.length > 0) emit("background.reported", { code: "internal_error", message, attempts: 0, reports });
  }

  /** Between turns SCV has no way to ask, so the request stays in the inbox. */
  #relay(approval: Approval): void {
    const { orchestrator, start } = this.#options;
    const turn = this.#writer;
    if (approval.answer !== null) return void this.#asked.delete(approval.id);
    if (orchestrator.inside) return;
    if (!turn)
      return start.auto_approve
        ? void orchestrator.answer(approval.id, "allow", "auto_approve").catch(() => {})
        : undefined;
    this.#asked.add(approval.id);
    turn.ask(
      approval,
      this.#delegations.headOf(approval.job) ?? `${approval.job}:${approval.toolCallId ?? approval.id}`,
    );
  }
}
