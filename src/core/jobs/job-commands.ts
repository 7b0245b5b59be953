// A job's own commands: their approval, and the set-up before its turn.
import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import { commandDenied } from "../../../machines/domain/job-endings.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import type { JobSpec } from "../policy/job-spec.ts";
import { type Operation, operation } from "../runtime/actor.ts";
import type { Step } from "../runtime/step.ts";
import { askGate } from "./asking/ask-gate.ts";
import type { AskingServices } from "./asking/asking.ts";
import { HostGate } from "./asking/host-gate.ts";
import type { JobServices } from "./job-services.ts";
import type { LiveJob } from "./live/live-job.ts";
import { amendConversation } from "./store-job.ts";

/** A check needs approval like any command. So does a set-up under a parent that may edit, since it runs on that parent's files. */
export function commandsToApprove({ check, setUp }: JobSpec, parent: JobSpec | undefined) {
  const commands = { "set-up": parent?.mayWrite ? setUp?.command : undefined, check: check?.command };
  return Object.entries(commands).flatMap(([what, command]) => (command === undefined ? [] : [{ what, command }]));
}

type Needs = AskingServices & Pick<JobServices, "workplaces">;

export function askAboutCommands(services: AskingServices, job: LiveJob): Operation<JobEvent> {
  const { settings, above, conversation } = job;
  const startersMode = (above?.settings ?? settings).approve;
  return operation<JobEvent>(async (signal) => {
    for (const { what, command } of commandsToApprove(settings, above?.settings)) {
      const title = `the ${what} of ${conversation.id}`;
      const request: PermissionRequest = {
        kind: "execute",
        title,
        command,
        paths: [],
        input: { command },
        content: [],
      };
      const { answer, by, reason } = await askGate(services, job, request, { signal, startersMode });
      if (answer !== "allow") return { type: "commandsRuled", refusal: commandDenied(what, command, by, reason) };
    }
    return { type: "commandsRuled" };
  });
}

export function startSetUp({ journal }: Step, services: Needs, job: LiveJob): Operation<JobEvent> | void {
  const { settings, conversation, actor } = job;
  // A job before it in the queue may have done it.
  if (!journal.conversations.get(conversation.id)!.settings.needsSetUp) return actor.send({ type: "setUpEnded" });
  if (settings.setUp!.command !== undefined) job.notice(`Sets up: ${settings.setUp!.command}`);
  return operation<JobEvent>(async (signal) => {
    const workplaces = await services.workplaces();
    signal.throwIfAborted();
    try {
      await workplaces.setUp(job, { signal, openGate: () => new HostGate(services, () => job, true) });
    } catch (error) {
      return { type: "setUpEnded", failure: failed(failureOf(error)) };
    }
    services.interpreter.step((step) => amendConversation(step, conversation.id, { needsSetUp: false }));
    return { type: "setUpEnded" };
  });
}
