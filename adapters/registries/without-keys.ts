import { isRecord } from "../wire/message.ts";

/** Also the settings that would lead past the sandbox's own proxy, or to a folder or a program that it does not have. */
const NOT_FOR_A_SANDBOX =
  /^(\/\/|_)|token|passw|secret|auth(?!or(?!iz))|credential|keyring|^(user(name)?|otp|(client-?)?(key|cert)(file)?|env)$|^(no|https?)?-?proxy$|^(prefix|cache(-?(dir|folder))?|(store|target)-?dir|rustc-wrapper|GO(MOD)?CACHE|GOPATH)$/i;

export const withoutUserInUrls = (text: string): string => text.replace(/(?<=:\/\/)[^\s/]*@/g, "");

/** A package manager's settings, as a sandbox may have them. */
export function withoutKeys<Value>(value: Value): Value {
  if (typeof value === "string") return withoutUserInUrls(value) as Value;
  if (Array.isArray(value)) return value.map(withoutKeys) as Value;
  if (!isRecord(value)) return value;
  // A table's name may be a registry's or a scope's, and say nothing of what is in it.
  const kept = Object.entries(value).filter(
    ([name, inner]) => !NOT_FOR_A_SANDBOX.test(name) || (isRecord(inner) && name !== "env") || name.startsWith("@"),
  );
  return Object.fromEntries(kept.map(([name, inner]) => [name, withoutKeys(inner)])) as Value;
}
