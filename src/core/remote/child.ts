import type { Child, Host } from "../../../adapters/agents/adapter.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import type { ChildInstance } from "../actors/child-instance.ts";
import type { Supervisor } from "../supervisor.ts";
import { LiveRemoteTurn } from "./turn.ts";

/** An agent under another supervisor, as the child's chart sees it. It has no process here, and needs no config to start. */
export function remoteChild(supervisor: Supervisor, instance: ChildInstance, host: Host): Child {
  const death = Promise.withResolvers<Failure>();
  async function letGo(): Promise<void> {
    const failure = { code: "agent.exited", message: `${instance.job.row.agent} was let go.` } as const;
    instance.job.remoteTurn?.actor.send({ type: "concluded", outcome: failed(failure) });
    death.resolve(failure);
  }
  return {
    pid: null,
    died: death.promise,
    open: async () => ({ canResume: true }),
    diagnose: () => undefined,
    prompt: (turn) =>
      new Promise((resolve, reject) => {
        const { job } = instance;
        supervisor.interpreter.step(
          () => (job.remoteTurn = new LiveRemoteTurn(supervisor, job, turn, host, resolve)),
          reject,
        );
      }),
    steer: async () => false,
    // The other side watches for a stall.
    quietFor: () => 0,
    cancel: () => supervisor.interpreter.step(() => instance.job.remoteTurn?.actor.send({ type: "cancel" })),
    hangUp: letGo,
    terminate: letGo,
    kill: letGo,
  };
}
