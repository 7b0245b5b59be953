/** A stdio MCP server for an agent to start. */
export interface McpServer {
  readonly name: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export const URL_TRANSPORTS = ["http", "sse"] as const;

/** An MCP server for an agent to connect to. Its URL and headers may hold keys, so neither is ever stored or shown. */
export interface UrlMcpServer {
  readonly name: string;
  readonly type: (typeof URL_TRANSPORTS)[number];
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
}

export type AnyMcpServer = McpServer | UrlMcpServer;

export const hasUrl = (server: AnyMcpServer): server is UrlMcpServer => "url" in server;
export const hasCommand = (server: AnyMcpServer): server is McpServer => !hasUrl(server);
