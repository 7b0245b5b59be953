import { existsSync } from "node:fs";
import { lineage, table } from "../../adapters/process/table.ts";
import { VERSION } from "../../adapters/wire/version.ts";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { SOCKET_VARIABLE, TOKEN_VARIABLE } from "../api/delegation.ts";
import { addressIn, type Home, runFolder } from "../home.ts";
import { type Connection, dial, type DialOptions, FORCE_HINT } from "./client.ts";
import { otherVersion } from "./protocol.ts";

/** A daemon that we have just met may be on its way out. */
const ATTEMPTS = 3;

export interface Destination extends Omit<DialOptions, "token"> {
  readonly home: Home;
}

/** A process that lost its environment still descends from one that has it. */
function socketOfAncestors(): string | undefined {
  // Windows shows no environments.
  if (process.platform === "win32") return undefined;
  for (const { pid } of lineage(table, process.ppid)) {
    const socket = table.variable(pid, SOCKET_VARIABLE);
    if (socket) return socket;
  }
  return undefined;
}

async function dialSupervisor(socket: string, { home: _home, ...options }: Destination): Promise<Connection> {
  try {
    return await dial(socket, { token: process.env[TOKEN_VARIABLE] || undefined, ...options });
  } catch (error) {
    if (error instanceof AgentctlError && error.code !== "daemon.lost") throw error;
    const way = "If a sandbox blocks it, use the `agent` tool, or ask to run this command outside the sandbox.";
    throw new AgentctlError(
      "daemon.unreachable",
      `Cannot reach this tree's supervisor (${messageOf(error)}). Nothing was changed. ${way}`,
    );
  }
}

export async function dialDaemon({ home, ...options }: Destination): Promise<Connection | undefined> {
  if (!existsSync(home.state)) return undefined;
  try {
    const { socket, secret } = addressIn(runFolder(home));
    return await dial(socket, { ...options, secret });
  } catch (error) {
    const { code } = error as { code?: string };
    if (["ENOENT", "ENOTDIR", "ECONNREFUSED", "ECONNRESET", "daemon.lost"].includes(code ?? "")) return undefined;
    if (error instanceof AgentctlError) throw error;
    // A frozen daemon accepts no callers, so in the end its queue of them is full.
    const way = code === "EAGAIN" ? ` ${FORCE_HINT}` : "";
    throw new AgentctlError(
      "daemon.unreachable",
      `Cannot reach the daemon (${messageOf(error)}). Nothing was changed.${way}`,
    );
  }
}

/** The socket of the supervisor whose tree this process is in. */
export function enclosingSocket(): string | undefined {
  return process.env[SOCKET_VARIABLE] || socketOfAncestors();
}

/** Inside a tree, its supervisor. Otherwise the user's daemon, if one runs. Only the `daemon.*` requests are sure to work. */
export async function reachAnyVersion(destination: Destination): Promise<Connection | undefined> {
  // Without /proc, a look at the ancestors is slow. A daemon knows its own descendants, so it is tried first there.
  const daemon =
    process.platform === "linux" || process.env[SOCKET_VARIABLE] ? undefined : await dialDaemon(destination);
  if (daemon) return daemon;
  const socket = enclosingSocket();
  return socket ? dialSupervisor(socket, destination) : dialDaemon(destination);
}

export async function requireOwnVersion(connection: Connection): Promise<Connection> {
  if (connection.welcome.version === VERSION) return connection;
  await connection.close();
  throw otherVersion(VERSION, connection.welcome.version);
}

/** If another version wins the race, that one stays. So two versions never take turns at replacing each other. */
async function startAndDial(destination: Destination): Promise<Connection> {
  const { launchDaemon } = await import("./launch-daemon.ts");
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    await launchDaemon(destination.home);
    const connection = await dialDaemon(destination);
    if (connection) return requireOwnVersion(connection);
  }
  throw new AgentctlError(
    "daemon.unreachable",
    "The daemon started but cannot be reached. Nothing was changed. See `agentctl daemon logs`.",
  );
}

/** The tree's supervisor or the running daemon, of our version. An idle daemon of another is replaced. */
export async function reachRunning(destination: Destination): Promise<Connection | undefined> {
  const connection = await reachAnyVersion(destination);
  if (!connection || connection.welcome.version === VERSION) return connection;
  await (await import("./make-way.ts")).makeWay(connection);
  return startAndDial(destination);
}

/** The same, but starts the daemon if need be. Inside a tree that never happens. */
export async function reach(destination: Destination): Promise<Connection> {
  return (await reachRunning(destination)) ?? startAndDial(destination);
}
