import { serverOf as read } from "../../../adapters/agents/temporal/protocol.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { AgentEntry } from "../config/load.ts";
import { credentialReader } from "./credential-reader.ts";
import type { Secrets } from "./secrets.ts";

export const serverOf = (name: string, entry: AgentEntry, env: Environment, secrets: Secrets) =>
  read(entry, credentialReader({ name, credential: entry.credential }, env, secrets));
