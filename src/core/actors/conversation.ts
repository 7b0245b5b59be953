import { type ConversationRow, restingState } from "../../../adapters/journal/conversations.ts";
import {
  type ConversationCommand,
  type ConversationEvent,
  conversationMachine,
} from "../../../machines/conversation.ts";
import type { AnyMcpServer } from "../../../machines/domain/mcp-server.ts";
import { cancelled, failed } from "../../../machines/domain/outcome.ts";
import { mapAgentOptions } from "../../../machines/domain/turn-settings.ts";
import type { Actor } from "../actor.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Attachment } from "./attachment.ts";
import { LiveChild } from "./child.ts";
import type { LiveJob } from "./job.ts";

/** Carries out what the conversation's chart decides. */
export class LiveConversation {
  readonly #supervisor: Supervisor;
  readonly id: string;
  readonly cwd: string;
  readonly actor: Actor<typeof conversationMachine, ConversationEvent>;
  readonly child: LiveChild;
  /** The unsettled ones. */
  readonly jobs = new Set<LiveJob>();
  attachment: Attachment | undefined;
  /** From the last editor. Their variables may be secrets, so they are held in memory only. */
  mcpServers: readonly AnyMcpServer[] = [];

  constructor(supervisor: Supervisor, row: ConversationRow) {
    this.#supervisor = supervisor;
    this.id = row.id;
    this.cwd = row.cwd;
    this.actor = supervisor.interpreter.spawn(conversationMachine, {
      input: { handle: row.id, stored: restingState(row) },
      project: (now, before) => supervisor.projection.conversation(this, now, before),
      perform: (command: ConversationCommand, event: ConversationEvent) => this.#perform(command, event),
    });
    this.child = new LiveChild(supervisor, this, row);
  }

  /** The job whose turn it is. */
  get current(): LiveJob | undefined {
    return this.#supervisor.jobs.get(this.actor.snapshot.context.current ?? "");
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

  /** A model or effort that the agent refused must not fail every later turn too. */
  takeBackRefusedOptions(): void {
    const { jobs, conversations } = this.#supervisor.journal;
    const { settings } = conversations.get(this.id)!;
    const accepted = jobs.of(this.id).findLast(({ error }) => error?.code !== "agent.unsupported")?.settings;
    conversations.update(this.id, {
      settings: { ...settings, ...mapAgentOptions((name) => accepted?.[name] ?? null) },
    });
  }

  #perform(command: ConversationCommand, event: ConversationEvent): void {
    const { jobs } = this.#supervisor;
    switch (command.type) {
      case "startTurn": {
        const job = jobs.get(command.job)!;
        return job.actor.snapshot.context.records ? job.actor.send({ type: "prepare" }) : this.child.take(job);
      }
      case "abortTurn":
        return this.child.actor.send({ type: "abort", force: command.force });
      case "failJob":
        return jobs.get(command.job)?.actor.send({ type: "turnEnded", outcome: failed(command.failure) });
      case "refuse":
        // A caller's job is checked before it exists. This is a report, or a job that waited for consent.
        return "job" in event
          ? jobs.get(event.job)?.actor.send({ type: "turnEnded", outcome: failed(command.failure) })
          : undefined;
      case "offerReport":
        return jobs.get(command.job)?.actor.send({ type: "conversationFree" });
      case "stopEverything":
        return this.#stopEverything();
    }
  }

  #stopEverything(): void {
    const { journal } = this.#supervisor;
    for (const job of this.jobs)
      job.actor.send({ type: "stop", outcome: cancelled(`${this.id} was closed.`), force: true });
    this.child.actor.send({ type: "release" });
    for (const { id, parent, state } of journal.conversations.below(this.id)) {
      if (parent === this.id && state !== "closed") this.#supervisor.conversation(id).actor.send({ type: "close" });
    }
  }
}
