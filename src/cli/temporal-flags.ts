import type { AgentConfig } from "../api/orchestrator.ts";
import { expandPath } from "../home.ts";
import type { Flag } from "./command.ts";
import type { Invocation } from "./invocation.ts";

export const TEMPORAL_FLAGS: Readonly<Record<string, Flag>> = {
  namespace: { value: "NAME", help: "Temporal's namespace (default: default)" },
  tls: { help: "Use TLS, as an API key or a certificate implies" },
  ca: { value: "FILE", help: "A certificate to trust for the server" },
  "tls-cert": { value: "FILE", help: "A client certificate for Temporal" },
  "tls-key": { value: "FILE", help: "Its private key" },
  "tls-server-name": { value: "NAME", help: "The name in the server's certificate" },
};

export function accessFrom(invocation: Invocation): Pick<AgentConfig, "namespace" | "tls" | "ca"> {
  const [ca, cert, key] = ["ca", "tls-cert", "tls-key"]
    .map((flag) => invocation.value(flag))
    .map((file) => file && expandPath(file));
  const serverName = invocation.value("tls-server-name");
  const tls =
    (cert ?? key ?? serverName) === undefined ? invocation.has("tls") || undefined : { cert, key, serverName };
  return { namespace: invocation.value("namespace"), tls, ca };
}
