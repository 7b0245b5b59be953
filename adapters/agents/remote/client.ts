import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import type { ErrorCode } from "../../../machines/domain/failure.ts";
import { isRecord } from "../../wire/message.ts";
import { flawInUrl } from "./url.ts";

/** A stream has a heartbeat every 15 s. A cancel is answered only once the host's stop ladder has run. */
const SILENCE = { connecting: 5000, answering: 15_000, streaming: 45_000 };

export interface Address {
  readonly url: string;
  /** A certificate to trust in place of the system's, as PEM. */
  readonly ca?: string;
  readonly token?: string;
}

/** The host has answered, and its answer is no. Any other error leaves open what it did. */
export class Refused extends Error {
  readonly status: number;
  readonly code: ErrorCode;

  constructor(status: number, code: ErrorCode, message: string) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

export interface Asking {
  /** Makes it a POST. */
  readonly body?: object;
  readonly signal?: AbortSignal;
  /** Awaited once there is a connection, before the request is written to it. */
  readonly beforeSending?: () => Promise<void>;
}

async function refusalIn(response: IncomingMessage): Promise<Error> {
  const status = response.statusCode!;
  if (status >= 300 && status < 400) {
    response.destroy();
    return new Refused(
      status,
      "access.denied",
      "It answers with a redirect, which no credential follows. Correct the agent's url.",
    );
  }
  const body = await json(response).catch(() => undefined);
  const { code, message } = isRecord(body) && isRecord(body.error) ? body.error : {};
  if (status === 401)
    return new Refused(status, "agent.auth_required", "It does not take the token, which may have been revoked.");
  // What a proxy says in the host's place tells nothing about the host.
  const own = status < 500 && typeof code === "string" && typeof message === "string" && !code.startsWith("http.");
  return own ? new Refused(status, code as ErrorCode, message) : new Error(`HTTP ${status}`);
}

export async function open(
  { url, ca, token }: Address,
  path: string,
  { body, signal, beforeSending }: Asking = {},
): Promise<IncomingMessage> {
  const flaw = flawInUrl(url);
  if (flaw) throw new Refused(0, "access.denied", `The URL ${flaw}.`);
  const target = new URL(`${url.replace(/\/+$/, "")}/api/v1${path}`);
  const secure = target.protocol === "https:";
  const { request } = process.getBuiltinModule(secure ? "node:https" : "node:http");
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    // With an agent of its own, it takes no proxy from the environment.
    const asking = request(
      target,
      { method: body ? "POST" : "GET", headers, ca, signal, agent: false, timeout: SILENCE.connecting },
      resolve,
    );
    asking.on("socket", (socket) =>
      socket.once(secure ? "secureConnect" : "connect", () => {
        socket.setTimeout(path.startsWith("/events") ? SILENCE.streaming : SILENCE.answering);
        Promise.resolve(beforeSending?.()).then(() => asking.end(body && JSON.stringify(body)), reject);
      }),
    );
    asking.on("timeout", () => asking.destroy(new Error("no answer")));
    asking.on("error", reject);
  });
  if (response.statusCode! >= 300) throw await refusalIn(response);
  return response;
}

export async function ask(address: Address, path: string, asking?: Asking): Promise<unknown> {
  return json(await open(address, path, asking));
}

/** The data of server-sent events, as many as each read has brought. */
export async function* serverSent(response: IncomingMessage): AsyncGenerator<unknown[]> {
  const batch: unknown[] = [];
  const parser = createParser({ onEvent: ({ data }) => batch.push(JSON.parse(data)) });
  for await (const text of response.setEncoding("utf8") as AsyncIterable<string>) {
    parser.feed(text);
    yield batch.splice(0);
  }
}
