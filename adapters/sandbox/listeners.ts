// A sandbox has a loopback of its own. Before its program starts, a short-lived Node listens there and hands us the
// sockets. We then accept the connections ourselves, so no process has to carry the traffic.
import type { Server, Socket } from "node:net";
import { isLoopback, splitHost } from "../../machines/domain/sandbox.ts";

const MAX_CONNECTIONS = 256;
const FIRST_PROXY_PORT = 31_280;
/** Inside, nobody may listen on a lower port. */
const FIRST_FREE_PORT = 1024;

const HAND_OVER = `(async () => {
  for (const [index, [host, port]] of JSON.parse(process.argv[1]).entries()) {
    const server = require("net").createServer();
    await new Promise((done) => server.listen(port, host, done));
    await new Promise((done) => process.send(index, server, done));
  }
  process.exit();
})()`;

/** The program never has the channel. */
const THEN_START = `NODE_OPTIONS= NODE_EXTRA_CA_CERTS= "$1" -e "$2" "$3" </dev/null >&2 || exit
shift 3; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE; exec "$@" 3>&-`;

export interface Listening {
  readonly address: string;
  readonly port: number;
  readonly onConnection: (socket: Socket) => void;
}

/** The listed ports of this machine, which the sandbox finds at the same place on its own loopback. */
export function loopbackPortsIn(hosts: readonly string[]): { host: string; address: string; port: number }[] {
  const ports = hosts.map(splitHost).flatMap(({ host, port = 0 }) => {
    const address = host.startsWith("127.") ? host : host === "[::1]" ? "::1" : "127.0.0.1";
    return isLoopback(host) && port >= FIRST_FREE_PORT
      ? [{ host: host.replace(/^.*\.localhost$|^0\.0\.0\.0$/, "localhost"), address, port }]
      : [];
  });
  return [...new Map(ports.map((one) => [`${one.address} ${one.port}`, one])).values()];
}

export function proxyPortBeside(taken: readonly { readonly port: number }[]): number {
  let port = FIRST_PROXY_PORT;
  while (taken.some((other) => other.port === port)) port++;
  return port;
}

/** The words to put before a command, inside the sandbox. */
export function listeningFirst(all: readonly Listening[]): string[] {
  const places = JSON.stringify(all.map(({ address, port }) => [address, port]));
  return ["/bin/sh", "-c", THEN_START, "agentctl-sandbox", process.execPath, HAND_OVER, places];
}

export function takeOver(server: Server, { onConnection }: Listening): void {
  Object.assign(server, { pauseOnConnect: true, allowHalfOpen: true, maxConnections: MAX_CONNECTIONS });
  server.on("error", () => {}).on("connection", onConnection);
}
