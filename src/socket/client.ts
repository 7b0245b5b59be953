import { once } from "node:events";
import { fstatSync } from "node:fs";
import { createConnection } from "node:net";
import { RpcError } from "../../adapters/wire/message.ts";
import { Peer, PeerClosed, unknownMethod } from "../../adapters/wire/peer.ts";
import { VERSION } from "../../adapters/wire/version.ts";
import { AgentctlError, errorOf, type Failure } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import { paramsAsJson } from "../api/json.ts";
import type { FollowingBackend } from "../api/start-and-follow.ts";
import {
  type DaemonRequest,
  type Hello,
  PING,
  proofOf,
  PROVE,
  REFUSED,
  START_AND_FOLLOW,
  type Welcome,
  WITHDRAWAL,
} from "./protocol.ts";
import { watchForSilence } from "./silence.ts";
import { CAUGHT_UP, PART, type StreamMessage, StreamReaders } from "./streams.ts";

const GREETING_TIME = 10_000;
/** How long a daemon may be silent once the caller's own time is up. */
const PATIENCE = 4000;

export const FORCE_HINT = "`agentctl daemon stop --force` stops it, and interrupts its jobs.";

export interface Connection extends FollowingBackend {
  readonly welcome: Welcome;
  /** Has the error if we hung up on a daemon that had fallen silent. */
  readonly closed: Promise<AgentctlError | undefined>;
  control(request: DaemonRequest, params?: object): Promise<unknown>;
}

export interface DialOptions extends Pick<Hello, "token" | "configFile" | "command" | "mcp"> {
  /**
   * The caller's own timeout, in milliseconds. From then on the daemon is asked whether it still answers. If it does
   * not, the connection ends and every request fails.
   */
  readonly timeout?: number;
  readonly patience?: number;
  /** Whoever listens must show that it knows this. */
  readonly secret?: string;
}

function validateSendable(params: object): void {
  // The daemon would drop the connection for a line this long, and the caller would never learn why.
  if (Buffer.byteLength(paramsAsJson(params)) <= MAX_BYTES.line - 1024) return;
  throw new AgentctlError(
    "limit.size",
    `The ${"prompt" in params ? "prompt" : "request"} is larger than 8 MiB, the limit.`,
  );
}

/** Rejects with the system's error if nobody listens there. */
export async function dial(
  path: string,
  { timeout, patience = PATIENCE, secret, ...identity }: DialOptions,
): Promise<Connection> {
  const socket = createConnection(path);
  await once(socket, "connect");
  const streams = new StreamReaders();
  const peer = new Peer({
    input: socket,
    output: socket,
    withdrawal: WITHDRAWAL,
    maxLineBytes: Infinity,
    onNotification: (method, params) => method === PART && streams.onPart(params as StreamMessage),
    onRequest: (method, params) =>
      method === CAUGHT_UP ? streams.onCaughtUp(params as StreamMessage) : Promise.reject(unknownMethod(method)),
  });

  let gaveUp: AgentctlError | undefined;
  function giveUp(error: AgentctlError): void {
    gaveUp = error;
    socket.destroy();
  }

  function explain(error: unknown): unknown {
    if (error instanceof PeerClosed)
      return gaveUp ?? new AgentctlError("daemon.lost", "The connection to the daemon has ended.");
    if (!(error instanceof RpcError)) return error;
    if (error.code === REFUSED) return errorOf(error.data as Failure);
    return new AgentctlError("internal.error", `The daemon could not answer: ${error.message}.`);
  }

  const request = (method: string, params: unknown, signal?: AbortSignal): Promise<unknown> =>
    peer.request(method, params, signal).catch((error: unknown) => Promise.reject(explain(error)));

  async function demandProof(known: string): Promise<void> {
    const challenge = crypto.randomUUID();
    if ((await request(PROVE, { challenge }).catch(() => null)) === proofOf(known, challenge)) return;
    // Our own daemon has gone, and a new one takes another name.
    throw (
      gaveUp ?? new AgentctlError("daemon.lost", `The program at ${path} is not your daemon. Nothing was sent to it.`)
    );
  }

  // No request goes out before the welcome. A frozen daemon would carry it out later, when its caller had given up.
  async function greet(): Promise<Welcome> {
    const silence = `The daemon at ${path} does not answer. Nothing was changed. ${FORCE_HINT}`;
    using _ = watchForSilence(socket, {
      after: 0,
      patience: Math.min(GREETING_TIME, (timeout ?? Infinity) + patience),
      onSilent: () => giveUp(new AgentctlError("daemon.unreachable", silence)),
    });
    const hello: Hello = {
      protocol: 1,
      version: VERSION,
      pid: process.pid,
      env: process.env,
      terminal: fstatSync(0).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(0),
      ...identity,
    };
    try {
      if (secret !== undefined) await demandProof(secret);
      return (await request("hello", hello)) as Welcome;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }
  const welcome = await greet();

  function whenSilent(after: number, onSilent: (error: AgentctlError) => void): Disposable {
    const silence = `The daemon (pid ${welcome.pid}) has stopped answering, and may still do what it was asked. ${FORCE_HINT}`;
    return watchForSilence(socket, {
      after,
      patience,
      ping: () => peer.request(PING, {}),
      onSilent: () => onSilent(new AgentctlError("daemon.silent", silence)),
    });
  }
  const watch = timeout === undefined ? undefined : whenSilent(timeout, giveUp);
  void peer.closed.then(() => watch?.[Symbol.dispose]());

  return {
    welcome,
    inside: welcome.inside,
    closed: peer.closed.then(() => gaveUp),
    whenSilent,
    async call(method, params, signal) {
      validateSendable(params);
      return (await request(method, params, signal)) as never;
    },
    startAndFollow(params, signal) {
      validateSendable(params.start);
      return streams.read((stream) => request(START_AND_FOLLOW, { ...params, stream }, signal));
    },
    control: (method, params = {}) => request(method, params),
    close: async () => void socket.destroy(),
  };
}
