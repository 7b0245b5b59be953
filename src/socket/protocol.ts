import type { Environment } from "../../adapters/process/which.ts";
import type { ApproveMode } from "../../machines/domain/approval.ts";
import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/**
 * Raise this with each field that a client may come to rely on. A new request needs no raise, since an older daemon
 * says that it does not know the request. A daemon serves every earlier protocol, because programs outlive upgrades.
 * `hello` and the `daemon.*` requests never change, so any client can stop any daemon.
 */
export const PROTOCOL = 5;

export const WITHDRAWAL = { method: "withdraw", answered: false } as const;

/** Any answer shows that the daemon is alive, even an older daemon's refusal. */
export const PING = "ping";

/** A streamed request. See api/start-and-follow.ts. */
export const START_AND_FOLLOW = "startAndFollow";

/** The JSON-RPC code of an error whose data is a Failure. */
export const REFUSED = 1;

export interface Hello {
  readonly protocol: number;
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
  readonly protocol: number;
  readonly version: string;
  readonly pid: number;
  /** agentctl started the daemon, and so may stop it. One in the foreground belongs to its service manager. */
  readonly managed: boolean;
  readonly inside: boolean;
}

export const DAEMON_REQUESTS = [
  "daemon.stay",
  "daemon.stop",
  "daemon.stopWhenIdle",
  "web.start",
  "web.status",
  "web.stop",
] as const;
export type DaemonRequest = (typeof DAEMON_REQUESTS)[number];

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

export function versionMismatch(client: string, daemon: string): string {
  return `This is agentctl ${client}, and the daemon is the older ${daemon}. Run \`agentctl daemon restart --when-idle\`.`;
}

/** Comes before the hello, which has the caller's environment, where the socket's place does not show whose it is. */
export const PROVE = "prove";

export const proofOf = (secret: string, challenge: string): string =>
  process.getBuiltinModule("node:crypto").createHmac("sha256", secret).update(challenge).digest("hex");
