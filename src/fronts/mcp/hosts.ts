import { isRecord } from "../../../adapters/wire/message.ts";

/** What a host lets a tool do. */
export interface HostLimits {
  /** In seconds: for how long a call waits unless told otherwise, and for how long at most. */
  readonly usualWait: number;
  readonly longestWait: number;
  /** Of a result's JSON, beyond which the host would cut it. */
  readonly resultBytes: number;
  /** Where it is set never to ask, it declines a form without showing that to anyone. */
  readonly declinesUnasked?: boolean;
}

/** Many hosts give up on a call after 60 seconds, and some hand the turn back to their model after 30. */
export const ANY_HOST: HostLimits = { usualWait: 24, longestWait: 55, resultBytes: 80 * 1024 };

/** By the name that a host gives for itself, with its default settings. */
const KNOWN_HOSTS: ReadonlyMap<unknown, Partial<HostLimits>> = new Map([
  // It ends a call after 30 minutes without a word.
  ["claude-code", { usualWait: 1500, longestWait: 1500 }],
  // It gives up after 300 seconds, yields to its model after 30 in code mode, and cuts the middle out at 10,000 tokens.
  ["codex-mcp-client", { longestWait: 290, resultBytes: 36_000, declinesUnasked: true }],
  ["gemini-cli-mcp-client", { usualWait: 570, longestWait: 570 }],
]);

export function limitsOf(clientInfo: unknown): HostLimits {
  return { ...ANY_HOST, ...KNOWN_HOSTS.get(isRecord(clientInfo) && clientInfo.name) };
}
