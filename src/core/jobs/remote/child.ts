import type { Child, Host } from "../../../../adapters/agents/adapter.ts";
import type { Failure } from "../../../../machines/domain/failure.ts";
import { failed } from "../../../../machines/domain/outcome.ts";
import type { Instance } from "../live/live-child.ts";
import { LiveRemoteTurn, type RemoteServices } from "./turn.ts";

/** An agent under another supervisor, as the child's chart sees it. It has no process here, and needs no config to start. */
export function remoteChild(services: RemoteServices, instance: Instance, host: Host): Child {
  const death = Promise.withResolvers<Failure>();
  async function letGo(): Promise<void> {
    const failure = { code: "agent.exited", message: `${instance.job.row.agent} was let go.` } as const;
    instance.job.remoteTurn?.send({ type: "concluded", outcome: failed(failure) });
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
        services.interpreter.step(
          (step) => (job.remoteTurn = new LiveRemoteTurn(step, services, job, turn, host, resolve).actor),
          reject,
        );
      }),
    steer: async () => false,
    // The other side watches for a stall.
    quietFor: () => 0,
    cancel: () => services.interpreter.step(() => instance.job.remoteTurn?.send({ type: "cancel" })),
    hangUp: letGo,
    terminate: letGo,
    kill: letGo,
  };
}
