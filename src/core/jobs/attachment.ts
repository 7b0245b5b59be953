import { type AttachmentCommand, type AttachmentInput, attachmentMachine } from "../../../machines/attachment.ts";
import { cancelled } from "../../../machines/domain/outcome.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import type { JobServices } from "./job-services.ts";
import type { LiveConversation } from "./live/live-conversation.ts";

function part({ actor: services }: Pick<JobServices, "actor">, conversation: LiveConversation, parting: Parting): void {
  const { child, jobs, actor } = conversation;
  conversation.attachment = undefined;
  child.actor.send({ type: "attend", attended: false });
  // A supervisor that stops has ended these connections itself, and its jobs are already interrupted.
  if (parting === "keep" || !services.snapshot.matches("serving")) return;
  if (parting === "close") return actor.send({ type: "close" });
  const outcome = cancelled("Cancelled when its editor left.");
  for (const job of jobs) job.actor.send({ type: "stop", outcome, force: true });
  child.actor.send({ type: "release" });
}

export function spawnAttachment(
  services: Pick<JobServices, "interpreter" | "actor">,
  conversation: LiveConversation,
  input: AttachmentInput,
): void {
  conversation.attachment = services.interpreter.spawn(attachmentMachine, {
    input,
    parent: conversation.actor.scope,
    project: () => conversation.noteUse(),
    perform: (command: AttachmentCommand) =>
      command.type === "part" ? part(services, conversation, command.parting) : undefined,
  });
  conversation.child.actor.send({ type: "attend", attended: true });
}
