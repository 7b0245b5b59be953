import { Changes, LOAD } from "../../runtime/changes.ts";
import { ChildSlots } from "./child-slots.ts";
import type { LiveConversation } from "./live-conversation.ts";
import type { LiveApproval, LiveJob, LiveQuestion } from "./live-job.ts";

/** What is alive now. The journal has the rest. */
export class Registry {
  readonly #useChanged = new Set<LiveConversation>();
  readonly jobs = new Map<string, LiveJob>();
  readonly conversations = new Map<string, LiveConversation>();
  readonly approvals = new Map<string, LiveApproval>();
  readonly questions = new Map<string, LiveQuestion>();
  /** Requests to start that are under way, by their idempotency key. */
  readonly keyedStarts = new Map<string, Promise<unknown>>();
  /** The charts of plans and of tasks, which keep the supervisor at work between their jobs. */
  readonly scheduled = new Set<{ send(event: { readonly type: "shutdown" }): void }>();
  readonly changes = new Changes();
  readonly slots = new ChildSlots();

  noteUse(conversation: LiveConversation): void {
    this.#useChanged.add(conversation);
    this.changes.touch([LOAD, conversation.id]);
  }

  /** Pins the children that are needed, and unloads unused conversations. Returns false if a child has been sent an event. */
  settleUse(): boolean {
    const { conversations } = this;
    const loaded = [...this.#useChanged].filter((conversation) => conversations.get(conversation.id) === conversation);
    this.#useChanged.clear();
    const mispinned = loaded.filter(({ child, working }) => child.actor.snapshot.context.pinned !== working);
    for (const { child, working } of mispinned) child.actor.send({ type: "pin", pinned: working });
    for (const conversation of loaded) {
      if (!conversation.unused || mispinned.includes(conversation)) continue;
      conversations.delete(conversation.id);
      conversation.actor.stop();
    }
    return mispinned.length === 0;
  }
}
