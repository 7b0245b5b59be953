import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import type { Child } from "../../../../adapters/agents/adapter.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import { isBridge } from "../../../../adapters/sandbox/bridges.ts";
import { type ChildCommand, type ChildEvent, childMachine } from "../../../../machines/child.ts";
import { formatDuration } from "../../../../machines/domain/duration.ts";
import {
  AgentctlError,
  type ErrorCode,
  errorOf,
  type Failure,
  failureOf,
} from "../../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../../machines/domain/outcome.ts";
import { activityLine } from "../../../text/safe.ts";
import { withAlternatives } from "../../config/agents.ts";
import { type Operation, operation } from "../../runtime/actor.ts";
import type { Interpreter } from "../../runtime/interpreter.ts";
import type { Step } from "../../runtime/step.ts";
import type { JobServices } from "../job-services.ts";
import type { LiveChild } from "../live/live-child.ts";
import type { LiveConversation } from "../live/live-conversation.ts";
import type { LiveJob } from "../live/live-job.ts";
import { storeFacts } from "../store-job.ts";
import { ChildInstance } from "./child-instance.ts";

/** Failures to start that another attempt could cure. A missing sign-in or a lost session would only fail again. */
const TRANSIENT: readonly ErrorCode[] = ["agent.exited", "agent.failed"];

const MOST_NAMED = 5;
const COMMAND_WIDTH = 120;

/** Names the agents that could take over. That takes a look at the config and the PATH, so never call it within a step. */
function explained(failure: Failure, job: LiveJob): Failure {
  return withAlternatives(failure, job.row.agent, () => job.config, job.tree.env ?? {}, job.conversation.cwd);
}

/** Gives the conversation's child its chart. */
export function spawnChild(services: JobServices, conversation: LiveConversation, { session }: ConversationRow): void {
  const { child } = conversation;
  child.actor = services.interpreter.spawn(childMachine, {
    input: { session: session === null ? "none" : session.resumable ? "resumable" : "unresumable" },
    parent: conversation.actor.scope,
    project: conversation.noteUse,
    perform: (command: ChildCommand, step) => perform(step, services, conversation, command),
    onFailure: (failure, command) => onFailure(child, failure, command),
  });
  const killLeftover = Effect.exit(Effect.suspend(() => child.instance?.end ?? Effect.void));
  Effect.runSync(Scope.addFinalizer(child.actor.scope, killLeftover));
}

function perform(
  step: Step,
  services: JobServices,
  conversation: LiveConversation,
  command: ChildCommand,
): Operation<ChildEvent> | void {
  const [{ slots, interpreter, options }, { child }] = [services, conversation];
  const { job } = child;
  switch (command.type) {
    case "requestRoom": {
      // An author keeps its place while it waits, so with all places so taken no reviewer would ever get one.
      const author = job.settings.reviews && job.above;
      const sharesPlace = author !== undefined && slots.holders.has(author.conversation.child);
      return slots.claim(child, {
        maxChildren: job.settings.limits.maxChildren,
        nested: (author ?? job).row.parent !== null,
        exempt:
          sharesPlace ||
          job.placement === "pool" ||
          job.placement === "subagent" ||
          job.actor.snapshot.context.rejoins === true,
      });
    }
    case "leaveRoom":
      return slots.leave(child);
    case "begin":
      return job.actor.send({ type: "begin" });
    case "start":
      return operation(() => start(services, child, job));
    case "explainDelay":
      return child.actor.send({ type: "startFailed", outcome: overdue(child, job), retry: false });
    case "prompt":
      storeFacts(step, job.id, { prompted: true });
      job.promptedUnder = job.settings.approve;
      return operation(() => prompt(interpreter, child, job));
    case "cancel":
    case "dismiss":
      return operation(async () => child.instance?.child?.[command.type as "cancel" | "dismiss"]?.());
    case "cancelStrayWork":
      if (child.actor.snapshot.context.strays === 1)
        job.notice(
          `${job.row.agent} began more work with no job open, and was told to stop. Send it a prompt to go on.`,
        );
      return operation(async () => child.instance?.child?.cancel());
    case "tellOfStrayWork":
      return job.notice(`${job.row.agent} kept working with no job open, so it was stopped.`);
    case "hangUp":
    case "terminate":
      options.log("Stopping a child", { conversation: conversation.id, rung: command.type });
      return operation(() => stop(child.instance?.child, command.type as "hangUp" | "terminate"));
    case "sweep":
      // The end of a turn that is stopped speaks for all that the turn had started.
      if (child.actor.snapshot.context.outcome === null) tellOfDetached(step, services, child);
      return sweep(child);
    case "loseSession":
      return conversation.actor.send({ type: "sessionLost" });
    case "endTurn":
      child.lastUsed = interpreter.elapsed();
      return job.actor.send({ type: "turnEnded", outcome: command.outcome });
    case "interrupt":
      return;
  }
}

