import { dirname } from "node:path";
import { isUrl } from "../../../adapters/git/clone.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { Conversations } from "../../../adapters/journal/conversations.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { liesIn, type Move, realPathOf } from "../../../adapters/relocation/move.ts";
import { originOf } from "./origin.ts";
import type { Checkout } from "./workplaces.ts";

type Rows = Pick<Conversations, "get" | "usedSince">;

const MAY_BE_OURS = /[\\/](worktrees|clones)[\\/]/;

export const placeOf = ({ worktree, clone }: Checkout) => worktree ?? clone;

/** The worktree or the clone that a directory lies in, whichever conversation it was made for. */
export function checkoutAround(conversations: Rows, directory: string): Checkout | undefined {
  if (!MAY_BE_OURS.test(directory)) return undefined;
  for (const { settings } of conversations.usedSince(0)) {
    const place = placeOf(settings);
    if (place && liesIn(place.path, directory)) return settings;
  }
  return undefined;
}

/** The conversation's own, or else the one in which it works as a child or a successor. */
export function checkoutOf(conversations: Rows, id: string): Checkout | undefined {
  const row = conversations.get(id);
  return row && (placeOf(row.settings) ? row.settings : checkoutAround(conversations, row.cwd));
}

/** The top of the checkout on this machine that it was made from. */
export function sourceOf({ worktree, clone }: Checkout): string | undefined {
  return worktree ? originOf(worktree) : isUrl(clone!.repo) ? undefined : findCheckout(clone!.repo);
}

function originsOf(conversations: Rows, checkout: Checkout): string[] {
  const origin = sourceOf(checkout);
  if (origin === undefined || origin === placeOf(checkout)!.path) return [];
  const above = checkoutAround(conversations, origin);
  return [origin, ...(above ? originsOf(conversations, above) : [])];
}

/** Undefined if it stands in for no checkout on this machine. */
export function moveTo(conversations: Rows, checkout: Checkout | undefined, env: Environment): Move | undefined {
  const origins = checkout ? originsOf(conversations, checkout) : [];
  if (origins.length === 0) return undefined;
  const to = placeOf(checkout!)!.path;
  return { origins, to, state: dirname(dirname(to)), home: realPathOf(env.HOME ?? env.USERPROFILE ?? "") };
}
