import type { UrlMcpServer } from "../../machines/domain/mcp-server.ts";
import type { Launch } from "./adapter.ts";

/** The servers that the agent can connect to. A notice names each of the others. */
export function urlServersFor(
  { agent, urlServers, host }: Launch,
  taken: Readonly<Partial<Record<UrlMcpServer["type"], boolean | null>>>,
): UrlMcpServer[] {
  for (const { name, type } of urlServers.filter((server) => !taken[server.type]))
    host.update({
      type: "notice",
      text: `${agent} takes no MCP servers over ${type.toUpperCase()}, so it runs without ${name}.`,
    });
  return urlServers.filter(({ type }) => taken[type]);
}
