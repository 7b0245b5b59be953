import { matchesDomainPatternWithPort } from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { splitHost } from "../../machines/domain/sandbox.ts";

/** `wanted` is `name:port`. */
export function isListed(hosts: readonly string[], wanted: string): boolean {
  const { host, port = 0 } = splitHost(wanted);
  return hosts.some((pattern) => matchesDomainPatternWithPort(host.replace(/^\[|\]$/g, ""), port, pattern));
}
