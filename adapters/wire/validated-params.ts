import type { z } from "zod";
import { RPC, RpcError } from "./message.ts";

/** Throws the error that a JSON-RPC peer gets for the first thing wrong with its params. `data` goes into that error. */
export function validatedParams<Type>(schema: z.ZodType<Type>, params: unknown, data?: object): Type {
  const parsed = schema.safeParse(params);
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw new RpcError(RPC.invalidParams, `${path.join(".") || "params"}: ${message}`, data);
}
