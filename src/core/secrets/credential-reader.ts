import type { CredentialReader } from "../../../adapters/agents/transport.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { AgentSpec } from "../config/agents.ts";
import { readCertificate, readCredential, readPrivateKey } from "./credentials.ts";
import type { Secrets } from "./secrets.ts";

export function credentialReader(
  agent: Pick<AgentSpec, "name" | "credential">,
  env: Environment,
  secrets: Secrets,
): CredentialReader {
  return {
    credential: () => readCredential(agent, env, secrets),
    certificate: readCertificate,
    privateKey: (file) => readPrivateKey(file, secrets),
  };
}
