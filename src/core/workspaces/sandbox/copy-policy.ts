import { join, relative } from "node:path";
import { covers, overlay, type PathRule, type SandboxPolicy } from "../../../../machines/domain/sandbox.ts";
import type { Copy } from "../copies/copy.ts";

/** A job's policy for a copy of its checkout. The checkout itself does not show, and what is hidden there is hidden in the copy. */
export function policyInCopy(
  policy: SandboxPolicy,
  { path, of, repository }: Pick<Copy, "path" | "of"> & { readonly repository: { readonly mirror: string } },
): SandboxPolicy {
  const { inside = [], outside = [] } = Object.groupBy(policy.paths, (rule) =>
    covers(of, rule.path) ? "inside" : "outside",
  );
  const hidden = inside.filter((rule) => rule.access === "hidden" && rule.path !== of);
  const own: PathRule[] = [
    { path: join(repository.mirror, "objects"), access: "read", why: "git" },
    { path, access: "write", why: "directory" },
    ...hidden.map((rule) => ({ ...rule, path: join(path, relative(of, rule.path)) })),
  ];
  const led = outside.map((rule) => (rule.leadsTo === of ? { ...rule, leadsTo: path } : rule));
  return { ...policy, paths: overlay(led, own), pathsOfSetUp: undefined };
}
