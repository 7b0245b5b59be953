import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { AttachmentEvent, attachmentMachine } from "../../../../machines/attachment.ts";
import type { ConversationEvent, conversationMachine } from "../../../../machines/conversation.ts";
import type { AnyMcpServer } from "../../../../machines/domain/mcp-server.ts";
import type { Actor } from "../../runtime/actor.ts";
import { LiveChild } from "./live-child.ts";
import type { LiveJob } from "./live-job.ts";

/** What is in memory of a conversation that is in use. `conversation.ts` carries out its chart's commands. */
export class LiveConversation {
  readonly #allJobs: ReadonlyMap<string, LiveJob>;
  readonly id: string;
  readonly cwd: string;
  /** Call when it may have gained or lost a job, its child or its attachment. */
  readonly noteUse: () => void;
  readonly child = new LiveChild();
  /** The unsettled ones. */
  readonly jobs = new Set<LiveJob>();
  actor!: Actor<typeof conversationMachine, ConversationEvent>;
  attachment: Actor<typeof attachmentMachine, AttachmentEvent> | undefined;
  /** From the last editor. Their variables may be secrets, so they are held in memory only. */
  mcpServers: readonly AnyMcpServer[] = [];

  constructor({ id, cwd }: ConversationRow, allJobs: ReadonlyMap<string, LiveJob>, noteUse: () => void) {
    this.id = id;
    this.cwd = cwd;
    this.#allJobs = allJobs;
    this.noteUse = noteUse;
  }

  /** The job whose turn it is. */
  get current(): LiveJob | undefined {
    return this.#allJobs.get(this.actor.snapshot.context.current ?? "");
  }

  get unused(): boolean {
    return this.jobs.size === 0 && !this.attachment && !this.child.actor.snapshot.matches("placed");
  }

  /** The jobs that its agent has delegated, and whose results it is yet to be given. */
  get background(): string[] {
    return [...this.jobs].flatMap(({ actor: { snapshot }, below }) =>
      snapshot.matches("settling")
        ? [
            ...snapshot.context.uncollected,
            ...below.values().flatMap(({ row }) => (row.origin === "report" ? [] : [row.id])),
          ]
        : [],
    );
  }

  get working(): boolean {
    return this.jobs.size > 0 || this.child.ownJobs > 0;
  }
}
