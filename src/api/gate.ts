// Every gate is a reader of events, so when one goes away what it was asked is simply left in the inbox.
import type { Approval, Decision } from "../../machines/domain/approval.ts";
import type { EventBody } from "../../machines/domain/events.ts";
import { failureOf } from "../../machines/domain/failure.ts";
import type { Question } from "../../machines/domain/question.ts";
import type { ApprovalGate, Orchestrator, QuestionGate } from "./orchestrator.ts";

export const GATE_EVENTS = ["approval_requested", "approval_resolved", "question_asked", "question_resolved"];

export const TRIES_OF_FORM = 3;

/** To be fed with a tree's events. */
export type Gate = (event: EventBody) => void;

export interface GateOptions {
  readonly leaving?: AbortSignal;
  /** How often a question is put, if its answers do not fit. After that it stays in the inbox. */
  readonly tries?: number;
}

/** Puts each item while it is pending, with a signal that fires once it no longer is. */
function whilePending<Item extends { readonly id: string }>(
  put: (item: Item, signal: AbortSignal) => Promise<void>,
  leaving: AbortSignal | undefined,
): (item: Item, pending: boolean) => void {
  const open = new Map<string, AbortController>();
  leaving?.addEventListener("abort", () => open.forEach((controller) => controller.abort()));
  return (item, pending) => {
    open.get(item.id)?.abort();
    open.delete(item.id);
    if (!pending) return;
    const controller = new AbortController();
    open.set(item.id, controller);
    // If another answer came first, or the supervisor has gone, the events say so.
    put(item, controller.signal).catch(() => {});
  };
}

/** A callback can return anything, and only a plain yes is one. */
function decisionIn(given: Decision | undefined, { always }: Approval): Decision {
  if (given === "allow") return given;
  if (typeof given !== "object" || given === null) return "deny";
  if (given.answer === "allow") return { answer: "allow", always: given.always === true && always !== undefined };
  return { answer: "deny", reason: typeof given.reason === "string" ? given.reason : undefined };
}

export function approvalGate(
  orchestrator: Pick<Orchestrator, "answer">,
  by: string,
  decide: ApprovalGate,
  { leaving }: GateOptions = {},
): Gate {
  const see = whilePending(async (approval: Approval, signal) => {
    // A gate that fails has not consented.
    const given = await Promise.try(decide, approval, signal).catch(() => undefined);
    if (!signal.aborted) await orchestrator.answer(approval.id, decisionIn(given, approval), by);
  }, leaving);
  return (event) => "approval" in event && see(event.approval, event.approval.answer === null);
}

/** Puts one question until it has an answer that fits. Rejects if it has none, and is left in the inbox. */
async function putQuestion(
  orchestrator: Pick<Orchestrator, "answerQuestion">,
  by: string,
  ask: (problem?: string) => ReturnType<QuestionGate>,
  { id, signal, tries }: { readonly id: string; readonly signal: AbortSignal; readonly tries: number },
): Promise<void> {
  for (let problem: string | undefined; ;) {
    const reply = await ask(problem);
    if (signal.aborted) return;
    try {
      await orchestrator.answerQuestion(id, reply, by);
      return;
    } catch (error) {
      const { code, message } = failureOf(error);
      if (code !== "usage.invalid" || --tries === 0) throw error;
      problem = message;
    }
  }
}

export function questionGate(
  orchestrator: Pick<Orchestrator, "answerQuestion">,
  by: string,
  ask: QuestionGate,
  { leaving, tries = TRIES_OF_FORM }: GateOptions = {},
): Gate {
  const see = whilePending(
    (question: Question, signal) =>
      putQuestion(orchestrator, by, (problem) => ask(question, signal, problem), { id: question.id, signal, tries }),
    leaving,
  );
  return (event) => "question" in event && see(event.question, event.question.state === "pending");
}

export const bothGates =
  (approvals: Gate, questions: Gate | undefined): Gate =>
  (event) => {
    approvals(event);
    questions?.(event);
  };
