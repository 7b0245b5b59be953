import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import type { Preset, Quirks } from "../../../adapters/agents/presets/preset.ts";
import { type Environment, which } from "../../../adapters/process/which.ts";
import { AgentctlError } from "../../../machines/failure.ts";
import { didYouMean } from "../../api/suggest.ts";
import { expandPath } from "../../home.ts";
import { programPath } from "../../programs.ts";
import type { Config } from "./load.ts";

export interface AgentSpec {
  readonly name: string;
  readonly protocol: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Environment;
  readonly unsetEnv: readonly string[];
  /** It asks before it runs or writes anything, so an approval mode can govern it. */
  readonly asks: boolean;
  readonly takes: readonly ("model" | "effort")[];
  readonly useFor: string | null;
  readonly install: string | undefined;
  readonly quirks: Quirks;
}

/** The demo's agent can be started by name, but is offered to nobody. */
export function agentNames(config: Config): string[] {
  return [...new Set([...Object.keys(PRESETS), ...Object.keys(config.agents)])];
}

function presetNamed(name: string): Preset | undefined {
  if (name === "demo") return { protocol: "acp", command: process.execPath, args: [programPath("demo-agent")] };
  return Object.hasOwn(PRESETS, name) ? PRESETS[name] : undefined;
}

export function findAgent(config: Config, name: string): AgentSpec {
  const preset = presetNamed(name);
  const entry = Object.hasOwn(config.agents, name) ? config.agents[name] : undefined;
  const where = config.file ?? "the config";
  if (!preset && !entry) {
    const names = agentNames(config);
    const message = `There is no agent "${name}".${didYouMean(name, names)} Choose from ${names.join(", ")}, or add it to ${where}.`;
    throw new AgentctlError("agent.unknown", message);
  }
  return {
    name,
    protocol: entry?.protocol ?? preset?.protocol ?? "acp",
    command: entry?.command ?? preset!.command,
    args: entry?.args ?? (entry?.command === undefined ? preset?.args : undefined) ?? [],
    env: entry?.env ?? {},
    unsetEnv: entry?.unsetEnv ?? [],
    asks: entry?.asks ?? true,
    takes: entry?.takes ?? preset?.takes ?? [],
    useFor: entry?.useFor ?? null,
    install: entry?.command === undefined ? preset?.install : undefined,
    quirks: preset?.quirks ?? {},
  };
}

export function findCommand({ command }: AgentSpec, env: Environment, cwd: string): string | undefined {
  return which(command.startsWith("~") ? expandPath(command) : command, env, cwd);
}

export function locate(agent: AgentSpec, env: Environment, cwd: string): string {
  const found = findCommand(agent, env, cwd);
  if (found !== undefined) return found;
  const way = agent.install ? `Install it with: ${agent.install}` : "Install it, or correct its command in the config.";
  throw new AgentctlError(
    "agent.not_installed",
    `${agent.name} is not installed: there is no program "${agent.command}". ${way}`,
  );
}
