import { randomBytes } from "node:crypto";
import type { TokenRow } from "../../../adapters/journal/tokens.ts";
import { backendFor } from "../../../adapters/sandbox/backends.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { TokenInfo } from "../../api/records.ts";
import type { Validated } from "../../api/requests.ts";
import { agentNamed } from "../../api/suggest.ts";
import { type Caller, digestOf } from "../jobs/caller.ts";
import { realDirectory } from "../policy/directory.ts";
import { agents } from "./observe.ts";

const view = ({ id, scope, createdAt }: TokenRow): TokenInfo => ({
  name: id,
  ...scope,
  createdAt: new Date(createdAt).toISOString(),
});

export function tokens({ services }: Caller): Results["tokens"] {
  return services.journal.tokens.all().map(view);
}

export async function createToken(caller: Caller, request: Validated<"createToken">): Promise<Results["createToken"]> {
  const { interpreter } = caller.services;
  if (tokens(caller).some(({ name }) => name === request.name))
    throw new AgentctlError(
      "usage.invalid",
      `There is already a token "${request.name}". Revoke it first, or choose another name.`,
    );
  const directories = request.directories.map(realDirectory);
  const known = agents(caller, { cwd: directories[0]! });
  const chosen = request.agents?.map((name) => agentNamed(name, known)) ?? known.filter(({ installed }) => installed);
  const { sandbox } = request;
  if (sandbox) await (await backendFor(process.platform)).probe(caller.env.PATH ?? "");
  const token = `actl_${randomBytes(32).toString("base64url")}`;
  const scope = { agents: chosen.map(({ name }) => name), directories, ...(sandbox && { sandbox }) };
  const row = { id: request.name, digest: digestOf(token), scope, createdAt: interpreter.now() };
  await interpreter.request(({ journal }) => journal.tokens.insert(row), true);
  return { ...view(row), token };
}

export async function revokeToken(caller: Caller, { name }: Validated<"revokeToken">): Promise<Results["revokeToken"]> {
  const { interpreter } = caller.services;
  const token = tokens(caller).find((candidate) => candidate.name === name);
  if (!token)
    throw new AgentctlError("token.unknown", `There is no token "${name}". \`agentctl tokens list\` shows them.`);
  await interpreter.request(({ journal }) => journal.tokens.delete(name), true);
  return token;
}
