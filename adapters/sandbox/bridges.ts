// A sandbox has a loopback of its own. For each port that leads out, socat listens there and connects to a socket of ours.
import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import type { SandboxOrder } from "./backend.ts";
import { loopbackPortsIn } from "./loopback.ts";

const MAX_CONNECTIONS = 256;
const FIRST_PROXY_PORT = 31_280;
/** For how many seconds an answer may take once its request has ended. */
const HALF_CLOSED_TIME = 3600;
const SOCKETS_INSIDE = "/dev/agentctl-";

export interface Bridge {
  readonly address: string;
  readonly port: number;
  /** Our socket, and where the sandbox has it: at a path in which socat finds no syntax. */
  readonly socket: string;
  readonly socketInside: string;
  readonly server: Server;
}

/** The first is the proxy's. */
export function bridgesFor({ policy, folder, serveProxy, forward }: SandboxOrder): [Bridge, ...Bridge[]] {
  const ports = loopbackPortsIn([...policy.hosts, ...(policy.registries?.local ?? [])]);
  let proxyPort = FIRST_PROXY_PORT;
  while (ports.some(({ port }) => port === proxyPort)) proxyPort++;
  const bridge = (index: number, address: string, port: number, serve: (socket: Socket) => void): Bridge => {
    const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, serve);
    server.maxConnections = MAX_CONNECTIONS;
    return { address, port, server, socket: join(folder, `${index}`), socketInside: `${SOCKETS_INSIDE}${index}` };
  };
  return [
    bridge(0, "127.0.0.1", proxyPort, serveProxy),
    ...ports.map(({ host, address, port }, index) =>
      bridge(index + 1, address, port, (one) => forward(one, host, port)),
    ),
  ];
}

export async function listenOn({ server, socket }: Bridge): Promise<void> {
  await once(server.listen(socket), "listening");
  server.on("error", () => {});
}

function startOf({ address, port, socketInside }: Bridge): string {
  const [version, bind] = address.includes(":") ? ["6", `[${address}]`] : ["4", address];
  const listen = `TCP${version}-LISTEN:${port},bind=${bind},fork,nodelay,backlog=128`;
  return `bridge '${listen}' ${socketInside}`;
}

/** Whether this is the command line of a bridge's socat, which is ours and none of the agent's work. */
export const isBridge = (command: string): boolean => command.includes(` UNIX-CONNECT:${SOCKETS_INSIDE}`);

/** The words to put before a command, inside the sandbox. The command starts once every bridge listens. */
export function bridgingFirst(socat: string, bridges: readonly Bridge[]): string[] {
  const script = `socat=$1; shift
bridge() {
  ("$socat" -d -d -t ${HALF_CLOSED_TIME} "$1" UNIX-CONNECT:"$2" </dev/null 2>&1 >/dev/null &) | (
    while read -r line; do case $line in *" listening on "*) exit 0;; esac; done
    echo "socat could not listen: $1" >&2; exit 1
  )
}
(${bridges.map(startOf).join(" && ")}) && exec "$@"`;
  return ["/bin/sh", "-c", script, "agentctl-sandbox", socat];
}
