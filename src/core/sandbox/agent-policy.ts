// A job's policy with what its agent needs: its own state, its program, its model and its MCP servers.
import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { AgentHome, Place } from "../../../adapters/agents/presets/needs.ts";
import { which } from "../../../adapters/process/which.ts";
import { hasCommand, hasUrl } from "../../../machines/domain/mcp-server.ts";
import {
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  ruleFor,
  type SandboxPolicy,
} from "../../../machines/domain/sandbox.ts";
import type { AgentSpec } from "../config/agents.ts";
import { configuredServers } from "../mcp-servers/for-agent.ts";
import { realPathIfUsable } from "../policy/paths.ts";
import { rulesAt, showing } from "./job-policy.ts";
import { fromConfig } from "./listed-paths.ts";

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

function rulesOfHome({ path, keeps, signIn, scratch, settings = [] }: AgentHome): PathRule[] {
  const at = (name: string, access: PathRule["access"], extra: Partial<PathRule>): PathRule[] =>
    rulesAt([join(path, name)], access, "agent").map((rule) => ({ ...rule, ...extra }));
  const placeholderOf = (name: string) => (name.endsWith("/") ? "folder" : undefined);
  const takesEntries = keeps !== undefined || scratch !== undefined || isFolder(path);
  return [
    ...at(".", "read", takesEntries ? { scratch: scratch ?? [], signIn, placeholder: keeps && "folder" } : {}),
    ...settings.flatMap((name) =>
      at(name, "read", { why: "settings", placeholder: placeholderOf(name) ?? { text: "" } }),
    ),
    ...(keeps ?? []).flatMap((name) => at(name, "write", { placeholder: placeholderOf(name) })),
  ];
}

/** `name:port` for a URL. */
export function hostOf(named: string): string[] {
  if (!named.includes("://")) return [named];
  const url = URL.parse(named);
  return url?.hostname ? [`${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}`] : [];
}

/** A script may need what lies beside it. */
function programsOf(
  programs: readonly Pick<AgentSpec, "command" | "args">[],
  { env, cwd }: Place,
): (string | undefined)[] {
  const named = programs.flatMap(({ command, args }) => [which(command, env, cwd), ...args]);
  // An agent could make what lies in its directory a link to anywhere.
  const words = named.filter((word) => !word?.startsWith(`${cwd}/`));
  const files = words.flatMap((word) => (word?.startsWith("/") && realPathIfUsable(word, "/")) || []);
  return files.flatMap((file) => (isFolder(file) ? [file] : [file, dirname(file)]));
}

export function agentPolicyOf({ paths, hosts }: SandboxPolicy, agent: AgentSpec, place: Place): SandboxPolicy {
  const { needs, entry } = agent;
  const state = (entry.sandbox?.state ?? []).map((path) => fromConfig(path, place.env, "/"));
  const isAllowed = ({ path }: PathRule): boolean => ruleFor(paths, path).why !== "hide";
  const withHomes = (rules: PathRules, homes: readonly AgentHome[] = []): PathRules =>
    overlay(rules, homes.flatMap(rulesOfHome).filter(isAllowed));
  // An editor's servers are not among these, since an agent can pose as an editor.
  const { servers } = configuredServers(agent, { ...place, sandbox: { paths, hosts } });
  const own = withHomes(showing(paths, programsOf([agent, ...servers.filter(hasCommand)], place)), needs?.homes(place));
  const mayRead = (file: string): boolean => isVisible(ruleFor(own, realPathIfUsable(file, "/") ?? "/"));
  const written = rulesAt(state, "write", "agent").filter(
    (rule) => isAllowed(rule) && ruleFor(paths, rule.path).why !== "agentctl",
  );
  const urls = servers.filter(hasUrl).map(({ url }) => url);
  const needed = [...(needs?.hosts?.(place) ?? []), ...(entry.sandbox?.hosts ?? []), ...urls].flatMap((named) =>
    named ? hostOf(named) : [],
  );
  return {
    paths: overlay(withHomes(own, needs?.madeHomes?.(place, mayRead)), written),
    hosts: [...new Set([...needed, ...hosts])],
  };
}
