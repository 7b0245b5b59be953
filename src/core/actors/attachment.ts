import {
  type AttachmentCommand,
  type AttachmentEvent,
  type AttachmentInput,
  attachmentMachine,
} from "../../../machines/attachment.ts";
import { cancelled } from "../../../machines/domain/outcome.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import type { Actor } from "../actor.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveConversation } from "./conversation.ts";

export type Attachment = Actor<typeof attachmentMachine, AttachmentEvent>;

function part(supervisor: Supervisor, conversation: LiveConversation, parting: Parting): void {
  const { child, jobs, actor } = conversation;
  conversation.attachment = undefined;
  child.actor.send({ type: "attend", attended: false });
  // A supervisor that stops has ended these connections itself, and its jobs are already interrupted.
  if (parting === "keep" || !supervisor.actor.snapshot.matches("serving")) return;
  if (parting === "close") return actor.send({ type: "close" });
  const outcome = cancelled("Cancelled when its editor left.");
  for (const job of jobs) job.actor.send({ type: "stop", outcome, force: true });
  child.actor.send({ type: "release" });
}

export function spawnAttachment(supervisor: Supervisor, conversation: LiveConversation, input: AttachmentInput): void {
  conversation.attachment = supervisor.interpreter.spawn(attachmentMachine, {
    input,
    parent: conversation.actor.scope,
    project: () => supervisor.projection.usage(conversation),
    perform: (command: AttachmentCommand) =>
      command.type === "part" ? part(supervisor, conversation, command.parting) : undefined,
  });
  conversation.child.actor.send({ type: "attend", attended: true });
}
