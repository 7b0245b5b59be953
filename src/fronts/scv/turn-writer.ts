import { randomUUID } from "node:crypto";
import type { Approval, ApprovalKind } from "../../../machines/domain/approval.ts";
import type { Event, TextUpdate, ToolUpdate } from "../../../machines/domain/events.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import type { Usage } from "../../../machines/domain/usage.ts";
import type { Job } from "../../api/records.ts";
import { cutToBytes, replyJoiner } from "../../api/reply.ts";
import { activityLine } from "../../text/safe.ts";
import { changesTitle, checkTitle, reviewTitle } from "../job-work.ts";
import type { Emit } from "./messages.ts";

/** In UTF-16 units, of which JSON spends at most six bytes on each. A frame may have 8 MiB. */
const MAX_TEXT = 1 << 20;
const PROGRESS_BYTES = 200;
const MAX_OUTPUT = 64 * 1024;

const RISKS: Partial<Record<ApprovalKind, string>> = {
  read: "read_only",
  search: "read_only",
  think: "read_only",
  edit: "filesystem",
  delete: "filesystem",
  move: "filesystem",
  execute: "process",
  fetch: "network",
};

const FAILURES: Readonly<Record<string, string>> = { max_tokens: "response_limit", max_turn_requests: "step_limit" };

/** SCV's decoder gives up at about 128 levels, and then stops its child. */
function decodable(value: unknown, depth = 0): boolean {
  return (
    typeof value !== "object" ||
    value === null ||
    (depth < 64 && Object.values(value).every((inner) => decodable(inner, depth + 1)))
  );
}

/** Writes the events of one turn, from `turn.started` to its last. */
export class TurnWriter {
  readonly #emit: Emit;
  readonly #origin: object | undefined;
  readonly #join = replyJoiner();
  /** Each call that has been proposed: with its name and its stage. */
  readonly #calls = new Map<string, { readonly name: string; stage: "proposed" | "started" | "completed" }>();
  readonly #usage = new Map<string, Usage>();
  #reply = "";
  #steps = 1;

  readonly id: string;

  constructor(
    emit: Emit,
    requestId: string,
    { origin, dequeued }: { readonly origin?: object; readonly dequeued?: string },
  ) {
    const turn_id = (this.id = randomUUID());
    this.#emit = (type, fields) => emit(type, { request_id: requestId, turn_id, ...fields });
    this.#origin = origin;
    if (dequeued) this.#emit("queue.dequeued", { queue_id: dequeued });
    this.#emit("turn.started", { origin });
  }

  say(event: Event & TextUpdate): void {
    let text = this.#join({ ...event, messageId: event.job + event.messageId });
    this.#reply = (this.#reply + text).slice(0, MAX_TEXT);
    for (let part; (part = cutToBytes(text, MAX_TEXT)) !== ""; text = text.slice(part.length))
      this.#emit("assistant.delta", { content: part });
  }

  use(job: string, usage: Usage): void {
    this.#usage.set(job, usage);
  }

  tool(id: string, { title, kind, status, rawInput = {} }: ToolUpdate): void {
    if (this.#calls.get(id)?.stage === "completed") return;
    const fits = decodable(rawInput) && JSON.stringify(rawInput).length < MAX_TEXT;
    this.propose(id, kind, fits ? rawInput : {});
    if (status === "in_progress") this.progress(id, title);
    else if (status !== "pending") this.complete(id, status === "completed");
  }

  /** The job's verdicts and its changes, as a call each. */
  work(job: Job): void {
    const { id, check, review, changes, changedFiles } = job;
    const tell = (name: string, title: string | undefined, input: object, success: boolean): void => {
      if (title === undefined || this.#calls.has(`${id}/${name}`)) return;
      this.propose(`${id}/${name}`, name, input);
      this.progress(`${id}/${name}`, title);
      this.complete(`${id}/${name}`, success);
    };
    tell(
      "check",
      checkTitle(job),
      { command: check?.command, changedTests: check?.changedTests },
      check?.passed === true,
    );
    tell("review", reviewTitle(job), { findings: review?.findings }, review?.approved === true);
    tell("changes", changesTitle(job), { ...changes, changedFiles }, true);
  }

  propose(call_id: string, name: string, input: unknown): void {
    if (this.#calls.has(call_id)) return;
    this.#calls.set(call_id, { name, stage: "proposed" });
    this.#steps++;
    this.#emit("tool.proposed", { call_id, name, arguments: input });
  }

  isOpen(id: string): boolean {
    return (this.#calls.get(id)?.stage ?? "completed") !== "completed";
  }

  progress(call_id: string, text: string): void {
    const line = cutToBytes(activityLine(text, PROGRESS_BYTES), PROGRESS_BYTES);
    this.#start(call_id);
    if (line !== "") this.#emit("tool.progress", { call_id, text: line });
  }

  complete(call_id: string, success: boolean, jobs: readonly object[] = []): void {
    if (success) this.#start(call_id);
    const call = this.#calls.get(call_id)!;
    call.stage = "completed";
    const error = success ? undefined : "failed";
    this.#emit("tool.completed", { call_id, name: call.name, success, error, output: "", truncated: false, jobs });
  }

  ask({ id, tool, kind, risk, cwd, summary }: Approval, call_id: string): void {
    this.#emit("approval.requested", {
      approval_id: id,
      call_id,
      name: tool ?? kind,
      risk: risk ?? RISKS[kind] ?? "delegate",
      cwd,
      summary,
    });
  }

  end({ status, stopReason = "", error }: Outcome): void {
    const origin = this.#origin;
    for (const id of this.#calls.keys()) if (this.isOpen(id)) this.complete(id, false);
    // A parent SCV takes the last such event for the reply, so there is only one, with all the text.
    this.#emit("assistant.completed", { content: this.#reply });
    if (status === "cancelled") return this.#emit("turn.cancelled", { origin });
    if (error) {
      const code = FAILURES[stopReason] ?? (error.code.startsWith("agent.") ? "provider_error" : "internal_error");
      return this.#emit("turn.failed", {
        code,
        message: cutToBytes(`${error.message} (${error.code})`, MAX_OUTPUT),
        origin,
      });
    }
    const sum = (field: "inputTokens" | "outputTokens"): number | undefined =>
      this.#usage
        .values()
        .reduce<number | undefined>(
          (total, usage) => (usage[field] === null ? total : (total ?? 0) + usage[field]),
          undefined,
        );
    this.#emit("turn.completed", {
      steps: this.#steps,
      usage: { input_tokens: sum("inputTokens"), output_tokens: sum("outputTokens") },
      origin,
    });
  }

  #start(call_id: string): void {
    const call = this.#calls.get(call_id)!;
    if (call.stage !== "proposed") return;
    call.stage = "started";
    this.#emit("tool.started", { call_id, name: call.name });
  }
}
