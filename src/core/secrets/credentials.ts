import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { MIB, readBoundedFile } from "../../../adapters/files/read-file.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { expandPath } from "../../home.ts";
import { MIN_KEY_LENGTH } from "../../text/secrets.ts";
import type { AgentSpec } from "../config/agents.ts";
import type { Secrets } from "./secrets.ts";

type Holder = Pick<AgentSpec, "name" | "credential">;

/** A system's whole bundle of authorities can pass 1 MiB. */
const MAX_CERTIFICATE_BYTES = 8 * MIB;

export function validateCredential(text: string, source: string): string {
  const value = text.trim();
  if (value.length >= MIN_KEY_LENGTH && !/\p{Cc}/u.test(value)) return value;
  throw new AgentctlError(
    "config.invalid",
    `${source} holds no credential, which is one line of at least ${MIN_KEY_LENGTH} characters.`,
  );
}

function readPrivate(file: string): string {
  let text: string;
  try {
    text = readBoundedFile(file).toString();
  } catch (error) {
    throw new AgentctlError("config.invalid", `A credential cannot be read. ${messageOf(error)} Add the agent again.`);
  }
  if (process.platform === "win32" || (statSync(file).mode & 0o077) === 0) return text;
  throw new AgentctlError(
    "config.invalid",
    `Other users can read the credential in ${file}. Replace it, and chmod it to 600.`,
  );
}

/** Whatever is read here is hidden from then on. */
export function readCredential({ name, credential }: Holder, env: Environment, secrets: Secrets): string | undefined {
  if (!credential) return undefined;
  const text = credential.env === undefined ? readPrivate(expandPath(credential.file!)) : env[credential.env];
  if (!text)
    throw new AgentctlError(
      "config.invalid",
      `${name} takes its credential from ${credential.env}, which is not set. Set it, and run the command again.`,
    );
  const value = validateCredential(text, credential.env ?? credential.file!);
  secrets.add(value);
  return value;
}

export function readPrivateKey(file: string, secrets: Secrets): string {
  const key = readPrivate(expandPath(file));
  if (!key.includes("PRIVATE KEY-----"))
    throw new AgentctlError("config.invalid", `${file} holds no private key in PEM.`);
  secrets.add(key.trim());
  return key;
}

/** Never throws: a bad credential is reported to whoever starts its agent. */
export function readIfThere(holder: Holder, env: Environment, secrets: Secrets): string | undefined {
  try {
    return readCredential(holder, env, secrets);
  } catch {
    return undefined;
  }
}

/** Not beside the config, which many keep in a repository. */
export const credentialFolder = (state: string): string => join(state, "credentials");

export function storeCredential(file: string, value: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, `${value}\n`, { mode: 0o600, flag: "wx" });
  } catch (error) {
    rmSync(file, { force: true });
    throw new AgentctlError(
      "config.invalid",
      `The credential cannot be stored (${messageOf(error)}). Nothing was changed.`,
    );
  }
}

export function readCertificate(ca: string | undefined): string | undefined {
  try {
    return ca && readBoundedFile(expandPath(ca), { maxBytes: MAX_CERTIFICATE_BYTES }).toString();
  } catch (error) {
    throw new AgentctlError("config.invalid", `The certificate cannot be read. ${messageOf(error)}`);
  }
}
