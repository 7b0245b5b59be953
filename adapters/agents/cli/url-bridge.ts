// An MCP server over HTTP, as a program, for an agent that could be given its URL only as an argument.
import type { UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import type { Host } from "../adapter.ts";
import { variablesOf } from "./format-contract.ts";

/** Posts each line of its input, and prints each message that comes back. Its argument names the variables to read. */
const BRIDGE_PROGRAM = String.raw`const { createInterface } = require("node:readline");
const { Readable } = require("node:stream");
const names = JSON.parse(process.argv[2]);
const url = new URL(process.env[names.url]);
const headers = new Headers(Object.entries(names.headers).map(([header, name]) => [header, process.env[name] ?? ""]));
if ((url.username || url.password) && !headers.has("authorization")) {
  const user = require("node:querystring").unescape(url.username + ":" + url.password);
  headers.set("authorization", "Basic " + Buffer.from(user).toString("base64"));
}
url.username = url.password = "";
headers.set("accept", "application/json, text/event-stream");
headers.set("content-type", "application/json");

async function* textsOf(response) {
  if (!response.headers.get("content-type")?.startsWith("text/event-stream")) return yield await response.text();
  let data = [];
  for await (const line of createInterface({ input: Readable.fromWeb(response.body), crlfDelay: Infinity })) {
    if (line.startsWith("data:")) data.push(line.slice(5));
    if (line === "") yield data.splice(0).join("\n");
  }
}

async function relay(line) {
  const { id, method } = JSON.parse(line);
  let isOwed = id !== undefined && method !== undefined;
  let reason = "it gave no answer";
  try {
    const response = await fetch(url, { method: "POST", headers, body: line });
    if (!response.ok) throw { code: "HTTP " + response.status };
    const session = response.headers.get("mcp-session-id");
    if (session) headers.set("mcp-session-id", session);
    for await (const text of textsOf(response)) {
      for (const message of text.trim() ? [JSON.parse(text)].flat() : []) {
        const version = method === "initialize" && message.result?.protocolVersion;
        if (version) headers.set("mcp-protocol-version", version);
        console.log(JSON.stringify(message));
        if (message.id === id && !message.method) isOwed = false;
      }
      if (!isOwed) return;
    }
  } catch (error) {
    // An error's message may quote the URL.
    reason = error.cause?.code ?? error.code ?? error.name;
  }
  const error = { code: -32603, message: "The MCP server failed: " + reason };
  if (isOwed) console.log(JSON.stringify({ jsonrpc: "2.0", id, error }));
}

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const relayed = relay(line).catch(() => {});
    // A server may refuse a request that overtakes this.
    if (line.includes('"notifications/initialized"')) await relayed;
  }
  if (headers.has("mcp-session-id"))
    await fetch(url, { method: "DELETE", headers, signal: AbortSignal.timeout(1000) }).catch(() => {});
  process.exit();
})();
`;

const NETWORK_VARIABLES = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
];

interface Bridge {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** The variables that it must get from the agent's environment. */
  readonly inherits: readonly string[];
}

export function bridgeTo(server: UrlMcpServer, index: number, host: Pick<Host, "file">): Bridge {
  const names = variablesOf(server, index);
  return {
    command: process.execPath,
    args: [host.file("url-bridge.cjs", BRIDGE_PROGRAM), JSON.stringify(names)],
    env: { NODE_USE_ENV_PROXY: "1", NODE_USE_SYSTEM_CA: "1" },
    inherits: [names.url, ...Object.values(names.headers), ...NETWORK_VARIABLES],
  };
}
