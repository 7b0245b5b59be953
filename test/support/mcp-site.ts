import { once } from "node:events";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { onTestFinished } from "vitest";

/** An MCP server on loopback, at `/mcp` and at `/sse`, for callers with this key. Its one tool is `lookup`. */
export async function mcpSite(key) {
  const site = { calls: 0, listed: false };
  const streams = new Map();

  function connect(transport) {
    const server = new McpServer({ name: "site", version: "1" });
    server.registerTool("lookup", { description: "Looks it up" }, () => {
      site.calls++;
      return { content: [{ type: "text", text: "looked up" }] };
    });
    const send = transport.send.bind(transport);
    transport.send = (message, options) => ((site.listed ||= Boolean(message.result?.tools)), send(message, options));
    return server.connect(transport);
  }

  async function serve(request, response) {
    const { pathname, searchParams } = new URL(request.url, "http://site");
    if (request.headers.authorization !== `Bearer ${key}`) return response.writeHead(403).end();
    if (pathname === "/messages")
      return streams.get(searchParams.get("sessionId")).handlePostMessage(request, response);
    if (pathname === "/sse") {
      const stream = new SSEServerTransport("/messages", response);
      streams.set(stream.sessionId, stream);
      return connect(stream);
    }
    const transport = new StreamableHTTPServerTransport({});
    await connect(transport);
    return transport.handleRequest(request, response);
  }

  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  return Object.assign(site, { url: `http://127.0.0.1:${server.address().port}` });
}
