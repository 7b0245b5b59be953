import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { setImmediate, setTimeout } from "node:timers/promises";
import { z } from "zod";
import { MARKS_VARIABLE } from "../../adapters/process/family.ts";
import { table } from "../../adapters/process/table.ts";
import { approveMode } from "../../adapters/wire/fields.ts";
import { JITLESS } from "../../adapters/wire/jitless.ts";
import { RPC, RpcError } from "../../adapters/wire/message.ts";
import { Peer, unknownMethod } from "../../adapters/wire/peer.ts";
import { VERSION } from "../../adapters/wire/version.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Backend } from "../api/backend.ts";
import { type Credentials, notFromInside } from "../api/credentials.ts";
import { sendableFailure } from "../api/json.ts";
import { type Method, REQUESTS } from "../api/requests.ts";
import { type FollowParams, startAndFollow } from "../api/start-and-follow.ts";
import {
  DAEMON_REQUESTS,
  type DaemonRequest,
  otherVersion,
  PING,
  proofOf,
  PROVE,
  START_AND_FOLLOW,
  REFUSED,
  type Welcome,
  WITHDRAWAL,
} from "./protocol.ts";
import { sendParts } from "./streams.ts";

/** Time for callers to fetch the last of their results from a supervisor that is stopping. */
const DRAIN_TIME = 1000;

const HelloSchema = z.object({
  version: z.string(),
  pid: z.int().positive(),
  env: z.record(z.string(), z.string()),
  token: z.string().optional(),
  configFile: z.string().optional(),
  command: z.boolean().optional(),
  terminal: z.boolean().optional(),
  mcp: z.object({ approve: approveMode.optional() }).optional(),
});

const Challenge = z.object({ challenge: z.string() });

/** `start` is checked as its own request is. */
const FollowSchema = z.object({ stream: z.int(), start: z.unknown(), replyLimit: z.int().min(0).optional() });

export interface ListenerHooks {
  readonly serve: (credentials: Credentials) => Backend;
  /** Whether `serve` will ask who the caller descends from. On macOS, reading the process table starts programs. */
  readonly looksAtProcesses?: (caller: Credentials) => boolean;
  readonly secret?: string;
  readonly daemon?: {
    readonly managed: boolean;
    request(request: DaemonRequest, params: unknown, caller: Credentials): unknown;
    /** A caller of our version from outside every tree has said hello. */
    greeted(caller: Credentials): void;
    callersChanged(): void;
  };
}

export interface Listener {
  readonly callers: number;
  /** The callers of our version from outside every tree. */
  readonly clients: number;
  /** Takes no more callers, and gives those that it has a moment to finish. */
  drain(): Promise<void>;
  close(): Promise<void>;
}

function serveCaller(socket: Socket, hooks: ListenerHooks, becomes: (role: "client" | "controller") => void): void {
  const { serve, looksAtProcesses, daemon, secret } = hooks;
  let session: { backend: Backend; credentials: Credentials; version: string } | undefined;

  let greeting: Promise<Welcome> | undefined;

  async function greet(params: unknown): Promise<Welcome> {
    const { version, ...said } = HelloSchema.parse(params, JITLESS);
    const credentials = looksAtProcesses?.(said) ? { ...said, processes: await table.view(MARKS_VARIABLE) } : said;
    if (socket.destroyed) throw new RpcError(RPC.invalidRequest, "The caller has gone");
    const backend = serve(credentials);
    if (!daemon && !backend.inside)
      throw new AgentctlError("access.denied", "This socket serves only the agents that its program started.");
    session = { backend, credentials, version };
    if (!backend.inside && version === VERSION) {
      becomes("client");
      daemon?.greeted(credentials);
    }
    return {
      version: VERSION,
      pid: process.pid,
      managed: daemon?.managed ?? false,
      inside: backend.inside,
    };
  }

  function handle(method: string, params: unknown, signal: AbortSignal): unknown {
    if (method === PROVE && secret !== undefined) return proofOf(secret, Challenge.parse(params, JITLESS).challenge);
    if (method === "hello" && !session) return (greeting = greet(params));
    if (!session) throw new RpcError(RPC.invalidRequest, "Say hello first");
    if (method === PING) return {};
    if (session.version !== VERSION && !method.startsWith("daemon.")) throw otherVersion(session.version, VERSION);
    if (DAEMON_REQUESTS.includes(method as DaemonRequest)) {
      if (session.backend.inside)
        throw notFromInside(method.startsWith("web.") ? "use the page or its API" : "start or stop the daemon");
      becomes("controller");
      return daemon?.request(method as DaemonRequest, params, session.credentials);
    }
    if (method === START_AND_FOLLOW) {
      const { stream, ...request } = FollowSchema.parse(params, JITLESS);
      return sendParts(
        { peer, socket },
        stream,
        startAndFollow(session.backend, request as FollowParams, signal),
        signal,
      );
    }
    if (!Object.hasOwn(REQUESTS, method)) throw unknownMethod(method);
    return session.backend.call(method as Method, params as never, signal);
  }

  const peer: Peer = new Peer({
    input: socket,
    output: socket,
    withdrawal: WITHDRAWAL,
    async onRequest(method, params, signal) {
      try {
        // A request may have been sent along with the hello.
        if (greeting && !session) await greeting.catch(() => {});
        return await handle(method, params, signal);
      } catch (error) {
        throw error instanceof RpcError ? error : new RpcError(REFUSED, "Refused", sendableFailure(error));
      }
    },
  });
  void peer.closed.then(() => {
    peer.abandon();
    socket.destroy();
    return session?.backend.close();
  });
}

/** The path must be in a folder that only its owner can enter. */
export async function listen(path: string, hooks: ListenerHooks): Promise<Listener> {
  const sockets = new Set<Socket>();
  // Callers who stop the daemon wait for the socket to close as the sign that we have stopped, so draining must not wait for them.
  const controllers = new WeakSet<Socket>();
  const clients = new WeakSet<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on("close", () => {
      sockets.delete(socket);
      hooks.daemon?.callersChanged();
    });
    hooks.daemon?.callersChanged();
    serveCaller(socket, hooks, (role) => (role === "client" ? clients : controllers).add(socket));
  });
  await once(server.listen(path), "listening");
  if (process.platform !== "win32") chmodSync(path, 0o600);

  return {
    get callers() {
      return sockets.size;
    },
    get clients() {
      return [...sockets].filter((socket) => clients.has(socket)).length;
    },
    async drain() {
      server.close();
      const patience = new AbortController();
      const gone = [...sockets]
        .filter((socket) => !controllers.has(socket))
        .map((socket) => new Promise((done) => socket.on("close", done)));
      await Promise.race([Promise.all(gone), setTimeout(DRAIN_TIME, undefined, { signal: patience.signal })]);
      patience.abort();
    },
    async close() {
      server.close();
      // Lets the waits that have just failed say why.
      await setImmediate();
      for (const socket of sockets) socket.destroy();
    },
  };
}
