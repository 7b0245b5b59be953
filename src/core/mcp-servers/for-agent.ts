import { which } from "../../../adapters/process/which.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { type AnyMcpServer, hasCommand } from "../../../machines/domain/mcp-server.ts";
import type { AgentSpec } from "../config/agents.ts";
import { UNUSED_KEYS } from "../config/mcp-entry.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { serverOf, type ServerPlace } from "./from-entry.ts";
import { hideKeysOf } from "./keys.ts";

export interface Servers {
  readonly servers: readonly AnyMcpServer[];
  readonly notices: readonly string[];
}

const noProgramNotice = (name: string, command: string): string =>
  `The MCP server ${name} may not start: there is no program "${command}".${/\s/.test(command) ? ' Put its arguments in "args".' : ""}`;

/** One server that cannot be had does not keep the agent from starting. */
export function configuredServers({ name: agent, mcpEntries }: AgentSpec, place: ServerPlace): Servers {
  const [servers, notices] = [[] as AnyMcpServer[], [] as string[]];
  for (const [name, entry] of mcpEntries) {
    try {
      const server = serverOf(name, entry, place);
      servers.push(server);
      if (hasCommand(server) && !which(server.command, { ...place.env, ...server.env }, place.cwd))
        notices.push(noProgramNotice(name, entry.command!));
      const unused = UNUSED_KEYS.filter((key) => Object.hasOwn(entry, key));
      if (unused.length > 0) notices.push(`The MCP server ${name} is passed on without its ${unused.join(" and ")}.`);
    } catch (error) {
      notices.push(`${agent} runs without the MCP server ${name}: ${messageOf(error).replace(/\.$/, "")}.`);
    }
  }
  return { servers, notices };
}

/** Those of its entry, and those of an editor's that have other names. The keys of the former are hidden from then on. */
export function serversFor(
  agent: AgentSpec,
  ofEditor: readonly AnyMcpServer[],
  place: ServerPlace,
  secrets: Secrets,
): Servers {
  if (!agent.abilities.mcpServers) {
    const names = [...agent.mcpEntries.map(([name]) => name), ...ofEditor.map(({ name }) => name)];
    const notice = `${agent.name} takes no MCP servers, so it runs without ${names.join(", ")}.`;
    return { servers: [], notices: names.length > 0 ? [notice] : [] };
  }
  const own = configuredServers(agent, { ...place, onValue: (name, value) => secrets.addKeysIn(name, value) });
  const servers = [...own.servers, ...ofEditor.filter(({ name }) => !own.servers.some((one) => one.name === name))];
  for (const server of own.servers) hideKeysOf(server, secrets);
  return { servers, notices: own.notices };
}
