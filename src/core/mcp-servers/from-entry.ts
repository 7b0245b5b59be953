import { parseEnv } from "node:util";
import type { Place } from "../../../adapters/agents/presets/needs.ts";
import { readText } from "../../../adapters/files/jsonc.ts";
import { wayTo } from "../../../adapters/files/links-on-the-way.ts";
import type { AnyMcpServer, McpServer, UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import { covers, isVisible, ruleFor, type SandboxPolicy } from "../../../machines/domain/sandbox.ts";
import { expandPath, withHome } from "../../home.ts";
import type { McpEntry } from "../config/mcp-entry.ts";
import { realPath } from "../policy/paths.ts";
import { expand, type Expansion } from "./variables.ts";

export interface ServerPlace extends Place, Pick<Expansion, "onValue"> {
  readonly sandbox?: SandboxPolicy;
}

/** A name ends up in the names of tools, where models take few characters. */
export const toolPrefixOf = (name: string): string => name.replace(/[^\w-]+/g, "_");

function readEnvFile(file: string, { cwd, sandbox }: ServerPlace): Record<string, string> {
  const real = realPath(file, cwd);
  // The user has named the file, but an agent could have made it a link to any other.
  const isRefused = ({ paths }: SandboxPolicy): boolean => {
    const links = wayTo(expandPath(file, cwd))?.links ?? [];
    const mayBeRedirected = links.some(([place]) => covers(cwd, place) || ruleFor(paths, place).access === "write");
    const rule = ruleFor(paths, real);
    return !isVisible(rule) && (mayBeRedirected || rule.why === "hide" || rule.why === "agentctl");
  };
  if (sandbox && isRefused(sandbox)) throw new Error(`the sandbox hides ${real}`);
  return parseEnv(readText(real).replace(/\r\n?/g, "\n")) as Record<string, string>;
}

/** ACP has no directory for a server, so a shell changes to it. */
function startingIn(directory: string, { command, args }: Pick<McpServer, "command" | "args">) {
  if (process.platform === "win32") throw new Error('its "cwd" cannot be passed on under Windows');
  return { command: "/bin/sh", args: ["-c", 'cd "$0" && exec "$@"', directory, command, ...args] };
}

function commandServer(name: string, entry: McpEntry, place: ServerPlace): McpServer {
  const isUnset = (variable: string): boolean => place.env[variable] === undefined;
  const fill = (text: string, leaves = isUnset): string => expand(text, { ...place, leaves });
  const given = Object.entries(entry.env ?? {}).flatMap(([key, value]) =>
    value === null ? [] : [[key, fill(`${value}`)]],
  );
  const env: McpServer["env"] = {
    ...(entry.envFile && readEnvFile(fill(entry.envFile), place)),
    ...Object.fromEntries(given),
  };
  const word = (text: string): string =>
    withHome(fill(text, (variable) => isUnset(variable) || Object.hasOwn(env, variable)));
  const program = { command: word(entry.command!), args: (entry.args ?? []).map(word) };
  const directory = expandPath(fill(entry.cwd ?? "."), place.cwd);
  return { name, ...(directory === place.cwd ? program : startingIn(directory, program)), env };
}

/** Cursor writes no type. Servers of the older kind are known by their usual path. */
const transportOf = ({ type, url = "" }: McpEntry): UrlMcpServer["type"] =>
  type === "sse" || (type === undefined && /\/sse\/?(\?|$)/.test(url)) ? "sse" : "http";

function urlServer(name: string, entry: McpEntry, place: ServerPlace): UrlMcpServer {
  const fill = (text: string): string => expand(text, { ...place, leaves: () => false });
  const url = fill(entry.url!);
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) throw new Error('its "url" is not that of an HTTP server');
  const headers = Object.entries(entry.headers ?? {}).map(([header, value]) => [header, fill(value)]);
  return { name, type: transportOf({ ...entry, url }), url, headers: Object.fromEntries(headers) };
}

/** Throws an error whose message says why there can be no such server just now. */
export function serverOf(name: string, entry: McpEntry, place: ServerPlace): AnyMcpServer {
  return (entry.url === undefined ? commandServer : urlServer)(toolPrefixOf(name), entry, place);
}

/** For a preview, which shows no value of a variable, and no URL, since that may hold a key. */
export function serverAsWritten(name: string, entry: McpEntry): AnyMcpServer {
  const { command, args = [], env = {}, headers = {} } = entry;
  const blank = (record: object) => Object.fromEntries(Object.keys(record).map((key) => [key, ""]));
  return command === undefined
    ? { name: toolPrefixOf(name), type: transportOf(entry), url: "URL", headers: blank(headers) }
    : { name: toolPrefixOf(name), command: withHome(command), args: args.map(withHome), env: blank(env) };
}
