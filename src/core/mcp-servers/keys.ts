import { type AnyMcpServer, hasUrl, type McpServer, type UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import { masked } from "../../text/secrets.ts";
import { MIN_CREDENTIAL_LENGTH } from "../secrets/credentials.ts";
import type { Secrets } from "../secrets/secrets.ts";

type Named = readonly [name: string, value: string];

const NAMES_A_KEY = /auth|key|token|secret|cookie|passw|credential|signature|session|(^|_)pat$/i;
const PATH_OR_URL = /^([~.]*\/|\w+:[\\/])/;

/** A value such as `application/json` or a project's name is no key, and hiding it would garble the agent's work. */
export function hideIfKey(secrets: Secrets, name: string, value: string): void {
  const key = value.trim().replace(/^(bearer|basic|token)\s+/i, "");
  const isNamedSo = NAMES_A_KEY.test(name) && !PATH_OR_URL.test(key);
  if (key.length >= MIN_CREDENTIAL_LENGTH && (isNamedSo || masked(value) !== value)) secrets.add(key);
}

function valuesOfUrlServer({ url, headers }: UrlMcpServer): Named[] {
  const { searchParams = [], password = "" } = URL.parse(url) ?? {};
  return [...Object.entries(headers), ...searchParams, ["password", password]];
}

/** Only single words with a digit: a password such as `postgres` is also an everyday word, and an agent can edit an env file. */
function valuesOfProgram({ args, env }: McpServer): Named[] {
  const flags = args.map((arg, index): Named => {
    const [, name = args[index - 1] ?? "", value = arg] = /^(--?[\w-]+)=(.*)$/s.exec(arg) ?? [];
    return [name.startsWith("-") ? name : "", value];
  });
  return [...Object.entries(env), ...flags].filter(
    ([, value]) => /^((bearer|basic|token) )?\S+$/i.test(value) && /\d/.test(value),
  );
}

/** An agent may repeat them, as in the error of a server that it cannot reach. */
export function hideKeysOf(server: AnyMcpServer, secrets: Secrets): void {
  for (const [name, value] of hasUrl(server) ? valuesOfUrlServer(server) : valuesOfProgram(server))
    hideIfKey(secrets, name, value);
}
