import { join } from "node:path";
import { type Change, editsOf } from "../../../adapters/git/changes.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import { shownPath } from "../../../adapters/git/paths.ts";
import { isVisible, ruleFor, type SandboxPolicy } from "../../../machines/domain/sandbox.ts";

/** The record of a shared checkout holds the user's own edits too, also those to files that a sandbox hides. `directory` is the user's. */
export function visibleIn({ paths }: SandboxPolicy, directory: string, changes: readonly Change[]): Change[] {
  const checkout = findCheckout(directory) ?? directory;
  // From a worktree, the checkout is hidden as a whole, and what the user hides in it is hidden in the worktree.
  const top = ruleFor(paths, checkout).leadsTo ?? checkout;
  return changes.filter((change) =>
    editsOf([change]).every(({ path }) => isVisible(ruleFor(paths, join(top, shownPath(path))))),
  );
}
