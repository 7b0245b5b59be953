import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { cutToBytes, replyJoiner } from "../../api/reply.ts";
import { labelOf } from "../../text/label.ts";
import { textContent } from "./content.ts";
import type { Delegated, Descendants } from "./descendants.ts";
import type { Editor } from "./editor.ts";

/** Each update replaces a call's whole content, so it carries only the end of the transcript. */
const TAIL = 16 * 1024;
const TITLE_BYTES = 200;

interface Call {
  readonly job: string;
  readonly title: string;
  readonly join: ReturnType<typeof replyJoiner>;
  readonly tools: Set<string>;
  text: string;
  cut: boolean;
  /** A call must end with its turn, so work that goes on gets another. */
  part: number;
  open: boolean;
}

const firstLine = (text: string): string => cutToBytes(/\S.*/.exec(text)?.[0] ?? "", TITLE_BYTES);

/** For other clients: each descendant is a tool call of the root session, whose content is what it says and does. */
export class ChildCalls implements Descendants {
  readonly #editor: Editor;
  readonly #session: string;
  readonly #calls = new Map<string, Call>();

  constructor(editor: Editor, session: string) {
    this.#editor = editor;
    this.#session = session;
  }

  begin(delegated: Delegated): void {
    const { job, prompt = [] } = delegated;
    const title = `${labelOf(delegated)} ${firstLine(textOf(prompt))}`.trim();
    const call = {
      job,
      title,
      join: replyJoiner(),
      tools: new Set<string>(),
      text: "",
      cut: false,
      part: 0,
      open: false,
    };
    this.#calls.set(job, call);
    this.#tell(call, "", "in_progress");
  }

  show(event: Event): void {
    const call = this.#calls.get(event.job);
    if (!call) return;
    if (event.type === "message") return this.#tell(call, call.join(event), "in_progress");
    if (event.type === "tool" && !call.tools.has(event.toolCallId + event.title)) {
      call.tools.add(event.toolCallId + event.title);
      return this.#tell(call, `\n\n· ${firstLine(event.title) || event.kind}\n\n`, "in_progress");
    }
    if (event.type !== "job_ended") return;
    this.#calls.delete(event.job);
    this.#tell(
      call,
      event.error ? `\n\n${event.status}: ${event.error.message}` : "",
      event.error ? "failed" : "completed",
    );
  }

  streamOf(): undefined {}

  has(): boolean {
    return false;
  }

  outliveTurn(): void {
    for (const call of this.#calls.values()) {
      if (!call.open) continue;
      this.#tell(call, `\n\nIt goes on in the background as ${call.job}.`, "completed");
      Object.assign(call, { text: "", cut: false, part: call.part + 1 });
    }
  }

  restate(): void {}

  abandon(): void {
    for (const call of this.#calls.values())
      if (call.open) this.#tell(call, "\n\nIt can no longer be observed.", "failed");
    this.#calls.clear();
  }

  #tell(call: Call, more: string, status: string): void {
    call.text += more;
    if (call.text.length > TAIL) Object.assign(call, { text: call.text.slice(-TAIL).toWellFormed(), cut: true });
    const text =
      (call.cut ? `[The beginning was cut. \`agentctl logs ${call.job}\` has all of it.]\n` : "") +
      call.text.trimStart();
    this.#editor.update(this.#session, {
      sessionUpdate: call.open ? "tool_call_update" : "tool_call",
      toolCallId: call.part === 0 ? call.job : `${call.job}+${call.part}`,
      ...(!call.open && { title: call.title, kind: "other" }),
      status,
      content: text === "" ? [] : [textContent(text)],
    });
    call.open = status === "in_progress";
  }
}
