import { isDeepStrictEqual } from "node:util";
import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import type { Verdict } from "../../../machines/approval.ts";
import type { GrantScope } from "../../../machines/domain/approval.ts";
import { type Part, partsOf } from "./parts.ts";
import type { AnyRule, Policy } from "./policy.ts";
import { denies, nameOf } from "./rules.ts";

export interface Ruling {
  /** Null leaves the request to the gate. */
  readonly verdict: Verdict | null;
  /** What the gate can grant for good, such that the like of this request is not asked again. */
  readonly always?: readonly GrantScope[];
}

const deniedBy = (rule: AnyRule): Ruling => ({ verdict: { answer: "deny", by: nameOf(rule) } });

function forTheGate(open: readonly Part[]): Ruling {
  if (open.some(({ scopes }) => scopes === undefined)) return { verdict: null };
  const scopes = open.flatMap((part) => part.scopes ?? []);
  const isFirst = (scope: GrantScope, index: number): boolean =>
    scopes.findIndex((other) => isDeepStrictEqual(other, scope)) === index;
  return { verdict: null, always: scopes.filter(isFirst) };
}

/** Deny rules, the refusals of `none` and `reads`, the rules that ask, allow rules and grants, and then the mode. */
export function rulingOn(request: PermissionRequest, policy: Policy): Ruling {
  const { approve, rules } = policy;
  const byMode = (answer: "allow" | "deny"): Ruling => ({ verdict: { answer, by: `mode ${approve}` } });
  // Whether the task calls for a changed test is nothing that a rule or a mode can know.
  if (request.kind === "tests") return { verdict: null };
  const denial = rules.find((candidate) => candidate.action === "deny" && denies(candidate, request, policy));
  if (denial) return deniedBy(denial);
  if (approve === "none") return byMode("deny");

  const parts = partsOf(request, policy);
  const hidden = parts.find((part) => part.deniedBy)?.deniedBy;
  if (hidden) return deniedBy(hidden);
  if (approve === "reads" && !parts.every(({ reads }) => reads)) return byMode("deny");
  if (rules.some((candidate) => candidate.action === "ask" && denies(candidate, request, policy)))
    return { verdict: null };
  const modeAllows = ({ reads, edits }: Part): boolean | undefined =>
    reads ||
    (approve === "edits" && edits) ||
    (approve === "all" && request.kind !== "launch" && request.host === undefined);
  const open = parts.filter((part) => part.allowedBy === undefined && !modeAllows(part));
  if (open.length > 0) return forTheGate(open);
  const names = [...new Set(parts.flatMap(({ allowedBy }) => allowedBy ?? []))];
  return names.length > 0 ? { verdict: { answer: "allow", by: names.join(", ") } } : byMode("allow");
}

export const rule = (request: PermissionRequest, policy: Policy): Verdict | null => rulingOn(request, policy).verdict;
