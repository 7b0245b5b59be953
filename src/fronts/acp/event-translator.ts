import type { Approval } from "../../../machines/domain/approval.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { type Money, sumMoney } from "../../../machines/domain/money.ts";
import type { ContextWindow } from "../../../machines/domain/usage.ts";
import type { Snapshot } from "../../api/records.ts";
import { labelOf } from "../../text/label.ts";
import { ChildCalls } from "./child-calls.ts";
import { ChildSessions } from "./child-sessions.ts";
import { cutText, fitted } from "./content.ts";
import type { Descendants } from "./descendants.ts";
import type { Editor } from "./editor.ts";
import { approvalCall, JobStream } from "./job-stream.ts";

const NOTICE_BYTES = 16 * 1024;

/** Turns a conversation's events into updates. With no clock and no other source, a replay equals the live stream. */
export class EventTranslator {
  readonly #editor: Editor;
  readonly #session: string;
  readonly #showsCost: boolean;
  /** The session's own turns that have not ended. Of what trails a turn, only the words are shown. */
  readonly #turns = new Map<string, JobStream>();
  readonly #places = new Map<string, { readonly conversation: string; readonly cwd: string | undefined }>();
  readonly #asked = new Set<string>();
  readonly #costs = new Map<string, readonly Money[]>();
  #context: ContextWindow | undefined;
  readonly descendants: Descendants;
  /** Whether to show a turn's prompt. The editor that sent a prompt has shown it already. */
  echoes: (job: string) => boolean = () => true;
  live = false;

  constructor(editor: Editor, session: string, { inside }: { readonly inside: boolean }) {
    this.#editor = editor;
    this.#session = session;
    // Inside a tree, the supervisor has already counted this cost, and has these descendants as jobs.
    this.#showsCost = !inside;
    this.descendants = editor.subagents && !inside ? new ChildSessions(editor) : new ChildCalls(editor, session);
  }

  /** Takes up the work under way, in place of the history that led to that work. */
  adopt({ jobs, approvals }: Snapshot): void {
    for (const { id: job, conversation, depth, parent, startedAt, endedAt, status, error, worktree } of jobs) {
      if (startedAt === null) continue;
      this.#places.set(job, { conversation, cwd: undefined });
      if (conversation === this.#session) {
        if (endedAt === null) this.#turns.set(job, new JobStream(this.#editor, conversation, job));
        continue;
      }
      this.descendants.begin({
        job,
        conversation,
        depth,
        under: this.#placeOf(parent).conversation,
        cwd: worktree?.path,
      });
      if (endedAt !== null)
        this.descendants.show({
          type: "job_ended",
          seq: 0,
          at: endedAt,
          job,
          conversation,
          depth,
          status: status as "completed",
          error,
        });
    }
    for (const approval of approvals)
      this.show({ ...approval, type: "approval_requested", seq: 0, at: approval.createdAt, approval });
  }

  show(event: Event): void {
    if (event.type === "job_started") return this.#begin(event);
    if (event.type === "usage") return this.#meter(event);
    if ("question" in event) return;
    if (event.type === "notice") return this.#notice(event, event.text, "warning");
    if ("approval" in event) this.#noteApproval(event.approval);
    if (event.conversation !== this.#session) return this.descendants.show(event);

    const turn = this.#turns.get(event.job);
    if (event.type === "message") return (turn ?? new JobStream(this.#editor, this.#session, event.job)).show(event);
    if (event.type !== "job_ended") return turn?.show(event);
    turn?.close();
    this.#turns.delete(event.job);
    if (event.status === "completed") this.descendants.outliveTurn();
    else if (event.status !== "cancelled") this.#notice(event, event.error?.message ?? event.status, "error");
  }

  /** The params of a permission request, less its options. Nothing of what is to be approved is cut. */
  question(approval: Approval): object {
    const stream = this.#streamOf(approval.job);
    return {
      sessionId: stream?.session ?? this.#session,
      toolCall: stream?.callFor(approval) ?? approvalCall(approval),
    };
  }

  noteCost({ job, usage }: Event & { type: "usage" }): void {
    if (usage.cost && this.#showsCost) this.#costs.set(job, usage.cost);
  }

  abandon(): void {
    for (const turn of this.#turns.values()) turn.close();
    this.#turns.clear();
    this.descendants.abandon();
  }

  #placeOf(job: string | null): { readonly conversation: string; readonly cwd: string | undefined } {
    return this.#places.get(job ?? "") ?? { conversation: this.#session, cwd: undefined };
  }

  #streamOf(job: string): JobStream | undefined {
    return this.#turns.get(job) ?? this.descendants.streamOf(job);
  }

  #begin({ job, conversation, depth, parent, cwd, origin, prompt }: Event & { type: "job_started" }): void {
    this.#places.set(job, { conversation, cwd });
    const said = origin === "report" ? undefined : prompt;
    if (conversation !== this.#session) {
      const above = this.#placeOf(parent);
      const under = above.conversation;
      return this.descendants.begin({
        job,
        conversation,
        depth,
        under,
        cwd: cwd === above.cwd ? undefined : cwd,
        prompt: said,
      });
    }
    const turn = new JobStream(this.#editor, conversation, job);
    this.#turns.set(job, turn);
    if (this.echoes(job)) for (const block of said ?? []) turn.say("user_message_chunk", job, block);
  }

  /** A request that the editor was asked about shows as a call, which has to end. */
  #noteApproval(approval: Approval): void {
    if (approval.answer === null) return void this.#asked.add(approval.id);
    if (!this.#asked.delete(approval.id)) return;
    const stream = this.#streamOf(approval.job);
    if (stream) return stream.noteAnswer(approval);
    const status = approval.answer === "allow" ? "completed" : "failed";
    this.#editor.update(this.#session, {
      sessionUpdate: "tool_call",
      ...fitted({ ...approvalCall(approval), status }),
    });
  }

  #meter(event: Event & { type: "usage" }): void {
    this.noteCost(event);
    if (event.conversation === this.#session) this.#context = event.context ?? this.#context;
    // An update has room for one currency, and currencies are never added together.
    const [cost] = sumMoney([...this.#costs.values()].flat());
    if (this.#turns.size === 0 || (!cost && !this.#context)) return;
    const spent = cost && { cost: { amount: Number(cost.amount), currency: cost.currency } };
    this.#editor.update(this.#session, { sessionUpdate: "usage_update", used: 0, size: 0, ...this.#context, ...spent });
  }

  #notice(event: Event, text: string, severity: string): void {
    const title = cutText(event.conversation === this.#session ? text : `${labelOf(event)} ${text}`, NOTICE_BYTES);
    const late = this.#places.has(event.job) && event.type === "notice" && this.#turns.size === 0;
    if (this.#editor.notices && title !== "" && !late)
      this.#editor.update(this.#session, { sessionUpdate: "notice", severity, title });
    else if (event.type === "notice" && event.about === "mode") this.#noticeAsCall(event, title);
    else if (this.live) this.#editor.warn(title);
  }

  /** Few users read an agent's stderr, and one who has changed the mode relies on it. */
  #noticeAsCall({ job, seq }: Event, text: string): void {
    this.#editor.update(this.#session, {
      sessionUpdate: "tool_call",
      toolCallId: `${job}/mode-${seq}`,
      title: text,
      kind: "other",
      status: "completed",
    });
  }
}
