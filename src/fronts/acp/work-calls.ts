import { fenceFor } from "../../../machines/domain/content.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { changedTestsOf } from "../../api/work-summary.ts";
import { describeFile } from "../../text/changes.ts";
import { describeFinding } from "../../text/changes.ts";
import { labelOf } from "../../text/label.ts";
import { afterRecord, changesTitle, checkTitle, reviewTitle } from "../job-work.ts";
import { cutText, fitted, textContent, type ToolCall } from "./content.ts";
import type { Descendants } from "./descendants.ts";
import type { Editor } from "./editor.ts";

const PATCH_LINES = 2000;
const PATCH_BYTES = 64 * 1024;

function fenced(text: string, language = ""): ReturnType<typeof textContent> {
  const fence = fenceFor(text);
  return textContent(`${fence}${language}\n${text.trimEnd()}\n${fence}`);
}

export interface WorkCallsOptions {
  readonly editor: Editor;
  readonly orchestrator: Orchestrator;
  readonly session: string;
  readonly descendants: Descendants;
  readonly signal: AbortSignal;
}

/** Shows each job's check and changes as two tool calls, once the job has settled. */
export class WorkCalls {
  readonly #options: WorkCallsOptions;
  /** Jobs that have ended and are not yet shown. Each has a promise from the moment that it is known to have settled. */
  readonly #due = new Map<string, Promise<void> | undefined>();

  constructor(options: WorkCallsOptions) {
    this.#options = options;
  }

  /** For a job that has ended. One that still waits for other work is shown later. Never rejects. */
  async add(id: string): Promise<void> {
    if (this.#due.has(id)) return;
    this.#due.set(id, undefined);
    await this.#lookAt(id);
    if (!this.#due.has(id)) return;
    const { orchestrator, signal } = this.#options;
    orchestrator.wait(id, { replyLimit: 0, signal }).then(
      () => this.#lookAt(id),
      () => this.#due.delete(id),
    );
  }

  /** Resolves when each job that has settled by now is shown. */
  async catchUp(): Promise<void> {
    for (const id of this.#due.keys()) await this.#lookAt(id);
  }

  async #lookAt(id: string): Promise<void> {
    const { orchestrator, signal } = this.#options;
    try {
      const job = await afterRecord(orchestrator, id, signal);
      if (!job.settled || !this.#due.has(id)) return;
      this.#due.set(id, this.#due.get(id) ?? this.#show(job));
      await this.#due.get(id);
    } catch {
      // A lost connection shows in the events, and a job that has been removed has nothing to show.
    }
    this.#due.delete(id);
  }

  async #show(job: Job): Promise<void> {
    const { editor, session, descendants, signal } = this.#options;
    const calls = [checkCall(job), reviewCall(job), await this.#changesCall(job)].filter((call) => call !== undefined);
    if (signal.aborted) return;
    const hasSession = job.conversation === session || descendants.has(job.conversation);
    for (const call of calls) {
      const title = hasSession ? call.title : `${labelOf(job)} ${call.title}`;
      editor.update(hasSession ? job.conversation : session, {
        sessionUpdate: "tool_call",
        ...fitted({ ...call, title }),
      });
    }
  }

  async #changesCall(job: Job): Promise<ToolCall | undefined> {
    const { id, changes, changedFiles = [] } = job;
    const title = changesTitle(job);
    if (title === undefined || !changes) return undefined;
    const files = changedFiles.map((file) => describeFile(file).join(" "));
    // A remote job's patch is on its host.
    const isShown = !job.remote && changes.added + changes.removed <= PATCH_LINES;
    const diff = isShown ? await this.#options.orchestrator.diff(id).catch(() => undefined) : undefined;
    const content = [
      files.length > 0 && fenced([...files, ...(changes.files > files.length ? ["…"] : [])].join("\n")),
      diff && fenced(cutText(diff.patch, PATCH_BYTES), "diff"),
      !job.remote &&
        textContent(`\`agentctl diff ${id}\` has the whole patch, and \`agentctl undo ${id}\` takes it back.`),
    ].filter((part) => typeof part === "object");
    const rawOutput = { ...changes, changedFiles };
    return { toolCallId: `${id}/changes`, title, kind: "edit", status: "completed", content, rawOutput };
  }
}

function checkCall(job: Job): ToolCall | undefined {
  const title = checkTitle(job);
  if (title === undefined || !job.check) return undefined;
  const [{ command, passed, output }, tests] = [job.check, changedTestsOf(job)];
  return {
    toolCallId: `${job.id}/check`,
    title,
    kind: "execute",
    status: passed ? "completed" : "failed",
    content: [...(tests ? [fenced(`Changed tests: ${tests}`)] : []), ...(output.trim() === "" ? [] : [fenced(output)])],
    rawInput: { command },
  };
}

function reviewCall(job: Job): ToolCall | undefined {
  const title = reviewTitle(job);
  if (title === undefined || !job.review) return undefined;
  const { approved, findings } = job.review;
  const content = findings.map((finding) => fenced(describeFinding(finding)));
  return { toolCallId: `${job.id}/review`, title, kind: "read", status: approved ? "completed" : "failed", content };
}
