import type { SessionContext, TurnContext } from "../../adapters/agents/in-process/contract.ts";
import type { Orchestrator } from "./orchestrator.ts";

/** One prompt, as an agent of your own gets it. */
export interface Turn extends TurnContext {
  /** Delegates under this job, within its tree's limits. */
  readonly agents: Orchestrator;
}

/** A string that it returns is added to the reply. A throw fails the job. */
export type AgentFunction = (turn: Turn) => string | void | Promise<string | void>;

export interface Session {
  /** Is given one turn at a time. */
  readonly prompt: AgentFunction;
  /** Is called once, when the session is stopped. */
  close?(): void | Promise<void>;
}

/** Connects agentctl to an agent that speaks none of its protocols. */
export interface Adapter {
  /** A new session can take a conversation up from `saved`. Otherwise the conversation is lost with its session. */
  readonly resumes?: boolean;
  start(context: SessionContext): Session | Promise<Session>;
}
