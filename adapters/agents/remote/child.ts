import type { Failure } from "../../../machines/domain/failure.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import type { Adapter, Launch, Turn } from "../adapter.ts";

/** A turn that another supervisor runs. */
export interface FarTurn {
  run(): Promise<Outcome>;
  cancel(): void;
  /** Lets go of the job, which runs on. */
  leave(): void;
}

/** The session is shared by a child's turns, and each may add to it. */
type TurnClass = new (launch: Launch, turn: Turn, session: object) => FarTurn;

/** An agent under another supervisor has no process here, and holds no connection between turns. */
function adapterOver(load: () => Promise<TurnClass>): Adapter {
  return (launch) => {
    const session = { ...(launch.session as object | null) };
    const death = Promise.withResolvers<Failure>();
    let Far: TurnClass;
    let turn: FarTurn | undefined;
    async function leave(): Promise<void> {
      turn?.leave();
      death.resolve({ code: "agent.exited", message: `${launch.agent} was let go.` });
    }
    return {
      pid: null,
      died: death.promise,
      async open() {
        Far = await load();
        return { canResume: true };
      },
      diagnose: () => undefined,
      prompt: (given) => (turn = new Far(launch, given, session)).run(),
      steer: async () => false,
      // The other side watches for a stall.
      quietFor: () => 0,
      cancel: () => turn?.cancel(),
      hangUp: leave,
      terminate: leave,
      kill: leave,
    };
  };
}

/** Another agentctl, over its HTTP API. */
export const remoteAdapter = adapterOver(async () => (await import("./turn.ts")).RemoteTurn);

/** A pool of workers, through Temporal. */
export const temporalAdapter = adapterOver(async () => (await import("../temporal/turn.ts")).PooledTurn);
