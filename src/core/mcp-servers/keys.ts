import { type AnyMcpServer, hasUrl, type McpServer, type UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import type { Secrets } from "../secrets/secrets.ts";

type Named = readonly [name: string, value: string];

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
    secrets.addKeysIn(name, value);
}
