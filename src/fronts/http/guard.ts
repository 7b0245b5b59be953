import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import type { ErrorCode } from "../../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../../machines/domain/limits.ts";
import { sendableFailure } from "../../api/json.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";

/** The largest prompt, with room for JSON's escapes. */
const MAX_BODY = 2 * MAX_BYTES.prompt;

export class HttpError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: ErrorCode | `http.${string}`, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

const STATUSES: readonly (readonly [RegExp, number])[] = [
  [/\.unknown$/, 404],
  [/^(usage|config|approval|agent|worktree)\.|^plan\.invalid/, 400],
  [/^cost\./, 402],
  [/^(access|sandbox)\./, 403],
  [/^(changes|check|conversation|plan|publish|repo|review|rule|job|task)\./, 409],
  [/^limit\.size/, 413],
  [/^limit\./, 429],
  [/^(daemon|journal|remote)\./, 503],
];

export function httpError(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  const { code, message } = sendableFailure(error);
  return new HttpError(STATUSES.find(([pattern]) => pattern.test(code))?.[1] ?? 500, code, message);
}

/** A page elsewhere can make its own name resolve to this machine, but it cannot make that name an address or ours. */
export function validateOrigin({ headers: { host = "", origin }, socket }: IncomingMessage, bound: string): void {
  const name = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/i.exec(host)?.slice(1).find(Boolean)?.toLowerCase() ?? "";
  const everywhere = bound === "0.0.0.0" || bound === "::";
  // Under TLS, the certificate has already told a browser whether the name is ours.
  const known = "encrypted" in socket || ["localhost", "127.0.0.1", "::1", bound.toLowerCase()].includes(name);
  if (!known && !(everywhere && (isIP(name) !== 0 || name === hostname().toLowerCase())))
    throw new HttpError(
      403,
      "access.denied",
      "That Host is not this server's. Use the link that `agentctl web` prints.",
    );
  if (origin !== undefined && origin.replace(/^https?:\/\//, "") !== host)
    throw new HttpError(403, "access.denied", "Requests from another origin are not served.");
}

export interface Keys {
  /** The user's own, for `agents`. */
  readonly token: string;
  readonly agents: Orchestrator;
  /** What a named token may do, if this is one. */
  guest(bearer: string): Orchestrator | undefined;
}

export function authorize({ headers: { authorization = "" } }: IncomingMessage, keys: Keys): Orchestrator {
  const bearer = /^Bearer (.*)$/i.exec(authorization)?.[1] ?? "";
  // Digests are of one length, so the comparison tells nothing of the token's.
  const digest = (text: string): Buffer => hash("sha256", text, "buffer");
  const agents = timingSafeEqual(digest(bearer), digest(keys.token)) ? keys.agents : keys.guest(bearer);
  if (agents) return agents;
  throw new HttpError(401, "access.denied", "Send `Authorization: Bearer TOKEN`. `agentctl web` prints the token.");
}

export async function readBody(request: IncomingMessage): Promise<unknown> {
  const tooLarge = new HttpError(413, "limit.size", "The body is larger than 16 MiB, the limit.");
  if (Number(request.headers["content-length"]) > MAX_BODY) throw tooLarge;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_BODY) throw tooLarge;
    chunks.push(chunk);
  }
  try {
    return bytes === 0 ? {} : JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new HttpError(400, "usage.invalid", "The body is not JSON.");
  }
}
