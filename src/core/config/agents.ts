import type { FormatName } from "../../../adapters/agents/cli/format.ts";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import type { SandboxNeeds } from "../../../adapters/agents/presets/needs.ts";
import type { Preset, Quirks } from "../../../adapters/agents/presets/preset.ts";
import { QUIRKS_OF_UNKNOWN_AGENTS } from "../../../adapters/agents/presets/unknown.ts";
import { type Abilities, isRemote, type Protocol } from "../../../adapters/agents/protocol.ts";
import { DEFAULT_PROTOCOL, PROTOCOLS } from "../../../adapters/agents/protocols.ts";
import { type Environment, which } from "../../../adapters/process/which.ts";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import { AgentctlError, type ErrorCode, type Failure } from "../../../machines/domain/failure.ts";
import type { Price } from "../../../machines/domain/money.ts";
import { AGENT_OPTIONS, type AgentOptions, mapAgentOptions } from "../../../machines/domain/turn-settings.ts";
import type { AgentInfo } from "../../api/records.ts";
import { didYouMean } from "../../api/suggest.ts";
import { withHome } from "../../home.ts";
import { programPath } from "../../programs.ts";
import type { AgentEntry } from "./agent-entry.ts";
import { agentEnvironment } from "./endpoint.ts";
import type { Config } from "./load.ts";
import type { McpEntry } from "./mcp-entry.ts";

/** Failures that another agent would not share. */
const UNAVAILABLE: readonly ErrorCode[] = [
  "agent.auth_required",
  "agent.overloaded",
  "agent.quota",
  "agent.not_installed",
];

/** A preset with the user's entry laid over it. */
export interface AgentSpec extends AgentOptions {
  readonly name: string;
  /** As callers see it. An agent that is code has `custom`. */
  readonly protocolName: string;
  readonly protocol: Protocol;
  readonly entry: AgentEntry;
  readonly format: FormatName;
  readonly abilities: Abilities;
  /** For an agent on another machine, its address. */
  readonly command: string;
  readonly fallbackCommand: string | undefined;
  readonly credential: Config["agents"][string]["credential"];
  readonly price: Price | null;
  readonly args: readonly string[];
  readonly env: Environment;
  readonly unsetEnv: readonly string[];
  /** The agent neither runs nor writes anything unasked, so an approval mode can govern it. */
  readonly asks: boolean;
  /** agentctl sets the agent up to ask. Otherwise `asks` is only its own word, or the user's. */
  readonly madeToAsk: boolean;
  /** The loosest mode that the agent ever runs under. */
  readonly ceiling: ApproveMode | null;
  readonly systemPrompt: string | null;
  readonly mcpEntries: readonly (readonly [name: string, McpEntry])[];
  readonly install: string | undefined;
  readonly quirks: Quirks;
  readonly needs: SandboxNeeds | undefined;
}

/** The demo's agent can be started by name, but is offered to nobody. */
function agentNames(config: Config): string[] {
  return [...new Set([...Object.keys(PRESETS), ...Object.keys(config.agents)])];
}

function sourcesOf(
  config: Config,
  name: string,
): { entry: Config["agents"][string] | undefined; preset: Preset | undefined } {
  const entry = Object.hasOwn(config.agents, name) ? config.agents[name] : undefined;
  if (name === "demo" && !entry)
    return {
      entry,
      preset: {
        protocol: DEFAULT_PROTOCOL,
        command: process.execPath,
        args: [programPath("demo-agent")],
        sandbox: { homes: () => [] },
      },
    };
  const preset = entry ? entry.preset : name;
  return { entry, preset: preset !== undefined && Object.hasOwn(PRESETS, preset) ? PRESETS[preset] : undefined };
}

const installCommand = (preset: Preset | undefined): string | undefined =>
  preset?.npmPackage &&
  ["npm install -g", preset.npmPackage + (preset.tested ? `@${preset.tested}` : ""), preset.npmPeer]
    .filter(Boolean)
    .join(" ");

/** By a session's mode, or else by arguments, which an entry may have replaced. */
function isSetUpToAsk(preset: Preset | undefined, args: readonly string[] | undefined): boolean {
  if (!preset || preset.asks === false) return false;
  return preset.quirks?.mode !== undefined || (preset.args ?? []).every((arg) => args?.includes(arg) ?? true);
}

