// A sandbox as its user is shown it.
import { existsSync } from "node:fs";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { isListed } from "../../../adapters/sandbox/hosts.ts";
import type { PathRule, SandboxPolicy } from "../../../machines/domain/sandbox.ts";
import type { Validated, Results } from "../../api/requests.ts";
import { type AgentSpec, findAgent } from "../config/agents.ts";
import { agentEnvironment } from "../config/endpoint.ts";
import { loadConfig } from "../config/load.ts";
import type { Admissible } from "../jobs/admission/assess.ts";
import type { Resolved } from "../jobs/admission/resolve.ts";
import { admitSandbox, TO_COME, workplaceToCome } from "../jobs/admission/sandbox.ts";
import type { Caller } from "../jobs/caller.ts";
import { realPath } from "../policy/paths.ts";
import type { Services } from "../services.ts";
import { agentPolicyOf, hostOf } from "../workspaces/sandbox/agent-policy.ts";
import { explainPath, explainUnlistedHost } from "../workspaces/sandbox/explain.ts";
import { policyInForce } from "../workspaces/sandbox/in-force.ts";
import { closedEnvironmentOfAgent } from "../workspaces/sandbox/variables.ts";

/** With the names of the variables that pass, in place of their patterns. */
function withAgent(policy: SandboxPolicy, agent: AgentSpec, users: Environment, cwd: string): SandboxPolicy {
  const place = { cwd, env: agentEnvironment(users, agent) };
  const passed = Object.entries(closedEnvironmentOfAgent(policy, agent, place)).filter(
    ([name, value]) => value !== undefined && name in place.env,
  );
  const names = [...passed.map(([name]) => name), agent.credential?.as ?? []].flat();
  return { ...agentPolicyOf(policy, agent, place), env: [...new Set(names)].sort() };
}

/** Only what exists or is reserved can be protected, but a hidden place is out of sight even before it is made. */
const holds = ({ path, access, placeholder }: PathRule): boolean =>
  access !== "read" || placeholder !== undefined || existsSync(path);

/** A rule about nothing would only make the list longer. */
function shown({ paths, hosts, registries, env = [] }: SandboxPolicy) {
  const real = paths.filter(
    ({ path, placeholder, link }) =>
      link === undefined && (path.endsWith(`/${TO_COME}`) || placeholder !== undefined || existsSync(path)),
  );
  return {
    paths: real.map(({ path, access, why }) => ({ path, access, why })),
    hosts: [...hosts, ...(registries?.local ?? [])],
    env,
  };
}

export async function previewSandbox(services: Pick<Services, "journal" | "options">, resolved: Resolved & Admissible) {
  const { request, agent, env, cwd, settings } = resolved;
  const workplace = request.worktree || request.repo !== undefined ? workplaceToCome(services, resolved) : undefined;
  const { policy, notices } = await admitSandbox(services, resolved, workplace);
  const inForce = withAgent(policyInForce({ ...settings, sandbox: policy })!, agent, env, cwd);
  return { notices, policy: inForce, shown: shown(inForce) };
}

export function describeJobSandbox(
  { services, env }: Caller,
  { agent: name, conversation, settings }: JobRow,
  { paths = [], hosts = [] }: Omit<Validated<"sandbox">, "id">,
): Results["sandbox"] {
  const agent = findAgent(loadConfig(services.options.config, settings.configFile, settings.root), name);
  const { cwd } = services.journal.conversations.get(conversation)!;
  const [before, inForce] = [settings.sandbox!, policyInForce(settings)!].map((one) => withAgent(one, agent, env, cwd));
  const aboutPath = (target: string) => {
    const { access, text } = explainPath(before!.paths.filter(holds), settings.sandboxed, realPath(target, "/"));
    return { target, allowed: access === "write", why: text };
  };
  const aboutHost = (target: string) => {
    const [host = target] = hostOf(/:\d+$|:\/\//.test(target) ? target : `${target}:443`);
    const allowed = isListed(inForce!.hosts, host);
    return { target, allowed, why: allowed ? `${host} is listed.` : explainUnlistedHost(host) };
  };
  return { ...shown(inForce!), answers: [...paths.map(aboutPath), ...hosts.map(aboutHost)] };
}