/** An adapter that fails cannot be relied on to stop its agent, so the child counts as dead and is swept. */
function onFailure(child: LiveChild, failure: Failure, command: ChildCommand | undefined): ChildEvent {
  const { snapshot } = child.actor;
  if (snapshot.matches({ placed: "waitingForRoom" })) return { type: "noRoom", failure };
  if (snapshot.matches({ placed: "starting" }))
    return { type: "startFailed", outcome: failed(failure), retry: TRANSIENT.includes(failure.code) };
  // A turn that is being stopped has its outcome already.
  if (failure.code === "internal.error" && snapshot.context.outcome !== null)
    child.job.notice(`${child.job.row.agent} could not be stopped in order, and was killed: ${failure.message}`);
  return command?.type === "sweep" ? { type: "swept" } : { type: "died", failure };
}

async function start(services: JobServices, child: LiveChild, job: LiveJob): Promise<ChildEvent | void> {
  const tell = (event: ChildEvent): void => (child.instance === instance ? child.actor.send(event) : undefined);
  const instance = (child.instance = new ChildInstance(services, job, tell));
  const { canResume, died } = await instance.open().catch((error: unknown) => {
    throw error instanceof AgentctlError ? errorOf(explained(failureOf(error), job)) : error;
  });
  tell({ type: "started", canResume });
  void died.catch(failureOf).then((failure) => tell({ type: "died", failure }));
}

async function prompt(interpreter: Interpreter, child: LiveChild, job: LiveJob): Promise<ChildEvent> {
  child.instance?.ownWork.stopAwaitingWake(interpreter);
  // That can settle a job which closes the conversation. And the step that began this turn may have gone on to stop it.
  if (!child.busy || !child.instance)
    return { type: "turnEnded", outcome: cancelled("The turn was stopped before its prompt.") };
  const outcome = await child.instance.prompt(job);
  return {
    type: "turnEnded",
    outcome: outcome.error ? { ...outcome, error: explained(outcome.error, job) } : outcome,
  };
}

async function stop(agent: Child | undefined, rung: "hangUp" | "terminate"): Promise<ChildEvent> {
  await agent?.[rung]();
  return { type: "died", failure: (await agent?.died) ?? failureOf("The child never started.") };
}

function tellOfDetached({ journal }: Step, { secrets }: JobServices, { instance }: LiveChild): void {
  const commands = [...(instance?.processes ?? [])]
    .flatMap(({ detachedAtHangUp }) => detachedAtHangUp)
    .filter((command) => !isBridge(command));
  // The job may have been removed since it settled.
  if (!instance || commands.length === 0 || !journal.jobs.get(instance.job.id)) return;
  const named = commands.slice(0, MOST_NAMED).map((command) => activityLine(secrets.hide(command), COMMAND_WIDTH));
  const more = commands.length > MOST_NAMED ? `; and ${commands.length - MOST_NAMED} more` : "";
  instance.job.notice(`What ran in the background was stopped with its agent: ${named.join("; ")}${more}`);
}

function sweep(child: LiveChild): Operation<ChildEvent> {
  return Effect.suspend(() => child.instance?.end ?? Effect.void).pipe(
    Effect.ensuring(Effect.sync(() => (child.instance = undefined))),
    Effect.as({ type: "swept" } as const),
  );
}

function overdue(child: LiveChild, { row, settings }: LiveJob): Outcome {
  const cause = child.instance?.child?.diagnose();
  if (cause) return failed(cause);
  const limit = formatDuration(settings.limits.startTimeout);
  const message = `${row.agent} did not start within ${limit}. Check that its command speaks ACP, or raise limits.startTimeout.`;
  return { status: "timeout", error: { code: "agent.start_timeout", message } };
}
