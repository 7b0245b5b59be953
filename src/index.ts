import { administration } from "./administration.ts";
import { orchestratorOver } from "./api/client.ts";
import type { ConnectOptions, OrchestratorOptions } from "./api/options.ts";
import type { Orchestrator } from "./api/orchestrator.ts";
import { sharedPath } from "./api/shared-path.ts";
import { findHome } from "./home.ts";
import { reach } from "./socket/reach.ts";

export { AgentctlError } from "../machines/domain/failure.ts";
export type { Approval } from "../machines/domain/approval.ts";
export type { Event } from "../machines/domain/events.ts";
export type { Question } from "../machines/domain/question.ts";
export type { Adapter, AgentFunction, Turn } from "./api/adapter.ts";
export type { ConnectOptions, OrchestratorOptions } from "./api/options.ts";
export type { AgentConfig, JobHandle, Orchestrator, RunOptions, SendOptions } from "./api/orchestrator.ts";
export type { Plan, PlanTask } from "./api/plan-records.ts";
export type { Conversation, Job } from "./api/records.ts";
export type { PlanOptions } from "./api/requests/plans.ts";
export type { PullRequestOptions } from "./api/requests/pull-requests.ts";

/** Supervises agents in this process, until `close()`. */
export async function createOrchestrator(options: OrchestratorOptions = {}): Promise<Orchestrator> {
  const { config, home: folder, onApproval, onQuestion, logger, clock, ...settings } = options;
  const home = findHome(process.env, folder);
  const sources = {
    userConfig: config === true ? home.configFile : undefined,
    configFile: typeof config === "string" ? sharedPath(config) : undefined,
    settings,
  };
  // Loaded here, so that a program which only connects does not pay for the core.
  const { embed } = await import("./host/embedded.ts");
  const backend = await embed({ ...sources, home: folder === undefined ? undefined : home, logger, clock });
  return orchestratorOver(backend, { onApproval, onQuestion, administration: administration(home, sources) });
}

/** The same interface on the user's daemon, which is started if need be. Its work outlives this process. */
export async function connect({
  home: folder,
  config,
  onApproval,
  onQuestion,
}: ConnectOptions = {}): Promise<Orchestrator> {
  const home = findHome(process.env, folder);
  const configFile = config === undefined ? undefined : sharedPath(config);
  const backend = await reach({ home, configFile });
  const sources = { userConfig: home.configFile, configFile };
  return orchestratorOver(backend, {
    onApproval,
    onQuestion,
    administration: backend.inside ? undefined : administration(home, sources),
  });
}
