import { basename } from "node:path";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Attachment, Orchestrator } from "../../api/orchestrator.ts";
import { finalTurn, type Job } from "../../api/records.ts";
import { Feed } from "../feed.ts";
import { Delegations } from "./delegations.ts";
import { type Emit, type MessageOf, Refused } from "./messages.ts";
import { type Entry, entryOf, type Queue } from "./queue.ts";
import { Turn } from "./turn.ts";

/** A parent SCV gives a cancelled turn two seconds, however long its agents take to stop. */
const CANCEL_WAIT = 1200;
const REPLY_BYTES = 64 * 1024;
const CANCELLED = cancelled("The turn was cancelled.");

export interface SessionOptions {
  readonly orchestrator: Orchestrator;
  readonly attachment: Attachment;
  readonly start: MessageOf<"session.start">;
  readonly queue: Queue;
  readonly emit: Emit;
  readonly room: () => Promise<void>;
  readonly warn: (text: string) => void;
  readonly onLost: (error: unknown) => void;
}

interface Running {
  readonly turn: Turn;
  /** Undefined if its prompt was refused. */
  readonly job: Promise<string | undefined>;
  /** The jobs whose events it shows: its own, and any report that ran meanwhile. */
  readonly shows: Set<string>;
  /** The job whose end is its own, once that has started. */
  closer?: string;
  cancelling?: boolean;
}

/** One conversation as SCV's turns. `session.clear` replaces it with another. */
export class Session {
  readonly #options: SessionOptions;
  readonly #ending = new AbortController();
  readonly #delegations = new Delegations();
  readonly #asked = new Set<string>();
  readonly #feed: Feed;
  /** Prompts that have been sent and have not started. They start in this order, and nobody else can send one. */
  readonly #sent: Running[] = [];
  #running: Running | undefined;
  #first = true;

