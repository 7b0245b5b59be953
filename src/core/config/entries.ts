import { randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { ask } from "../../../adapters/agents/remote/client.ts";
import { PUBLIC_KEY } from "../../../adapters/receipts/signature.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { AgentConfig } from "../../api/orchestrator.ts";
import { masked } from "../../text/secrets.ts";
import {
  checkCredential,
  credentialFolder,
  readCertificate,
  readIfThere,
  storeCredential,
} from "../secrets/credentials.ts";
import { Secrets } from "../secrets/secrets.ts";
import { editAgent } from "./edit.ts";
import { checkConfig, readConfigFile } from "./file.ts";

export interface Places {
  readonly file: string;
  readonly state: string;
}

/** A number, a path or a short word is a setting, whatever its name: `MAX_TOKENS=4096`. */
function refusePlainSecrets({ env = {} }: AgentConfig): void {
  for (const [name, value] of Object.entries(env)) {
    if (value.length < 8 || /^(\d+$|~?\/)/.test(value) || masked(`${name}=${value}`) === `${name}=${value}`) continue;
    throw new AgentctlError(
      "usage.invalid",
      `${name} looks like a credential, and the config is no place for one. Use --credential-stdin --credential-as ${name}.`,
    );
  }
}

/** The host's key as it is today. */
async function pinned(entry: AgentConfig, token: string | undefined): Promise<AgentConfig> {
  if (entry.protocol !== "remote" || entry.publicKey !== undefined) return entry;
  const identity = await ask({ url: entry.url!, token, ca: readCertificate(entry.ca) }, "/identity").catch(
    () => undefined,
  );
  const publicKey = String((identity as { publicKey?: unknown } | undefined)?.publicKey);
  return PUBLIC_KEY.test(publicKey) ? { ...entry, publicKey } : entry;
}

export async function addAgent(
  { file, state }: Places,
  name: string,
  given: AgentConfig,
  secret?: string,
): Promise<AgentConfig> {
  const value = secret === undefined ? undefined : checkCredential(secret, "The input");
  // Another config may have an agent of the same name.
  const store = join(credentialFolder(state), `${name}-${randomBytes(4).toString("hex")}`);
  const draft = value === undefined ? given : { ...given, credential: { ...given.credential, file: store } };
  checkConfig({ agents: { [name]: draft } }, () => "Nothing was changed");
  refusePlainSecrets(draft);
  const entry = await pinned(
    draft,
    value ?? readIfThere({ name, credential: draft.credential }, process.env, new Secrets()),
  );
  try {
    if (value !== undefined) storeCredential(store, value);
    editAgent(file, name, entry);
    return entry;
  } catch (error) {
    rmSync(store, { force: true });
    throw error;
  }
}

/** A credential that we stored goes with it. */
export function removeAgent({ file, state }: Places, name: string): void {
  const store = existsSync(file) ? readConfigFile(file).agents?.[name]?.credential?.file : undefined;
  editAgent(file, name, undefined);
  if (store !== undefined && dirname(store) === credentialFolder(state)) rmSync(store, { force: true });
}
