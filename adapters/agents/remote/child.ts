import type { Failure } from "../../../machines/failure.ts";
import type { Adapter } from "../adapter.ts";
import type { RemoteTurn } from "./turn.ts";

/** Another agentctl, over its HTTP API. It has no process here, and holds no connection between turns. */
export const remoteAdapter: Adapter = (launch) => {
  const session = { ...(launch.session as { conversation?: string } | null) };
  const death = Promise.withResolvers<Failure>();
  let turns: typeof import("./turn.ts");
  let turn: RemoteTurn | undefined;
  async function leave(): Promise<void> {
    turn?.leave();
    death.resolve({ code: "agent.exited", message: `${launch.agent} was let go.` });
  }
  return {
    pid: null,
    died: death.promise,
    async open() {
      turns = await import("./turn.ts");
      return { canResume: true };
    },
    diagnose: () => undefined,
    prompt: (given) => (turn = new turns.RemoteTurn(launch, given, session)).run(),
    steer: async () => false,
    // The host watches for a stall.
    quietFor: () => 0,
    cancel: () => turn?.cancel(),
    hangUp: leave,
    terminate: leave,
    kill: leave,
  };
};
