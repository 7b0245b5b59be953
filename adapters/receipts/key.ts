import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentctlError } from "../../machines/domain/failure.ts";

/** The user's signing key, made at its first use. */
export function signingKey(state: string): KeyObject {
  const file = join(state, "signing.key");
  const draft = `${file}.${process.pid}`;
  try {
    if (!existsSync(file)) {
      mkdirSync(state, { recursive: true, mode: 0o700 });
      writeFileSync(draft, generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }), {
        mode: 0o600,
        flush: true,
      });
      // Unlike a rename, this cannot replace a key that another process has just made and used.
      linkSync(draft, file);
    }
  } catch {
    // Reading it tells whether that mattered.
  } finally {
    rmSync(draft, { force: true });
  }
  try {
    const key = createPrivateKey(readFileSync(file));
    if (key.asymmetricKeyType === "ed25519") return key;
  } catch {
    // The same advice serves.
  }
  throw new AgentctlError(
    "config.invalid",
    `${file} cannot be made, or read as an Ed25519 key. Restore it, or move it away for a new one.`,
  );
}
