import type { UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import { masked } from "../../text/secrets.ts";
import { MIN_CREDENTIAL_LENGTH } from "../secrets/credentials.ts";
import type { Secrets } from "../secrets/secrets.ts";

const NAMES_A_KEY = /auth|key|token|secret|cookie|passw|credential|signature|session|(^|_)pat$/i;

/** A value such as `application/json` or a project's name is no key, and hiding it would garble the agent's work. */
export function hideIfKey(secrets: Secrets, name: string, value: string): void {
  const key = value.trim().replace(/^(bearer|basic|token)\s+/i, "");
  if (key.length >= MIN_CREDENTIAL_LENGTH && (NAMES_A_KEY.test(name) || masked(value) !== value)) secrets.add(key);
}

/** An agent may repeat them, as in the error of a server that it cannot reach. */
export function hideKeysOf({ url, headers }: UrlMcpServer, secrets: Secrets): void {
  const { searchParams = [], password = "" } = URL.parse(url) ?? {};
  for (const [name, value] of [...Object.entries(headers), ...searchParams, ["password", password]])
    hideIfKey(secrets, name!, value!);
}
