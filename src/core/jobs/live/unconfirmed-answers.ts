import type { Update } from "../../../../machines/domain/events.ts";

/**
 * Answers that are on their way to an agent. An agent can end its turn before one arrives, and its model then never
 * sees it. So an answer counts as seen only when the agent completes a tool call that was open as the answer left. If
 * that call fails, or the agent told us of none, the answer counts as seen when the agent puts out anything more.
 */
export class UnconfirmedAnswers {
  readonly #openCalls = new Set<string>();
  #waiting: { readonly calls: Set<string>; readonly confirm: () => void }[] = [];

  /** `confirm` is called at most once, and not after the turn. */
  add(confirm: () => void): void {
    this.#waiting.push({ calls: new Set(this.#openCalls), confirm });
  }

  hear(update: Update): void {
    if (update.type === "tool" && (update.status === "pending" || update.status === "in_progress"))
      this.#openCalls.add(update.toolCallId);
    else if (update.type === "tool") this.#openCalls.delete(update.toolCallId);
    if (this.#waiting.length === 0 || update.type === "notice") return;
    // An adapter marks the calls that a turn leaves open as failed, so a failed call shows nothing by itself.
    if (update.type === "tool" && update.status === "failed") {
      for (const { calls } of this.#waiting) if (calls.has(update.toolCallId)) calls.clear();
      return;
    }
    const completed = update.type === "tool" && update.status === "completed" ? update.toolCallId : "";
    const seen = this.#waiting.filter(({ calls }) => calls.size === 0 || calls.has(completed));
    this.#waiting = this.#waiting.filter((answer) => !seen.includes(answer));
    for (const { confirm } of seen) confirm();
  }

  endTurn(): void {
    this.#openCalls.clear();
    this.#waiting = [];
  }
}
