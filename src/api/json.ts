// Whatever cannot travel as JSON fails its own request, and no other.
import { AgentctlError, type Failure, failureOf, messageOf } from "../../machines/domain/failure.ts";

/** Far above any real schema or content block, and far below what overflows the stack of code that walks a value. */
const MAX_NESTING = 500;

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => isDeeperThan(levels - 1, member));
}

export function refuseIfTooDeep(params: unknown): void {
  if (isDeeperThan(MAX_NESTING, params))
    throw new AgentctlError(
      "usage.invalid",
      `The request is nested more than ${MAX_NESTING} levels deep, the limit, or it contains itself.`,
    );
}

export function paramsAsJson(params: unknown): string {
  refuseIfTooDeep(params);
  try {
    return JSON.stringify(params) ?? "";
  } catch (error) {
    throw new AgentctlError("usage.invalid", `The request cannot be sent as JSON: ${messageOf(error)}.`);
  }
}

/** Takes anything that was thrown, even what has no text, and never throws. */
export function sendableFailure(error: unknown): Failure {
  try {
    const { code, message }: { code: Failure["code"]; message: unknown } = failureOf(error);
    return { code, message: String(message) };
  } catch {
    return { code: "internal.error", message: "The request failed with an error that has no text." };
  }
}
