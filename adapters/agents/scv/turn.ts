import { randomUUID } from "node:crypto";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import type { ToolUpdate } from "../../../machines/domain/events.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { isRecord } from "../../wire/message.ts";
import type { Launch, PermissionRequest } from "../adapter.ts";
import { modelFailure, outcomeOf } from "../failures.ts";
import { pathsIn, unknownPartsOf } from "../tool-input.ts";
import { willBeRetried } from "./background.ts";
import type { ScvEvent, ScvEventOf } from "./events.ts";

const KINDS = new Map<string, ToolKind>([
  ["read_only", "read"],
  ["filesystem", "edit"],
  ["process", "execute"],
  ["network", "fetch"],
]);

type Send = (type: string, fields: object) => void;

/** `input` is the tool's arguments, if the request is for a call that we saw and not one that a child of SCV's relays. */
export function describeApproval(
  { name, risk, summary, cwd }: ScvEventOf<"approval.requested">,
  input?: unknown,
): PermissionRequest {
  const { command } = isRecord(input) ? input : {};
  const kind = KINDS.get(risk) ?? "other";
  const besides = unknownPartsOf(kind, input);
  return {
    kind,
    tool: name,
    risk,
    title: summary,
    command: kind !== "execute" ? null : typeof command === "string" ? command : summary,
    paths: pathsIn(input),
    ...(besides.length > 0 && { besides }),
    input: input ?? { cwd },
    content: [],
  };
}

/** One turn, ours or one that SCV has started to report on its jobs. */
export class ScvTurn {
  readonly #launch: Launch;
  readonly #send: Send;
  readonly #calls = new Map<string, { readonly name: string; readonly input: unknown }>();
  readonly #ending = Promise.withResolvers<Outcome>();
  #place: { readonly turn_id: string } | { readonly queue_id: string; readonly revision: number } | undefined;
  #message = { id: randomUUID(), text: "" };
  #cancelled = false;

  readonly requestId: string;
  readonly outcome: Promise<Outcome> = this.#ending.promise;
  result: Outcome | undefined;

  constructor(launch: Launch, send: Send, requestId: string = randomUUID()) {
    this.requestId = requestId;
    this.#launch = launch;
    this.#send = send;
  }

  /** A tool is at work, or the prompt waits behind a report. */
  get excused(): boolean {
    return this.#calls.size > 0 || (this.#place !== undefined && "queue_id" in this.#place);
  }

  describe(event: ScvEventOf<"approval.requested">): PermissionRequest {
    const call = this.#calls.get(event.call_id);
    return call?.name === event.name
      ? { ...describeApproval(event, call.input), toolCallId: event.call_id }
      : describeApproval(event);
  }

  /** Until SCV has said where the prompt went there is nothing to name, so the cancel goes out then. */
  cancel(): void {
    this.#cancelled = true;
    if (this.#place) this.#send("turn_id" in this.#place ? "turn.cancel" : "queue.remove", this.#place);
  }

  noteRemoval(queueId: string): void {
    if (this.#place && "queue_id" in this.#place && this.#place.queue_id === queueId)
      this.#end(cancelled("The prompt was taken out of SCV's queue."));
  }

  note(event: ScvEvent): void {
    const launch = this.#launch;
    switch (event.type) {
      case "queue.enqueued":
      case "turn.started":
        this.#place = event.type === "turn.started" ? { turn_id: event.turn_id } : event.entry;
        return this.#cancelled ? this.cancel() : undefined;
      case "assistant.delta":
        return this.#say(event.content);
      case "assistant.completed":
        if (event.content.startsWith(this.#message.text)) this.#say(event.content.slice(this.#message.text.length));
        this.#message = { id: randomUUID(), text: "" };
        return;
      case "tool.proposed":
        this.#calls.set(event.call_id, { name: event.name, input: event.arguments });
        return this.#tool(event.call_id, event.name, "pending", event.arguments);
      case "tool.started":
        if (!this.#calls.has(event.call_id)) this.#calls.set(event.call_id, { name: event.name, input: undefined });
        return this.#tool(event.call_id, event.name, "in_progress");
      case "tool.progress":
        return event.text
          .split("\n")
          .forEach((line) =>
            this.#tool(event.call_id, `${this.#calls.get(event.call_id)?.name ?? "tool"}: ${line}`, "in_progress"),
          );
      case "tool.completed":
        this.#calls.delete(event.call_id);
        return this.#tool(event.call_id, event.name, event.success ? "completed" : "failed");
      case "turn.completed":
        launch.host.usage({
          inputTokens: event.usage?.input_tokens ?? null,
          outputTokens: event.usage?.output_tokens ?? null,
        });
        return this.#end(outcomeOf(launch, "end_turn"));
      case "turn.cancelled":
        return this.#end(outcomeOf(launch, "cancelled"));
      case "turn.failed":
      case "error":
        if (willBeRetried(event)) {
          launch.host.update({ type: "notice", text: `Its report failed, and will be tried again: ${event.message}` });
          return this.#end(outcomeOf(launch, "end_turn"));
        }
        if (event.type === "turn.failed" && event.code.endsWith("_limit"))
          return this.#end(outcomeOf(launch, event.code));
        return this.#end(
          failed(
            modelFailure(
              launch,
              `${event.message} (${event.code})`,
              event.code === "provider_error" ? {} : { cause: "other" },
            ),
          ),
        );
      default:
        return;
    }
  }

  #say(text: string): void {
    this.#message.text += text;
    if (text !== "") this.#launch.host.update({ type: "message", messageId: this.#message.id, text });
  }

  #tool(toolCallId: string, title: string, status: ToolUpdate["status"], rawInput?: unknown): void {
    this.#launch.host.update({ type: "tool", toolCallId, title, kind: "other", status, rawInput });
  }

  #end(outcome: Outcome): void {
    for (const [id, { name }] of this.#calls) this.#tool(id, name, "failed");
    this.#calls.clear();
    this.#ending.resolve((this.result = outcome));
  }
}
