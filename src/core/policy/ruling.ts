import { isAbsolute, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import picomatch from "picomatch";
import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import type { Verdict } from "../../../machines/approval.ts";
import type { ApprovalKind, ApproveMode } from "../../../machines/domain/approval.ts";
import { expandPath } from "../../home.ts";
import type { Rule } from "../config/schema.ts";
import { directoryOf, narrowCommand } from "./narrow.ts";
import { isWithin, realPath } from "./paths.ts";
import { isOnly, leadingWords, mayRun } from "./shell.ts";

export type Request = PermissionRequest;

export interface Policy {
  readonly approve: ApproveMode;
  readonly rules: readonly Rule[];
  readonly roots: readonly string[];
  readonly cwd: string;
}

const READ_ONLY: readonly ApprovalKind[] = ["read", "search", "think"];

function globMatches(glob: string, path: string, roots: readonly string[]): boolean {
  const pattern = glob.startsWith("~") ? expandPath(glob) : glob;
  if (isAbsolute(pattern)) return picomatch.isMatch(path, pattern, { dot: true });
  return roots.some(
    (root) => isWithin(root, path) && picomatch.isMatch(relative(root, path) || ".", pattern, { dot: true }),
  );
}

/** A command is judged again each time, since a link or its directory may have come to lead outside. */
function isExactly(match: string, { kind, command, input, paths }: Request, { roots, cwd }: Policy): boolean {
  if (kind === "execute")
    return isDeepStrictEqual(narrowCommand(command ?? "", directoryOf(input, cwd), roots), leadingWords(match));
  const real = new Set(paths.map((path) => realPath(path, cwd)));
  return real.size === 1 && roots.some((root) => real.has(resolve(root, match)));
}

export const kindsOf = ({ kind, alsoKinds = [] }: Request): ApprovalKind[] => [kind, ...alsoKinds];

/** When in doubt, a deny rule matches and an allow rule does not. */
function matches({ kind, match, action, exact }: Rule, request: Request, policy: Policy): boolean {
  const { roots, cwd } = policy;
  if (action === "allow" ? kind !== request.kind || request.elsewhere : !kindsOf(request).includes(kind)) return false;
  if (match === undefined) return true;
  if (exact) return isExactly(match, { ...request, kind }, policy);
  if (kind === "execute")
    return (action === "deny" ? mayRun : isOnly)(request.command ?? request.title, leadingWords(match)!);
  const real = request.paths.map((path) => realPath(path, cwd));
  if (action === "allow") return real.length > 0 && real.every((path) => globMatches(match, path, roots));
  return [...real, ...request.paths.map((path) => expandPath(path, cwd))].some((path) =>
    globMatches(match, path, roots),
  );
}

/** Deny rules, the refusals of `none` and `reads`, allow rules, and then the mode. Null leaves it to the gate. */
export function rule(request: Request, policy: Policy): Verdict | null {
  const { approve, rules, roots, cwd } = policy;
  const by = `mode ${approve}`;
  const byRule = (answer: Rule["action"]): Verdict | undefined => {
    const found = rules.find((candidate) => candidate.action === answer && matches(candidate, request, policy));
    return found && { answer, by: found.name ?? `rule ${found.match ?? found.kind}` };
  };
  const plainRead =
    !request.elsewhere &&
    READ_ONLY.includes(request.kind) &&
    request.paths.every((path) => roots.some((root) => isWithin(root, realPath(path, cwd))));
  const refused = approve === "none" || (approve === "reads" && !plainRead);
  return (
    byRule("deny") ??
    (refused
      ? { answer: "deny", by }
      : (byRule("allow") ??
        (plainRead || (approve === "all" && request.kind !== "launch") ? { answer: "allow", by } : null)))
  );
}
