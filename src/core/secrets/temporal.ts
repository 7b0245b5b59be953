import type { Environment } from "../../../adapters/process/which.ts";
import type { Server } from "../../../adapters/temporal/address.ts";
import type { AgentEntry } from "../config/load.ts";
import { readCertificate, readCredential, readPrivateKey } from "./credentials.ts";
import type { Secrets } from "./secrets.ts";

/** TLS is on as soon as there is a key to protect or a certificate to check. */
export function serverOf(name: string, entry: AgentEntry, env: Environment, secrets: Secrets): Server {
  const { address, namespace = "default", credential, ca, tls = credential !== undefined || ca !== undefined } = entry;
  const { cert, key, serverName } = typeof tls === "object" ? tls : {};
  return {
    address: address!,
    namespace,
    apiKey: readCredential({ name, credential }, env, secrets),
    tls: tls && {
      ca: readCertificate(ca),
      cert: readCertificate(cert),
      key: key && readPrivateKey(key, secrets),
      serverName,
    },
  };
}
