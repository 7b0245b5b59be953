import type { Environment } from "../../adapters/process/which.ts";
import type { ApproveMode } from "../../machines/domain/approval.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";

// A daemon serves only callers of its own version. `prove`, `hello`, `ping` and the `daemon.*` requests are open to all
// and never change, so that any version can stop any daemon.

export const WITHDRAWAL = { method: "withdraw", answered: false } as const;

/** Any answer shows that the daemon is alive. */
export const PING = "ping";

/** A streamed request. See api/start-and-follow.ts. */
export const START_AND_FOLLOW = "startAndFollow";

/** The JSON-RPC code of an error whose data is a Failure. */
export const REFUSED = 1;

export interface Hello {
  /** The first daemons greet nobody without it. */
  readonly protocol: 1;
  readonly version: string;
  readonly pid: number;
  readonly env: Environment;
  readonly token?: string;
  readonly configFile?: string;
  readonly command?: boolean;
  readonly terminal?: boolean;
  readonly mcp?: { readonly approve?: ApproveMode };
}

export interface Welcome {
  readonly version: string;
  readonly pid: number;
  /** agentctl started the daemon, and so may stop it. One in the foreground belongs to its service manager. */
  readonly managed: boolean;
  readonly inside: boolean;
}

export const DAEMON_REQUESTS = [
  "daemon.makeWay",
  "daemon.stay",
  "daemon.stop",
  "daemon.stopWhenIdle",
  "web.start",
  "web.status",
  "web.stop",
] as const;
export type DaemonRequest = (typeof DAEMON_REQUESTS)[number];

/** The answer to `daemon.makeWay`: why the daemon stays, or null if it is stopping. */
export interface WayMade {
  readonly busy: string | null;
}

export interface WebRequest {
  readonly host?: string;
  readonly port?: number;
  readonly apiOnly: boolean;
  /** Files in PEM. */
  readonly tls?: { readonly cert: string; readonly key: string };
  /** Where a conversation works unless its request says otherwise. */
  readonly cwd: string;
}

export interface WebStatus {
  readonly running: boolean;
  readonly url: string | null;
  readonly apiOnly: boolean;
}

export function otherVersion(
  client: string,
  daemon: string,
  way = "Start this program again with the daemon's version, or give each version its own AGENTCTL_HOME.",
): AgentctlError {
  return new AgentctlError("daemon.version", `This is agentctl ${client}, and the daemon is ${daemon}. ${way}`);
}

/** Comes before the hello, which has the caller's environment, where the socket's place does not show whose it is. */
export const PROVE = "prove";

export const proofOf = (secret: string, challenge: string): string =>
  process.getBuiltinModule("node:crypto").createHmac("sha256", secret).update(challenge).digest("hex");
