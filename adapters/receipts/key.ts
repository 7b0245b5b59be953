import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { readBoundedFile } from "../files/read-file.ts";

function createKeyFile(file: string): void {
  const draft = `${file}.${process.pid}`;
  const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, pem, { mode: 0o600, flush: true });
    // Unlike a rename, a link cannot replace a key that another process has just made and used.
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The user's signing key, made at its first use. */
export function signingKey(state: string): KeyObject {
  const file = join(state, "signing.key");
  try {
    if (!existsSync(file)) createKeyFile(file);
    const key = createPrivateKey(readBoundedFile(file));
    if (key.asymmetricKeyType === "ed25519") return key;
    throw new Error(`its type is ${key.asymmetricKeyType}`);
  } catch (error) {
    const cause = messageOf(error instanceof AgentctlError ? (error.cause ?? error) : error);
    throw new AgentctlError(
      "config.invalid",
      `${file} cannot be made, or read as an Ed25519 key (${cause}). Restore it, or move it away for a new one.`,
    );
  }
}
