import type { Answer, Approval } from "../../machines/domain/approval.ts";
import type { EventBody } from "../../machines/domain/events.ts";
import type { ApprovalGate, Orchestrator } from "./orchestrator.ts";

export const GATE_EVENTS = ["approval_requested", "approval_resolved"];

/**
 * Returns a function to feed with a tree's events. It puts each pending approval to `decide` and sends the answer.
 * Every gate is such a reader, so when one goes away its approvals are simply left in the inbox.
 */
export function gate(
  orchestrator: Pick<Orchestrator, "answer">,
  by: string,
  decide: ApprovalGate,
  leaving?: AbortSignal,
): (event: EventBody) => void {
  const open = new Map<string, AbortController>();
  leaving?.addEventListener("abort", () => open.forEach((controller) => controller.abort()));

  async function put(approval: Approval, signal: AbortSignal): Promise<void> {
    let answer: Answer = "deny";
    try {
      if ((await decide(approval, signal)) === "allow") answer = "allow";
    } catch {
      // A gate that fails has not consented.
    }
    // If another answer came first, or the supervisor has gone, the events say so.
    if (!signal.aborted) await orchestrator.answer(approval.id, answer, by).catch(() => {});
  }

  return (event) => {
    if (event.type === "approval_requested" && event.approval.answer === null) {
      const controller = new AbortController();
      open.set(event.approval.id, controller);
      void put(event.approval, controller.signal);
    } else if (event.type === "approval_resolved") {
      open.get(event.approval.id)?.abort();
      open.delete(event.approval.id);
    }
  };
}
