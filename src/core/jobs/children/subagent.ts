import type { Child, Host } from "../../../../adapters/agents/adapter.ts";
import { errorOf, type Failure, failureOf } from "../../../../machines/domain/failure.ts";
import { NOT_AT_WORK } from "../../../../machines/domain/job-endings.ts";
import type { LiveJob, RunningSubagent } from "../live/live-job.ts";

export function validateRoomForSubagent({ actor, tree }: LiveJob): void {
  if (actor.snapshot.status === "done") throw errorOf(NOT_AT_WORK);
  actor.throwIfRefused({ type: "delegate", jobsInTree: tree.jobs });
}

export function limitOnSubagents(parent: LiveJob): Failure | undefined {
  try {
    validateRoomForSubagent(parent);
    return undefined;
  } catch (error) {
    return failureOf(error);
  }
}

/** A subagent as the child's chart sees it. It has no process, so one that will not stop takes its parent's with it. */
export function subagentChild({ row }: LiveJob, subagent: RunningSubagent, host: Host): Child {
  const death = Promise.withResolvers<Failure>();
  let over = false;
  const ended = subagent.ended.finally(() => (over = true));
  async function stop(): Promise<void> {
    subagent.cancel();
    void ended.then(() => death.resolve({ code: "agent.exited", message: `${row.conversation} has ended.` }));
  }
  return {
    pid: null,
    died: death.promise,
    open: async () => ({ canResume: false }),
    diagnose: () => undefined,
    prompt() {
      subagent.attach(host);
      return ended;
    },
    steer: async () => false,
    quietFor: () => subagent.quietFor(),
    cancel: () => subagent.cancel(),
    hangUp: stop,
    terminate: stop,
    async kill() {
      if (over) return;
      const message = `The subagent ${row.conversation} did not stop when told to, so ${row.agent} was killed.`;
      subagent.killHost({ code: "agent.exited", message });
    },
  };
}
