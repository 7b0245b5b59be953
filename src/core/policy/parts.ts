import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { type ApprovalKind, type GrantScope, PATH_KINDS } from "../../../machines/domain/approval.ts";
import { expandPath } from "../../home.ts";
import { governs, isOrdinaryFile } from "./governing.ts";
import { covers, describeScopes, scopeOfCommand, scopesOfFiles } from "./grants.ts";
import { directoryOf } from "./narrow.ts";
import { isInside, realPath } from "./paths.ts";
import type { AnyRule, Policy } from "./policy.ts";
import { destinationsOf, type Read, readOnly } from "./read-commands/judge.ts";
import { allowsCommand, allowsPaths, denies, nameOf } from "./rules.ts";
import { type SimpleCommand, simpleCommandsOf } from "./script.ts";

const READ_ONLY: readonly ApprovalKind[] = ["read", "search", "think"];
const MAX_DIRECTORIES = 16;

/** One thing that a request would do, such as one command of a script, and all that speaks for or against it. */
export interface Part {
  /** It only reads inside the tree's directory. */
  readonly reads?: boolean;
  /** It only edits ordinary files there. */
  readonly edits?: boolean;
  readonly deniedBy?: AnyRule;
  /** The rule or the grant that allows it. */
  readonly allowedBy?: string;
  /** What an "always" would allow. */
  readonly scopes?: readonly GrantScope[];
}

const NOT_UNDERSTOOD: Part = {};

const allowRules = ({ rules }: Policy, kind: ApprovalKind): AnyRule[] =>
  rules.filter((rule) => rule.action === "allow" && rule.kind === kind);

function allowed(rule: AnyRule | undefined, scopes: Part["scopes"], { grants = [] }: Policy): Part {
  const found = scopes?.map((scope) => grants.find((grant) => covers(grant.scope, scope)));
  const granted = found?.every((grant) => grant !== undefined) ? found.map(({ scope }) => scope) : undefined;
  return { allowedBy: rule ? nameOf(rule) : granted && `grant of ${describeScopes(granted)}`, scopes };
}

/**
 * A deny rule for reads holds for a command too. One that looks into whole folders might find what such a rule hides.
 * An agent's own rule goes by the paths that a command names, as it does for that agent.
 */
function underReadRules({ paths, deep }: Read, request: PermissionRequest, policy: Policy): Part {
  const rules = policy.rules.filter(
    ({ action, kind }) => action === "deny" && READ_ONLY.includes(kind) && kind !== "think",
  );
  const deniedBy = rules.find((rule) =>
    paths.some((path) => denies(rule, { ...request, kind: rule.kind, paths: [path] }, policy)),
  );
  return { deniedBy, reads: !(deep && rules.some(({ agent }) => agent === undefined)) };
}

function partsOfScript(request: PermissionRequest, policy: Policy): Part[] {
  const { roots, cwd, searchPath } = policy;
  const rules = allowRules(policy, "execute");
  const forAny = rules.find(({ match }) => match === undefined);
  // An agent may know better where a word leads, as after a `cd` in an earlier call.
  const namesOutside = !request.paths.every((path) => isInside(roots, realPath(path, cwd)));
  let directories = [directoryOf(request.input, cwd)];

  function partOf(command: SimpleCommand): Part {
    const known = directories.every((directory) => directory !== undefined) ? (directories as string[]) : undefined;
    const place = known && { directories: known, roots, searchPath: searchPath ?? "" };
    const read = place && searchPath !== undefined && !namesOutside ? readOnly(command, place) : undefined;
    const rule = forAny ?? rules.find((candidate) => allowsCommand(candidate, command, directories, roots));
    const scope = namesOutside ? undefined : scopeOfCommand(command, directories, roots);
    if (["cd", "pushd", "popd"].includes(command[0].value)) {
      const next = (place && directories.length < MAX_DIRECTORIES && destinationsOf(command[1], place)) || [undefined];
      directories = [...new Set([...directories, ...next])];
    }
    return { ...allowed(rule, scope && [scope], policy), ...(read && underReadRules(read, request, policy)) };
  }
  return simpleCommandsOf(request.command ?? "")?.map(partOf) ?? [allowed(forAny, undefined, policy)];
}

function partOfKind(kind: ApprovalKind, { paths }: PermissionRequest, policy: Policy): Part {
  const { roots, cwd } = policy;
  // A search with no path is one of the agent's own directory.
  if (paths.length === 0 && PATH_KINDS.includes(kind) && kind !== "search") return NOT_UNDERSTOOD;
  const real = paths.map((path) => realPath(path, cwd));
  const rule = allowRules(policy, kind).find((candidate) => allowsPaths(candidate, real, roots));
  // A link with such a name is read as that file, wherever it leads.
  const governing = paths.some((path) => roots.some((root) => governs(root, expandPath(path, cwd))));
  const scopes = PATH_KINDS.includes(kind) && !governing ? scopesOfFiles(kind, real, policy) : undefined;
  return {
    reads: READ_ONLY.includes(kind) && real.every((path) => isInside(roots, path)),
    edits: kind === "edit" && !governing && real.every((path) => isOrdinaryFile(path, policy)),
    ...allowed(rule, scopes, policy),
  };
}

/** A request is allowed only if each of its parts is. */
export function partsOf(request: PermissionRequest, policy: Policy): Part[] {
  const { kind, alsoKinds, besides, elsewhere, host } = request;
  if (elsewhere || besides?.length) return [NOT_UNDERSTOOD];
  if (host !== undefined) return [allowed(undefined, [{ host }], policy)];
  if (kind === "execute") return partsOfScript(request, policy);
  const kinds = alsoKinds?.includes("delete") ? [kind, "delete" as const] : [kind];
  return kinds.map((one) => partOfKind(one, request, policy));
}
