import { isLoopback, splitHost } from "../../machines/domain/sandbox.ts";

/** Inside, nobody may listen on a lower port. It is reached through the proxy alone. */
const FIRST_FREE_PORT = 1024;

export interface LoopbackPort {
  /** What to connect to outside, and what to listen on inside. */
  readonly host: string;
  readonly address: string;
  readonly port: number;
}

/** The listed ports of this machine, which a sandbox finds at the same place on its own loopback. */
export function loopbackPortsIn(hosts: readonly string[]): LoopbackPort[] {
  const ports = hosts.map(splitHost).flatMap(({ host, port = 0 }): LoopbackPort[] => {
    if (!isLoopback(host) || port < FIRST_FREE_PORT) return [];
    const literal = host.startsWith("127.") ? host : host === "[::1]" ? "::1" : undefined;
    return [{ host: literal ?? "localhost", address: literal ?? "127.0.0.1", port }];
  });
  return [...new Map(ports.map((one) => [`${one.address} ${one.port}`, one])).values()];
}
