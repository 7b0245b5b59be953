import { restingState } from "../../../adapters/journal/conversations.ts";
import {
  type ConversationCommand,
  type ConversationEvent,
  conversationMachine,
} from "../../../machines/conversation.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import { cancelled, failed } from "../../../machines/domain/outcome.ts";
import type { Step } from "../runtime/step.ts";
import { spawnChild } from "./children/child.ts";
import type { JobServices } from "./job-services.ts";
import { LiveConversation } from "./live/live-conversation.ts";
import { outcomeOfWork } from "./outcome.ts";

/** Loads the conversation's charts if need be. Use them within this step: between steps, unused ones are unloaded. */
export function loadConversation(step: Step, services: JobServices, id: string): LiveConversation {
  const conversation = services.conversations.get(id) ?? spawnConversation(step, services, id);
  conversation.noteUse();
  return conversation;
}

function spawnConversation(step: Step, services: JobServices, id: string): LiveConversation {
  const { interpreter, conversations, jobs } = services;
  const row = step.journal.conversations.get(id)!;
  const conversation: LiveConversation = new LiveConversation(row, jobs, () => services.noteUse(conversation));
  conversation.actor = interpreter.spawn(conversationMachine, {
    input: { handle: id, stored: restingState(row) },
    project({ journal }, { value }, before) {
      if (before && value !== before.value) {
        if (value === "lost") journal.conversations.update(id, { state: "lost" });
        if (value === "closed") journal.conversations.update(id, { state: "closed", updatedAt: interpreter.now() });
      }
      conversation.noteUse();
    },
    perform: (command: ConversationCommand, current, event: ConversationEvent) =>
      perform(current, services, conversation, command, event),
  });
  spawnChild(services, conversation, row);
  conversations.set(id, conversation);
  step.onRollback(() => conversations.delete(id));
  return conversation;
}

function perform(
  step: Step,
  services: JobServices,
  conversation: LiveConversation,
  command: ConversationCommand,
  event: ConversationEvent,
): void {
  const [{ jobs }, { child }] = [services, conversation];
  switch (command.type) {
    case "startTurn": {
      const job = jobs.get(command.job)!;
      return job.actor.snapshot.context.records ? job.actor.send({ type: "prepare" }) : child.take(job);
    }
    case "abortTurn":
      return child.actor.send({ type: "abort", force: command.force });
    case "failJob":
      return jobs
        .get(command.job)
        ?.actor.send({ type: "turnEnded", outcome: failed(withCause(step, command.failure, event)) });
    case "refuse":
      // A caller's job is checked before it exists. This is a report, or a job that waited for consent.
      return "job" in event
        ? jobs.get(event.job)?.actor.send({ type: "turnEnded", outcome: failed(command.failure) })
        : undefined;
    case "offerReport":
      return jobs.get(command.job)?.actor.send({ type: "conversationFree" });
    case "stopEverything":
      return stopEverything(step, services, conversation);
  }
}

/** Whoever waits for a held follow-up needs the error of the turn that it was held behind. */
function withCause({ journal }: Step, failure: Failure, event: ConversationEvent): Failure {
  const row = failure.code === "job.held" && event.type === "jobEnded" ? journal.jobs.get(event.job) : undefined;
  const error = row && outcomeOfWork(row, journal.jobs.subtree(row)).error;
  return error ? { ...failure, message: `${failure.message} That turn's error: ${error.message}` } : failure;
}

function stopEverything(step: Step, services: JobServices, { id, jobs, child }: LiveConversation): void {
  for (const job of jobs) job.actor.send({ type: "stop", outcome: cancelled(`${id} was closed.`), force: true });
  child.actor.send({ type: "release" });
  for (const below of step.journal.conversations.below(id))
    if (below.parent === id && below.state !== "closed")
      loadConversation(step, services, below.id).actor.send({ type: "close" });
}
