import { acp } from "./acp/protocol.ts";
import { cli } from "./cli/protocol.ts";
import type { Protocol } from "./protocol.ts";
import { remote } from "./remote/protocol.ts";
import { scv } from "./scv/protocol.ts";
import { temporal } from "./temporal/protocol.ts";

/** By the name that an entry gives as its `protocol`. */
export const PROTOCOLS = { acp, scv, cli, remote, temporal } as const satisfies Record<string, Protocol>;

export type ProtocolName = keyof typeof PROTOCOLS;

export const DEFAULT_PROTOCOL = "acp" satisfies ProtocolName;
