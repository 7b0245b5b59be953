import { describePrice } from "../../../machines/domain/money.ts";
import type { AgentInfo } from "../../api/records.ts";

/** One line, by which a model chooses among agents and roles. */
export function describeAgent({ name, useFor, price, approve }: AgentInfo): string {
  const terms = [price && describePrice(price), approve && `at most the mode "${approve}"`].filter(Boolean);
  return `${name}${terms.length > 0 ? ` (${terms.join("; ")})` : ""}${useFor ? `: ${useFor}` : ""}`;
}
