import { isRecord } from "../../../adapters/wire/message.ts";
import { PeerClosed } from "../../../adapters/wire/peer.ts";
import type { Approval, Decision } from "../../../machines/domain/approval.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { Question, Reply } from "../../../machines/domain/question.ts";
import { approvalGate, bothGates, type Gate, questionGate } from "../../api/gate.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Snapshot } from "../../api/records.ts";
import { questionSummary } from "../../text/question-details.ts";
import { revealed } from "../../text/safe.ts";
import { EventReader } from "../event-reader.ts";
import { formFor, replyIn } from "../forms.ts";
import type { Editor } from "./editor.ts";
import { EventTranslator } from "./event-translator.ts";
import { WorkCalls } from "./work-calls.ts";

function choicesFor({ always }: Approval): object[] {
  return [
    { optionId: "allow", name: "Allow once", kind: "allow_once" },
    ...(always
      ? [{ optionId: "always", name: `Allow ${revealed(always)} in this session`, kind: "allow_always" }]
      : []),
    { optionId: "deny", name: "Deny", kind: "reject_once" },
  ];
}

/** Shows an editor a conversation from one snapshot on, and puts its approvals and questions to that editor. */
export class UpdateStream {
  readonly #editor: Editor;
  readonly #orchestrator: Orchestrator;
  readonly #snapshot: Snapshot;
  readonly #replays: boolean;
  readonly #ending = new AbortController();
  readonly #events: EventReader;
  /** Inside a tree, the supervisor above has these jobs itself. */
  readonly #work: WorkCalls | undefined;
  #gate: Gate | undefined;
  readonly translator: EventTranslator;

  constructor(
    editor: Editor,
    orchestrator: Orchestrator,
    snapshot: Snapshot,
    { replays }: { readonly replays: boolean },
  ) {
    const { id } = snapshot.conversation;
    this.#editor = editor;
    this.#orchestrator = orchestrator;
    this.#snapshot = snapshot;
    this.#replays = replays;
    this.translator = new EventTranslator(editor, id, orchestrator);
    const { descendants } = this.translator;
    if (!orchestrator.inside)
      this.#work = new WorkCalls({ editor, orchestrator, session: id, descendants, signal: this.#ending.signal });
    this.#events = new EventReader({
      orchestrator,
      conversation: id,
      after: replays ? 0 : snapshot.cursor,
      signal: this.#ending.signal,
      room: editor.room,
      show: (event) =>
        event.type === "job_ended" && this.#work
          ? this.#work.add(event.job).then(() => this.#show(event))
          : this.#show(event),
    });
  }

  get stopped(): boolean {
    return this.#ending.signal.aborted;
  }

  /** All that goes before the response: the history, or else just the cost so far. */
  async prepare(): Promise<void> {
    const { conversation, cursor } = this.#snapshot;
    if (this.#replays) return this.#events.catchUp(cursor);
    if (conversation.turns === 0) return;
    for await (const event of this.#orchestrator.events(conversation.id, { follow: false, types: ["usage"] }))
      if (event.type === "usage") this.translator.noteCost(event);
  }

  /** Resolves when the conversation is over. */
  follow(): Promise<void> {
    const { translator } = this;
    const { jobs, approvals, questions } = this.#snapshot;
    translator.live = true;
    translator.echoes = (job) => jobs.some(({ id }) => id === job);
    if (this.#replays) translator.descendants.restate();
    else translator.adopt(this.#snapshot);
    if (!this.#orchestrator.inside) this.#gate = this.#openGate();
    for (const approval of approvals) this.#gate?.({ type: "approval_requested", approval });
    for (const question of questions) this.#gate?.({ type: "question_asked", question });
    for (const { id, endedAt, settled } of jobs)
      if (endedAt !== null && !settled && !this.#replays) void this.#work?.add(id);
    return this.#events.follow();
  }

  /** Resolves when all that is stored by now has been shown, or all up to this event. */
  async catchUp(upTo?: number): Promise<void> {
    await this.#events.catchUp(upTo);
    await this.#work?.catchUp();
  }

  stop(): void {
    this.#ending.abort();
  }

  #show(event: Event): void {
    if (this.stopped) return;
    this.translator.show(event);
    this.#gate?.(event);
  }

  #openGate(): Gate {
    const [orchestrator, leaving] = [this.#orchestrator, this.#ending.signal];
    return bothGates(
      approvalGate(orchestrator, "editor", (approval, signal) => this.#ask(approval, signal), { leaving }),
      questionGate(orchestrator, "editor", (...asked) => this.#showForm(...asked), { leaving }),
    );
  }

  /** A throw leaves the question in the inbox. */
  async #showForm(question: Question, signal: AbortSignal, problem?: string): Promise<Reply> {
    const { showForm } = this.#editor;
    const sessionId = this.#snapshot.conversation.id;
    if (showForm)
      return replyIn(question, await showForm({ sessionId, mode: "form", ...formFor(question, { problem }) }, signal));
    const title = `${questionSummary(question)} Answer in a terminal, with: agentctl answer ${question.id} TEXT`;
    if (this.#editor.notices) this.#editor.update(sessionId, { sessionUpdate: "notice", severity: "warning", title });
    else this.#editor.warn(title);
    throw new Error("The editor shows no forms.");
  }

  async #ask(approval: Approval, signal: AbortSignal): Promise<Decision> {
    try {
      const response = await this.#editor.askPermission(
        { ...this.translator.question(approval), options: choicesFor(approval) },
        signal,
      );
      const outcome = isRecord(response) && isRecord(response.outcome) ? response.outcome : {};
      const chosen = outcome.outcome === "selected" && outcome.optionId;
      if (chosen === "always" && approval.always) return { answer: "allow", always: true };
      return chosen === "allow" ? "allow" : "deny";
    } catch (error) {
      // An editor that leaves has not said no. The request stays in the inbox.
      return error instanceof PeerClosed ? new Promise(() => {}) : "deny";
    }
  }
}
