import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { isRecord } from "../wire/message.ts";

export const RECEIPT_FORMAT = "agentctl-receipt/1";
export const PUBLIC_KEY = /^ed25519:[\w-]{43}$/;

/** RFC 8785. Its numbers and strings are ECMAScript's own, and its keys sort by UTF-16 unit, as `sort` does. */
export function canonical(value: unknown): string {
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError("A number is out of range.");
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)
    .join()}}`;
}

export function signerOf(key: KeyObject): string {
  return `ed25519:${createPublicKey(key).export({ format: "jwk" }).x}`;
}

export function signed<Body extends object>(body: Body, key: KeyObject): Body & { signer: string; signature: string } {
  const named = { ...body, signer: signerOf(key) };
  return { ...named, signature: sign(null, Buffer.from(canonical(named)), key).toString("base64url") };
}

function holds({ signature, ...body }: Record<string, unknown>, signer: string): boolean {
  try {
    const bytes = Buffer.from(signature as string, "base64url");
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: signer.split(":")[1] } });
    // Base64 has several spellings of the same bytes, and another spelling is a change too.
    return bytes.toString("base64url") === signature && verify(null, Buffer.from(canonical(body)), key, bytes);
  } catch {
    return false;
  }
}

/** Why it is no sound receipt, or none from the `expected` signer. The receipts within it are checked too. */
export function flawIn(receipt: unknown, expected?: string): string | undefined {
  if (!isRecord(receipt) || receipt.format !== RECEIPT_FORMAT) return `it is not of the format ${RECEIPT_FORMAT}`;
  const { signer, children, host } = receipt;
  if (typeof signer !== "string" || !PUBLIC_KEY.test(signer)) return "it names no signer";
  if (!holds(receipt, signer)) return "it has been changed since it was signed";
  if (expected !== undefined && signer !== expected) return `it is signed by ${signer}, and not by ${expected}`;
  const inner =
    [children ?? []]
      .flat()
      .map((child) => flawIn(child, signer))
      .find(Boolean) ?? (host == null ? undefined : flawIn(host));
  return inner && `a receipt within it is unsound: ${inner}`;
}
