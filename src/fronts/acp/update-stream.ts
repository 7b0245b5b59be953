import { isRecord } from "../../../adapters/wire/message.ts";
import { PeerClosed } from "../../../adapters/wire/peer.ts";
import type { Answer, Approval } from "../../../machines/domain/approval.ts";
import type { EventBody } from "../../../machines/domain/events.ts";
import { gate } from "../../api/gate.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Snapshot } from "../../api/records.ts";
import { EventReader } from "../event-reader.ts";
import type { Editor } from "./editor.ts";
import { EventTranslator } from "./event-translator.ts";

const CHOICES = [
  { optionId: "allow", name: "Allow once", kind: "allow_once" },
  { optionId: "deny", name: "Deny", kind: "reject_once" },
];

/** Shows an editor a conversation from one snapshot on, and puts its approvals to that editor. */
export class UpdateStream {
  readonly #editor: Editor;
  readonly #orchestrator: Orchestrator;
  readonly #snapshot: Snapshot;
  readonly #replays: boolean;
  readonly #ending = new AbortController();
  #gate: ((event: EventBody) => void) | undefined;
  readonly translator: EventTranslator;
  readonly events: EventReader;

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
    this.events = new EventReader({
      orchestrator,
      conversation: id,
      after: replays ? 0 : snapshot.cursor,
      signal: this.#ending.signal,
      room: editor.room,
      show: (event) => {
        this.translator.show(event);
        this.#gate?.(event);
      },
    });
  }

  get stopped(): boolean {
    return this.#ending.signal.aborted;
  }

  /** All that goes before the response: the history, or else just the cost so far. */
  async prepare(): Promise<void> {
    const { conversation, cursor } = this.#snapshot;
    if (this.#replays) return this.events.catchUp(cursor);
    if (conversation.turns === 0) return;
    for await (const event of this.#orchestrator.events(conversation.id, { follow: false, types: ["usage"] }))
      if (event.type === "usage") this.translator.noteCost(event);
  }

  /** Resolves when the conversation is over. */
  follow(): Promise<void> {
    const { translator } = this;
    const { jobs, approvals } = this.#snapshot;
    translator.live = true;
    translator.echoes = (job) => jobs.some(({ id }) => id === job);
    if (this.#replays) translator.descendants.restate();
    else translator.adopt(this.#snapshot);
    if (!this.#orchestrator.inside)
      this.#gate = gate(
        this.#orchestrator,
        "editor",
        (approval, signal) => this.#ask(approval, signal),
        this.#ending.signal,
      );
    for (const approval of approvals) this.#gate?.({ type: "approval_requested", approval });
    return this.events.follow();
  }

  stop(): void {
    this.#ending.abort();
  }

  async #ask(approval: Approval, signal: AbortSignal): Promise<Answer> {
    try {
      const response = await this.#editor.askPermission(
        { ...this.translator.question(approval), options: CHOICES },
        signal,
      );
      const outcome = isRecord(response) && isRecord(response.outcome) ? response.outcome : {};
      return outcome.outcome === "selected" && outcome.optionId === "allow" ? "allow" : "deny";
    } catch (error) {
      // An editor that leaves has not said no. The request stays in the inbox.
      return error instanceof PeerClosed ? new Promise(() => {}) : "deny";
    }
  }
}
