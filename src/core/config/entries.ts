import { randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { isRemote, type Protocol } from "../../../adapters/agents/protocol.ts";
import { DEFAULT_PROTOCOL, PROTOCOLS } from "../../../adapters/agents/protocols.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { AgentConfig, McpServerConfig } from "../../api/orchestrator.ts";
import { masked } from "../../text/secrets.ts";
import { credentialReader } from "../secrets/credential-reader.ts";
import { validateCredential, credentialFolder, readIfThere, storeCredential } from "../secrets/credentials.ts";
import { Secrets } from "../secrets/secrets.ts";
import { editAgent } from "./edit.ts";
import { validateConfig, readConfigFile } from "./file.ts";
import { loadConfig } from "./load.ts";

export interface Places {
  readonly file: string;
  readonly state: string;
}

/** A number, a path or a short word is a setting, whatever its name: `MAX_TOKENS=4096`. */
function refusePlainSecrets({ env = {} }: Pick<AgentConfig, "env">): void {
  for (const [name, value] of Object.entries(env)) {
    if (value.length < 8 || /^(\d+$|~?\/)/.test(value) || masked(`${name}=${value}`) === `${name}=${value}`) continue;
    throw new AgentctlError(
      "usage.invalid",
      `${name} looks like a credential, and the config is no place for one. Use --credential-stdin --credential-as ${name}.`,
    );
  }
}

const entriesIn = (file: string) => (existsSync(file) ? readConfigFile(file).agents : undefined) ?? {};

/** With what the other side has to say of itself, such as its key. `secret` is not stored yet. */
async function pinned<Server extends McpServerConfig>(
  name: string,
  entry: AgentConfig<Server>,
  secret: string | undefined,
): Promise<AgentConfig<Server>> {
  const protocol: Protocol = PROTOCOLS[entry.protocol ?? DEFAULT_PROTOCOL];
  if (!isRemote(protocol)) return entry;
  const [holder, secrets] = [{ name, credential: entry.credential }, new Secrets()];
  const credential = (): string | undefined => secret ?? readIfThere(holder, process.env, secrets);
  const read = { ...credentialReader(holder, process.env, secrets), credential };
  return { ...entry, ...(await protocol.pin?.(name, { ...entry }, read)) };
}

export async function addAgent<Server extends McpServerConfig>(
  { file, state }: Places,
  name: string,
  given: AgentConfig<Server>,
  secret?: string,
): Promise<AgentConfig<Server>> {
  const value = secret === undefined ? undefined : validateCredential(secret, "The input");
  // Another config may have an agent of the same name.
  const store = join(credentialFolder(state), `${name}-${randomBytes(4).toString("hex")}`);
  const draft = value === undefined ? given : { ...given, credential: { ...given.credential, file: store } };
  const added = validateConfig({ agents: { [name]: draft } }, () => "Nothing was changed");
  refusePlainSecrets(draft);
  // Throws unless what a role extends is there.
  if (draft.extends !== undefined) loadConfig({ file, inline: added }, null, state);
  const entry = await pinned(name, draft, value);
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
  const store = entriesIn(file)[name]?.credential?.file;
  const roles = Object.entries(entriesIn(file)).filter(([other, entry]) => other !== name && entry.extends === name);
  if (roles.length > 0 && !Object.hasOwn(PRESETS, name))
    throw new AgentctlError(
      "usage.invalid",
      `${roles.map(([role]) => role).join(", ")} would be left extending ${name}, so nothing was changed. Remove that first.`,
    );
  editAgent(file, name, undefined);
  if (store !== undefined && dirname(store) === credentialFolder(state)) rmSync(store, { force: true });
}
