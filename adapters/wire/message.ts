export const RPC = {
  parseError: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
  authRequired: -32000,
  notFound: -32002,
  usageLimit: -32003,
  overloaded: -32004,
} as const;

export class RpcError extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/** An id is opaque: a string, a number, or the raw digits of a number too large for JavaScript. */
export type Message =
  | { readonly kind: "request"; readonly id: unknown; readonly method: string; readonly params: unknown }
  | { readonly kind: "notification"; readonly method: string; readonly params: unknown }
  | { readonly kind: "response"; readonly id: unknown; readonly result: unknown; readonly error: RpcError | undefined }
  | { readonly kind: "junk"; readonly error: RpcError };

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function parseMessage(line: string): Message {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    return { kind: "junk", error: new RpcError(RPC.parseError, "Parse error") };
  }
  if (isRecord(value) && value.jsonrpc === "2.0") {
    const { id, method, params, result, error } = value;
    if (typeof method === "string") {
      if (id === undefined) return { kind: "notification", method, params };
      if (id === null || typeof id === "string" || Number.isSafeInteger(id))
        return { kind: "request", id, method, params };
      if (typeof id === "number") return { kind: "request", id: exactId(line), method, params };
    } else if (isRecord(error)) {
      const code = typeof error.code === "number" ? error.code : RPC.internal;
      const message = typeof error.message === "string" ? error.message : "Unknown error";
      return { kind: "response", id, result, error: new RpcError(code, message, error.data) };
    } else if ("result" in value) {
      return { kind: "response", id, result, error: undefined };
    }
  }
  return { kind: "junk", error: new RpcError(RPC.invalidRequest, "Invalid request") };
}

function exactId(line: string): unknown {
  const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };
  const keepDigits = (key: string, value: unknown, context?: { source?: string }): unknown =>
    key === "id" && typeof value === "number" ? rawJSON(context!.source!) : value;
  return (JSON.parse(line, keepDigits) as { id: unknown }).id;
}
