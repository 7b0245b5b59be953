import { readJsonc } from "../../adapters/files/jsonc.ts";
import { flawIn, PUBLIC_KEY } from "../../adapters/receipts/signature.ts";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import type { Receipt, Verification } from "./records.ts";

/** Needs no supervisor. As text, a receipt is also refused for a repeated key, whose first value a reader might believe. */
export function verify(given: unknown, key?: string): Verification {
  if (key !== undefined && !PUBLIC_KEY.test(key))
    throw new AgentctlError(
      "usage.invalid",
      `"${key.slice(0, 12)}…" is no public key. One is "ed25519:" and 43 characters, like a receipt's signer.`,
    );
  try {
    const receipt: unknown = typeof given === "string" ? JSON.parse(given) : given;
    if (typeof given === "string") readJsonc("line", given);
    const problem = flawIn(receipt, key);
    if (problem) return { valid: false, job: null, signer: null, problem };
    const { job, signer } = receipt as Receipt;
    return { valid: true, job, signer, problem: null };
  } catch (error) {
    return { valid: false, job: null, signer: null, problem: `it cannot be read (${messageOf(error)})` };
  }
}
