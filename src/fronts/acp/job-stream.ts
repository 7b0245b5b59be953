import { hash } from "node:crypto";
import type { Approval } from "../../../machines/domain/approval.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Event, ToolUpdate } from "../../../machines/domain/events.ts";
import { fitted, leading, Location, pieces, PlanEntry, type ToolCall, ToolContent, valid } from "./content.ts";
import type { Editor } from "./editor.ts";

const MAX_ID = 256;

export function approvalCall(approval: Approval, toolCallId = approval.id): ToolCall {
  const { summary: title, kind, input: rawInput, content } = approval;
  const shown = valid(ToolContent, content);
  return {
    toolCallId,
    title,
    kind: kind === "launch" ? "execute" : kind === "tests" ? "other" : kind,
    rawInput,
    ...(shown.length > 0 && { content: shown }),
  };
}

/** One job's own words and calls, as the updates of a session. */
export class JobStream {
  readonly #editor: Editor;
  readonly #job: string;
  /** Each call that the editor has been told of, and whether it is still open. */
  readonly #calls = new Map<string, boolean>();
  /** Calls that the editor knows from a permission request alone. */
  readonly #asked = new Map<string, ToolCall>();
  readonly session: string;

  constructor(editor: Editor, session: string, job: string) {
    this.#editor = editor;
    this.#job = job;
    this.session = session;
  }

  /** An agent's ids may start again with each turn or process. A session's must not. */
  id(own: string): string {
    return `${this.#job}:${own.length > MAX_ID ? hash("sha256", own) : own}`;
  }

  say(sessionUpdate: string, messageId: string, block: ContentBlock): void {
    for (const content of pieces(block)) this.#editor.update(this.session, { sessionUpdate, messageId, content });
  }

  show(event: Event): void {
    switch (event.type) {
      case "message":
      case "thought": {
        const block = event.content ?? { type: "text", text: event.text };
        return this.say(`agent_${event.type}_chunk`, this.id(event.messageId), block);
      }
      case "tool":
        return this.#tool(event);
      case "plan":
        return this.#editor.update(this.session, {
          sessionUpdate: "plan",
          entries: leading(valid(PlanEntry, event.entries)),
        });
      default:
        return undefined;
    }
  }

  callFor(approval: Approval): ToolCall {
    return approvalCall(approval, approval.toolCallId && this.id(approval.toolCallId));
  }

  noteAnswer(approval: Approval): void {
    const call = { ...this.callFor(approval), status: approval.answer === "allow" ? "completed" : "failed" };
    if (!this.#calls.has(call.toolCallId)) this.#asked.set(call.toolCallId, call);
  }

  /** Ends the calls that the agent did not. */
  close(): void {
    for (const call of this.#asked.values())
      this.#editor.update(this.session, { sessionUpdate: "tool_call", ...fitted(call) });
    for (const [toolCallId, open] of this.#calls)
      if (open) this.#editor.update(this.session, { sessionUpdate: "tool_call_update", toolCallId, status: "failed" });
  }

  #tool({ toolCallId: own, title, kind, status, content, locations, rawInput, rawOutput }: ToolUpdate): void {
    const toolCallId = this.id(own);
    const sessionUpdate = this.#calls.has(toolCallId) ? "tool_call_update" : "tool_call";
    this.#calls.set(toolCallId, status === "pending" || status === "in_progress");
    this.#asked.delete(toolCallId);
    const details = {
      content: content && valid(ToolContent, content),
      locations: locations && valid(Location, locations),
    };
    this.#editor.update(this.session, {
      sessionUpdate,
      ...fitted({ toolCallId, title, kind, status, rawInput, rawOutput, ...details }),
    });
  }
}
