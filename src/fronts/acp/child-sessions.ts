import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import { cutText } from "./content.ts";
import type { Delegated, Descendants } from "./descendants.ts";
import type { Editor } from "./editor.ts";
import { rpcError, stopReasonOf } from "./errors.ts";
import { JobStream } from "./job-stream.ts";

const PROMPT_BYTES = 240 * 1024;
const ERROR_BYTES = 16 * 1024;

function idleAfter(outcome: Outcome): object {
  const stopReason = stopReasonOf(outcome);
  if (stopReason) return { state: "idle", stopReason };
  const { code, message, data } = rpcError(outcome.error!);
  return { state: "idle", stopReason: "error", error: { code, message: cutText(message, ERROR_BYTES), data } };
}

/** For a client that declares `subagents`: each descendant's conversation is a session under its parent's. */
export class ChildSessions implements Descendants {
  readonly #editor: Editor;
  readonly #parents = new Map<string, string>();
  readonly #running = new Map<string, { readonly stream: JobStream; readonly asking: Set<string> }>();

  constructor(editor: Editor) {
    this.#editor = editor;
  }

  begin({ job, conversation, under, cwd, prompt }: Delegated): void {
    const known = this.has(conversation);
    if (!known) this.#parents.set(conversation, under);
    this.#running.set(job, { stream: new JobStream(this.#editor, conversation, job), asking: new Set() });
    this.#tell(
      conversation,
      { state: "running" },
      known ? {} : { title: conversation, capabilities: { cancel: {} }, cwd },
    );
    if (!prompt) return;
    this.#editor.update(conversation, {
      sessionUpdate: "session_message",
      messageId: job,
      senderSessionId: under,
      recipientSessionId: conversation,
      content: [{ type: "text", text: cutText(textOf(prompt), PROMPT_BYTES) }],
    });
  }

  show(event: Event): void {
    const child = this.#running.get(event.job);
    if (!child) return;
    if (event.type === "job_ended") {
      child.stream.close();
      this.#running.delete(event.job);
      // A job that is cancelled in the queue ends while another runs.
      const busy = this.#running.values().some(({ stream }) => stream.session === event.conversation);
      return busy ? undefined : this.#tell(event.conversation, idleAfter(event));
    }
    if (!("approval" in event)) return child.stream.show(event);
    const before = child.asking.size;
    if (event.approval.answer === null) child.asking.add(event.approval.id);
    else child.asking.delete(event.approval.id);
    if (before + child.asking.size === 1) this.#tell(event.conversation, stateOf(child.asking));
  }

  streamOf(job: string): JobStream | undefined {
    return this.#running.get(job)?.stream;
  }

  has(sessionId: string): boolean {
    return this.#parents.has(sessionId);
  }

  /** A child session may go on after its parent's turn. */
  outliveTurn(): void {}

  restate(): void {
    for (const { stream, asking } of this.#running.values()) this.#tell(stream.session, stateOf(asking));
  }

  abandon(): void {
    for (const { stream } of this.#running.values()) {
      stream.close();
      this.#tell(stream.session, { state: "unknown" });
    }
    this.#running.clear();
  }

  #tell(sessionId: string, state: object, more = {}): void {
    this.#editor.update(this.#parents.get(sessionId)!, { sessionUpdate: "subagent_update", sessionId, state, ...more });
  }
}

function stateOf(asking: ReadonlySet<string>): object {
  return { state: asking.size > 0 ? "requires_action" : "running" };
}