  constructor(options: SessionOptions) {
    const { orchestrator, attachment, room, onLost } = (this.#options = options);
    const { signal } = this.#ending;
    const show = (event: Event): void => this.#show(event);
    this.#feed = new Feed({
      orchestrator,
      conversation: attachment.conversation.id,
      after: attachment.cursor,
      signal,
      room,
      show,
    });
    const lose = (error: unknown): void => (signal.aborted ? undefined : onLost(error));
    this.#feed.follow().catch(lose);
    void attachment.lost.then(lose);
  }

  get busy(): boolean {
    return this.#running !== undefined;
  }

  submit(message: MessageOf<"turn.start">): void {
    return this.busy ? this.#options.queue.add(entryOf(message)) : this.#begin(entryOf(message));
  }

  advance(): void {
    const entry = this.busy ? undefined : this.#options.queue.next();
    if (entry) this.#begin(entry, entry.queue_id);
  }

  cancel(turnId: string): void {
    const running = this.#running;
    if (running?.turn.id !== turnId) throw new Refused("turn_not_found", "That turn is not running.");
    running.cancelling = true;
    const stopped = running.job.then(async (job) => {
      if (job) await this.#options.orchestrator.cancel(job);
      await this.#feed.catchUp();
    });
    const end = (): void => this.#end(running, CANCELLED);
    Promise.race([stopped, setTimeout(CANCEL_WAIT, 0, { ref: false })]).then(end, end);
  }

  async resolve({ approval_id, approved }: MessageOf<"approval.resolve">): Promise<void> {
    const gone = new Refused("approval_not_found", "That request is unknown, answered or withdrawn.");
    if (!this.#asked.delete(approval_id)) throw gone;
    await this.#options.orchestrator
      .answer(approval_id, approved ? "allow" : "deny", "scv")
      .catch(() => Promise.reject(gone));
  }

  /** With an outcome, the running turn ends by it. */
  stop(outcome?: Outcome): void {
    this.#ending.abort();
    if (outcome) this.#running?.turn.end(outcome);
    this.#running = undefined;
  }

  async close(): Promise<void> {
    this.stop();
    await this.#options.attachment.detach();
  }

  #begin({ prompt, attachments, submitter }: Entry, dequeued?: string): void {
    const { orchestrator, attachment, start, emit } = this.#options;
    const texts = [this.#first && start.system_prompt, prompt].filter(
      (text) => typeof text === "string" && text !== "",
    );
    const blocks: ContentBlock[] = [
      ...texts.map((text) => ({ type: "text", text: text as string })),
      ...attachments.map(({ path, name }) => ({
        type: "resource_link",
        uri: pathToFileURL(path).href,
        name: name || basename(path),
      })),
    ];
    this.#first = false;
    const request = { prompt: blocks, inbox: true, callerDepth: start.delegation_depth ?? undefined };
    const job = orchestrator.send(attachment.conversation.id, request).then(
      ({ id }) => id,
      (error: unknown) => {
        this.#sent.splice(this.#sent.indexOf(running), 1);
        this.#end(running, failed(failureOf(error)));
        return undefined;
      },
    );
    const running: Running = { turn: new Turn(emit, submitter, { dequeued }), job, shows: new Set() };
    this.#sent.push((this.#running = running));
  }

  #end(running: Running, outcome: Outcome, background: readonly string[] = this.#delegations.announced): void {
    if (this.#running !== running) return;
    this.#delegations.account(running.turn, background);
    running.turn.end(running.cancelling ? CANCELLED : outcome);
    this.#running = undefined;
    this.advance();
    if (background.length > 0) this.#dropUnreported().catch(() => {});
  }

  #show(event: Event): void {
    const running = this.#running;
    if ("approval" in event) return this.#relay(event.approval);
    if (event.type === "notice") return this.#options.warn(event.text);
    if (event.type === "usage") return running?.turn.use(event.job, event.usage);
    if (event.conversation !== this.#options.attachment.conversation.id)
      return this.#delegations.note(event, running?.turn);
    if (event.type === "job_started") return this.#started(event);
    if (!running?.shows.has(event.job)) return;
    if (event.type === "message") running.turn.say(event);
    else if (event.type === "tool") running.turn.tool(`${event.job}:${event.toolCallId}`, event);
    else if (event.type === "job_ended" && event.job === running.closer) this.#ended(running, event);
  }

  #started({ job, origin, results = [] }: Event & { type: "job_started" }): void {
    let running = origin === "report" ? this.#running : this.#sent.shift();
    const folded = origin === "report" && running !== undefined;
    if (!running) {
      const turn = new Turn(this.#options.emit, `background:${job}`, { origin: { kind: "background", jobs: results } });
      running = this.#running = { turn, job: Promise.resolve(job), shows: new Set() };
      this.#delegations.handOver(results);
    }
    running.shows.add(job);
    if (!folded) running.closer = job;
  }

  #ended(running: Running, event: Event & { type: "job_ended" }): void {
    const { orchestrator, onLost } = this.#options;
    const { signal } = this.#ending;
    // Inside a tree, a result that was still open would come back as a report, to be sent on as another prompt.
    if (!orchestrator.inside) this.#end(running, event, event.background ?? []);
    if (!orchestrator.inside && !event.background) return;
    const afterSettling = async (): Promise<void> => {
      const { status, stopReason, error } = finalTurn(await orchestrator.wait(event.job, { replyLimit: 0, signal }));
      await this.#feed.catchUp();
      this.#end(running, { status: status as Outcome["status"], stopReason: stopReason ?? undefined, error }, []);
      await this.#dropUnreported();
    };
    afterSettling().catch((error: unknown) => signal.aborted || onLost(error));
  }

  /** A tree that is stopped between turns gets no report turn, and the client would count its jobs for ever. */
  async #dropUnreported(): Promise<void> {
    const { orchestrator, emit } = this.#options;
    const read = (id: string): Promise<Job> => orchestrator.result(id, { replyLimit: REPLY_BYTES });
    const jobs = await Promise.all(this.#delegations.announced.map(read));
    const parents = await Promise.all(jobs.map(({ parent }) => read(parent!)));
    await this.#feed.catchUp();
    if (this.busy) return;
    const reports = jobs.flatMap((job, index) => (parents[index]!.settled && this.#delegations.drop(job)) || []);
    const message = "The turn that started these jobs was stopped, so they get no report turn.";
    if (reports.length > 0) emit("background.reported", { code: "internal_error", message, attempts: 0, reports });
  }

  /** Between turns SCV has no way to ask, so the request stays in the inbox. */
  #relay(approval: Approval): void {
    const { orchestrator, start } = this.#options;
    const turn = this.#running?.turn;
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
