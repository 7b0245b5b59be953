import { isRecord, RPC, RpcError } from "../../../adapters/wire/message.ts";
import { ANY_HOST, type HostLimits, limitsOf } from "./hosts.ts";

export const META = "io.modelcontextprotocol/";
export const TASKS_EXTENSION = `${META}tasks`;

/** This revision has no handshake: each request names its sender. */
export const STATELESS = "2026-07-28";
const WITH_TASKS = "2025-11-25";
const OLDEST = "2025-06-18";
const UNSUPPORTED_VERSION = -32022;

export interface Client {
  readonly revision: typeof STATELESS | typeof WITH_TASKS | typeof OLDEST;
  /** In the core, the client asks for a task. With the extension, the server decides. */
  readonly tasks: "core" | "extension" | false;
  /** The host can show a person a form. */
  readonly elicits: boolean;
  readonly limits: HostLimits;
}

export const UNINTRODUCED: Client = { revision: OLDEST, tasks: false, elicits: false, limits: ANY_HOST };

function elicits(capabilities: unknown): boolean {
  const modes = isRecord(capabilities) ? capabilities.elicitation : undefined;
  return isRecord(modes) && ("form" in modes || !("url" in modes));
}

export function introduced({ protocolVersion, capabilities, clientInfo }: Record<string, unknown>): Client {
  const revision = protocolVersion === OLDEST ? OLDEST : WITH_TASKS;
  return {
    revision,
    tasks: revision === WITH_TASKS && "core",
    elicits: elicits(capabilities),
    limits: limitsOf(clientInfo),
  };
}

/** Undefined for a request that relies on the handshake. */
export function selfDescribed(method: string, { _meta: given }: Record<string, unknown>): Client | undefined {
  const {
    [`${META}protocolVersion`]: requested,
    [`${META}clientCapabilities`]: capabilities,
    [`${META}clientInfo`]: clientInfo,
  } = isRecord(given) ? given : {};
  if (method === "initialize" || (requested === undefined && method !== "server/discover")) return undefined;
  if (typeof requested === "string" && requested !== STATELESS)
    throw new RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", { requested, supported: [STATELESS] });
  if (requested !== STATELESS || !isRecord(capabilities))
    throw new RpcError(RPC.invalidParams, `_meta needs ${META}protocolVersion and ${META}clientCapabilities.`);
  const tasks = isRecord(capabilities.extensions) && isRecord(capabilities.extensions[TASKS_EXTENSION]);
  return {
    revision: STATELESS,
    tasks: tasks && "extension",
    elicits: elicits(capabilities),
    limits: limitsOf(clientInfo),
  };
}
