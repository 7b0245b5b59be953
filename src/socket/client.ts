import { once } from "node:events";
import { fstatSync } from "node:fs";
import { createConnection } from "node:net";
import { RpcError } from "../../adapters/wire/message.ts";
import { Peer, PeerClosed } from "../../adapters/wire/peer.ts";
import { AgentctlError, errorOf, type Failure } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import type { Backend } from "../api/backend.ts";
import {
  type DaemonRequest,
  type Hello,
  PROTOCOL,
  REFUSED,
  VERSION,
  versionMismatch,
  type Welcome,
  WITHDRAWAL,
} from "./protocol.ts";

const GREETING_TIME = 10_000;

export interface Connection extends Backend {
  readonly welcome: Welcome;
  readonly closed: Promise<unknown>;
  control(request: DaemonRequest, params?: object): Promise<unknown>;
}

/** Rejects with the system's error if nobody listens there. */
export async function dial(path: string, identity: Pick<Hello, "token" | "configFile" | "mcp">): Promise<Connection> {
  const socket = createConnection(path);
  await once(socket, "connect");
  const peer = new Peer({ input: socket, output: socket, withdrawal: WITHDRAWAL, maxLineBytes: Infinity });

  const request = (method: string, params: unknown, signal?: AbortSignal): Promise<unknown> =>
    peer.request(method, params, signal).catch((error: unknown) => {
      if (error instanceof PeerClosed)
        throw new AgentctlError("daemon.lost", "The connection to the daemon has ended.");
      throw error instanceof RpcError && error.code === REFUSED ? errorOf(error.data as Failure) : error;
    });

  const hello: Hello = {
    protocol: PROTOCOL,
    version: VERSION,
    pid: process.pid,
    env: process.env,
    terminal: fstatSync(0).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(0),
    ...identity,
  };
  const patience = AbortSignal.timeout(GREETING_TIME);
  const welcome = (await request("hello", hello, patience).catch((error: unknown) => {
    socket.destroy();
    if (!patience.aborted) throw error;
    throw new AgentctlError(
      "daemon.unreachable",
      `The daemon at ${path} does not answer. Nothing was changed. See \`agentctl daemon logs\`.`,
    );
  })) as Welcome;

  return {
    welcome,
    inside: welcome.inside,
    closed: peer.closed,
    async call(method, params, signal) {
      if (welcome.protocol < PROTOCOL)
        throw new AgentctlError("daemon.version", versionMismatch(VERSION, welcome.version));
      // The daemon would drop the connection for a line this long, and the caller would never learn why.
      if ("prompt" in params && Buffer.byteLength(JSON.stringify(params)) > MAX_BYTES.line - 1024) {
        throw new AgentctlError("limit.size", "The prompt is larger than 8 MiB, the limit.");
      }
      return (await request(method, params, signal)) as never;
    },
    control: (method, params = {}) => request(method, params),
    close: async () => void socket.destroy(),
  };
}
