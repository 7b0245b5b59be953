// What the command line and the page both say of the work in a `status`.
import { counted, describeCheck, describeSize } from "../text/changes.ts";
import type { Conversation, Job, Status } from "./records.ts";
import { totalCostOf } from "./tree.ts";

/** What the user's checkout has of a worktree's changes, once it has had any. */
export function describeInCheckout({ applied, inCheckout }: Conversation): string | undefined {
  if (applied) return "applied";
  if (!inCheckout) return undefined;
  const parts = [
    inCheckout.applied > 0 && `${counted(inCheckout.applied, "file")} in your checkout`,
    inCheckout.takenOut > 0 && `${counted(inCheckout.takenOut, "file")} left out`,
    inCheckout.pending > 0 && `${counted(inCheckout.pending, "file")} still to apply`,
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}

export function factsOf(
  { settled, turn, changes, check, denied, usage, handedTo, undone, applyError }: Job,
  conversation: Conversation,
): string {
  const facts = [
    handedTo !== undefined && `handed to ${handedTo}`,
    changes && (changes.files === 0 ? "no changes" : describeSize(changes)) + (turn > 1 ? " in the last turn" : ""),
    undone && "undone",
    describeInCheckout(conversation) ?? (applyError && `not applied (${applyError.code})`),
    settled && !undone && check && `check ${describeCheck(check)}`,
    denied > 0 && `${denied} denied`,
    usage.total.cost && totalCostOf(usage.total, usage.unpriced),
  ];
  return facts.filter(Boolean).join(", ");
}

export function describeTotal(status: Status, period: string): string {
  const listed = [status.needsYou, status.running, status.failed, status.done].flat();
  const unpriced = listed.filter(({ usage }) => usage.unpriced > 0).length;
  const cost = status.usage.cost ? `${totalCostOf(status.usage, unpriced)} in all` : "no cost reported";
  const scope = status.truncated ? `The newest of the last ${period}` : `In the last ${period}`;
  return `${scope}: ${counted(status.conversations.length, "conversation")}, ${cost}.`;
}
