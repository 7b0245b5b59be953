import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";

export const DEFAULT_ADDRESS = { host: "127.0.0.1", port: 7477 };

/** Resolves with the port, which the system chooses if `port` is 0. */
export async function bind(server: Server, host: string, port: number): Promise<number> {
  try {
    await once(server.listen(port, host), "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    const message = taken
      ? `Port ${port} on ${host} is already in use, and no process was stopped. Choose another with --port, or 0 for any.`
      : `Cannot listen on ${host}, port ${port} (${messageOf(error)}). Check --host and --port.`;
    throw new AgentctlError("web.unavailable", message);
  }
}