export function findAgent(config: Config, name: string): AgentSpec {
  const { preset, entry } = sourcesOf(config, name);
  if (!preset && !entry) {
    const way = `\`agentctl agents list\` shows yours, and \`agentctl agents add\` adds one.`;
    throw new AgentctlError(
      "agent.unknown",
      config.refusedRoles.get(name) ?? `There is no agent "${name}".${didYouMean(name, agentNames(config))} ${way}`,
    );
  }
  const protocolName = entry?.protocol ?? preset?.protocol ?? DEFAULT_PROTOCOL;
  const protocol: Protocol = entry?.own ?? PROTOCOLS[protocolName];
  const format = entry?.format ?? preset?.format ?? "text";
  const abilities = { ...protocol.abilities(format), ...(preset?.quirks?.takesNoMcpServers && { mcpServers: false }) };
  const asks = entry?.asks ?? preset?.asks ?? !abilities.actsUnasked;
  return {
    name,
    protocolName: entry?.own ? "custom" : protocolName,
    protocol,
    entry: entry ?? {},
    format,
    abilities,
    command: isRemote(protocol) ? protocol.address(entry ?? {}) : withHome(entry?.command ?? preset?.command ?? name),
    fallbackCommand: entry?.command === undefined ? preset?.fallbackCommand : undefined,
    credential: entry?.credential,
    price: entry?.price ?? null,
    args: (entry?.args ?? preset?.args ?? []).map(withHome),
    env: entry?.env ?? {},
    // With another host's token, an agent could start work there that no limit of its tree counts.
    unsetEnv: [
      ...(entry?.unsetEnv ?? []),
      ...Object.values(config.agents).flatMap(
        (other) => (other.protocol && isRemote(PROTOCOLS[other.protocol]) && other.credential?.env) || [],
      ),
    ],
    asks,
    madeToAsk: asks && (abilities.enforcesMode === true || isSetUpToAsk(preset, entry?.args)),
    ceiling: entry?.approve ?? null,
    ...mapAgentOptions((option) => entry?.[option] ?? null),
    systemPrompt: entry?.systemPrompt ?? null,
    mcpEntries: Object.entries(entry?.mcpServers ?? {}).filter(([, { disabled }]) => !disabled),
    install: entry?.command === undefined ? installCommand(preset) : undefined,
    quirks: preset ? (preset.quirks ?? {}) : QUIRKS_OF_UNKNOWN_AGENTS,
    needs: preset?.sandbox,
  };
}

function pathOf({ protocol, command, fallbackCommand }: AgentSpec, env: Environment, cwd: string): string | undefined {
  if (protocol.needs?.isInstalled() === false) return undefined;
  if (isRemote(protocol)) return command;
  return which(command, env, cwd) ?? (fallbackCommand && which(fallbackCommand, env, cwd));
}

export function locate(agent: AgentSpec, env: Environment, cwd: string): string {
  agent.protocol.needs?.require(agent.name);
  const found = pathOf(agent, env, cwd);
  if (found !== undefined) return found;
  const way = agent.install ? `Install it with: ${agent.install}` : "Install it, or correct its command in the config.";
  throw new AgentctlError(
    "agent.not_installed",
    `${agent.name} is not installed: there is no program "${agent.command}". ${way}`,
  );
}

/** Leaves out `env`, which may hold keys. */
export function describeAgents(config: Config, rootEnv: Environment, cwd: string): AgentInfo[] {
  return agentNames(config).map((name) => {
    const { entry, preset } = sourcesOf(config, name);
    const agent = findAgent(config, name);
    const { protocol, abilities, command, args, asks } = agent;
    const path = pathOf(agent, agentEnvironment(rootEnv, agent), cwd) ?? null;
    // Where an agent says what it takes only once it runs, its preset or the user must.
    const known = AGENT_OPTIONS.filter((option) =>
      abilities.optionsUnknown ? agent[option] !== null : abilities[option],
    );
    return {
      name,
      protocol: agent.protocolName,
      format: "format" in protocol.keys ? agent.format : null,
      command,
      args,
      installed: path !== null,
      path,
      preset: preset !== undefined && preset === PRESETS[name],
      configured: entry !== undefined && entry.roleFile === undefined,
      tested: preset?.tested ?? null,
      install: protocol.needs?.install() ?? installCommand(preset) ?? null,
      asks,
      madeToAsk: agent.madeToAsk,
      approve: agent.ceiling,
      extends: entry?.extends ?? (entry?.preset === name ? null : (entry?.preset ?? null)),
      takes: entry?.takes ?? preset?.takes ?? known,
      ...mapAgentOptions((option) => agent[option]),
      useFor: entry?.useFor ?? null,
      price: agent.price,
    };
  });
}

/** Names the agents that could take over. Whether to send them the prompt is the caller's choice. */
export function withAlternatives(
  failure: Failure,
  failing: string,
  config: () => Config,
  env: Environment,
  cwd: string,
): Failure {
  if (!UNAVAILABLE.includes(failure.code)) return failure;
  const known = config();
  const others = describeAgents(known, env, cwd).flatMap(({ name, installed }) =>
    installed && name !== failing && known.agents[name]?.roleFile === undefined ? name : [],
  );
  return others.length === 0
    ? failure
    : { ...failure, message: `${failure.message}\nOther agents that are installed: ${others.join(", ")}.` };
}
