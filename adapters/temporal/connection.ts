import type { Client, ConnectionOptions, WorkflowService } from "@temporalio/client";
import { messageOf } from "../../machines/domain/failure.ts";
import { Semaphore } from "../wire/semaphore.ts";
import type { Server } from "./address.ts";
import { load } from "./packages.ts";

const DEADLINE = 10_000;
/** A thousand jobs that all asked at once would run each other past their deadlines. */
const AT_ONCE = 32;

/** Those of gRPC's status codes that we tell apart. */
export const STATUS = { invalid: 3, late: 4, notFound: 5, denied: 7, unauthenticated: 16 } as const;

export interface Asking {
  readonly signal?: AbortSignal;
  /** For a request that waits for something to happen. */
  readonly waitsUpTo?: number;
}

type Request<Value> = (service: WorkflowService, client: Client) => Promise<Value>;
type Payloads = { readonly payloads?: readonly { readonly data?: Uint8Array | null }[] | null } | null | undefined;

export function connectionOptions({
  address,
  apiKey,
  tls,
}: Server): Pick<ConnectionOptions, "address" | "tls"> & { apiKey?: string } {
  if (!tls) return { address, apiKey, tls };
  const { ca, cert, key, serverName } = tls;
  return {
    address,
    apiKey,
    tls: {
      serverNameOverride: serverName,
      serverRootCACertificate: ca === undefined ? undefined : Buffer.from(ca),
      clientCertPair: cert && key ? { crt: Buffer.from(cert), key: Buffer.from(key) } : undefined,
    },
  };
}

function grpcErrorIn(error: unknown): { readonly code: number; readonly details: string } | undefined {
  if (!(error instanceof Error)) return undefined;
  return "details" in error && "code" in error ? (error as never) : grpcErrorIn(error.cause);
}

const lacksNamespace = (error: unknown): boolean =>
  error instanceof Error &&
  (error.name === "NamespaceNotFoundError" || /^namespace .* not found/i.test(grpcErrorIn(error)?.details ?? ""));

/** A namespace that is missing says nothing about a workflow, so it counts as a bad request. */
export const statusOf = (error: unknown): number | undefined =>
  lacksNamespace(error) ? STATUS.invalid : grpcErrorIn(error)?.code;

export function reasonOf(error: unknown): string {
  const reason = grpcErrorIn(error)?.details || messageOf(error);
  return reason
    .replace(/^No connection established\. Last error: (Error: )?|\.? ?Resolution note:[^]*|\.$/g, "")
    .trim();
}

export function decode(details: Payloads): unknown {
  const data = details?.payloads?.[0]?.data;
  return data?.length ? JSON.parse(Buffer.from(data).toString()) : undefined;
}

export function encode(value: unknown): { payloads: { metadata: Record<string, Uint8Array>; data: Uint8Array }[] } {
  return {
    payloads: [{ metadata: { encoding: Buffer.from("json/plain") }, data: Buffer.from(JSON.stringify(value)) }],
  };
}

/** One connection to a service, made when it is first used, and again after a break. */
export class Connection {
  readonly #client: Client;
  readonly #requests = new Semaphore(AT_ONCE);
  readonly namespace: string;

  constructor(server: Server, identity?: string) {
    const sdk = load("@temporalio/client");
    const connection = sdk.Connection.lazy({
      ...connectionOptions(server),
      // When to try again is for our charts to say.
      interceptors: [],
      channelArgs: {
        "grpc.initial_reconnect_backoff_ms": 250,
        "grpc.max_reconnect_backoff_ms": 1000,
        "grpc.enable_http_proxy": 0,
      },
    });
    this.namespace = server.namespace;
    this.#client = new sdk.Client({ connection, namespace: server.namespace, identity: identity ?? "agentctl" });
  }

  ask<Value>(request: Request<Value>, { signal, waitsUpTo }: Asking = {}): Promise<Value> {
    return waitsUpTo === undefined
      ? this.#requests.pass(() => this.#send(request, DEADLINE, signal), signal)
      : this.#send(request, waitsUpTo, signal);
  }

  #send<Value>(request: Request<Value>, within: number, signal: AbortSignal | undefined): Promise<Value> {
    const client = this.#client;
    const timed = (): Promise<Value> =>
      client.withDeadline(Date.now() + within, () => request(client.workflowService, client));
    if (!signal) return timed();
    signal.throwIfAborted();
    // The SDK never takes its listener off a signal, so each request gets one of its own.
    const own = new AbortController();
    const abort = (): void => own.abort();
    signal.addEventListener("abort", abort);
    return client.withAbortSignal(own.signal, timed).finally(() => signal.removeEventListener("abort", abort));
  }

  close(): Promise<void> {
    return this.#client.connection.close();
  }
}
