import { spawn } from "node:child_process";
import { Peer } from "../../adapters/wire/peer.ts";
import type { Job } from "../api/records.ts";

export interface McpServer {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: readonly { readonly name: string; readonly value: string }[];
}

/** Resolves with the reply, or undefined if the job was refused or failed. */
export type Delegate = (cwd: string, prompt: string) => Promise<string | undefined>;

/** Delegates as a real agent does: through the MCP server that came with its session. */
export function delegateThrough({ command, args, env }: McpServer): Delegate {
  let connecting: Promise<Peer> | undefined;

  async function connect(): Promise<Peer> {
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    const server = spawn(command, args, { env: { ...process.env, ...variables }, stdio: ["pipe", "pipe", "inherit"] });
    const peer = new Peer({
      input: server.stdout,
      output: server.stdin,
      withdrawal: { method: "notifications/cancelled", answered: false },
    });
    await peer.request("initialize", {
      protocolVersion: "2025-11-25",
      capabilities: {},
      clientInfo: { name: "demo", version: "1" },
    });
    peer.notify("notifications/initialized", {});
    return peer;
  }

  return async (cwd, prompt) => {
    const peer = await (connecting ??= connect());
    const call = async (name: string, input: object): Promise<Partial<Job>> =>
      ((await peer.request("tools/call", { name, arguments: input })) as { structuredContent: Partial<Job> })
        .structuredContent;
    let job = await call("agent", { agent: "demo", cwd, prompt });
    while (job.settled === false) job = await call("agent_wait", { job: job.id });
    return job.status === "completed" ? job.reply : undefined;
  };
}
