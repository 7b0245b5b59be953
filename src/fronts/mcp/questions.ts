import { isRecord } from "../../../adapters/wire/message.ts";
import type { Approval, Decision } from "../../../machines/domain/approval.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Question } from "../../../machines/domain/question.ts";
import { TRIES_OF_FORM } from "../../api/gate.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { approvalDetails } from "../../text/approval-details.ts";
import { revealed } from "../../text/safe.ts";
import { formFor, replyIn } from "../forms.ts";
import type { Client } from "./revisions.ts";

const ANSWERED_BY = "elicitation";

/** What waits for a person. */
export type Pending = Approval | Question;

export const pendingOf = (event: Event): Pending | undefined =>
  "approval" in event ? event.approval : "question" in event ? event.question : undefined;

export const isApproval = (pending: Pending): pending is Approval => "summary" in pending;

function approvalForm(approval: Approval): object {
  const { summary, always } = approval;
  return {
    message: `Allow this once?\n${revealed(summary)}\n${approvalDetails(approval)}`,
    requestedSchema: {
      type: "object",
      properties: {
        allow: { type: "boolean", title: "Allow" },
        ...(always && {
          always: { type: "boolean", title: `Always allow ${revealed(always)} in this task`, default: false },
        }),
        reason: { type: "string", title: "If not: why, or what to do instead" },
      },
      required: ["allow"],
    },
  };
}

function form(pending: Pending, { revision }: Client, problem?: string): object {
  const titled = revision !== "2025-06-18";
  return {
    mode: titled ? "form" : undefined,
    ...(isApproval(pending) ? approvalForm(pending) : formFor(pending, { titled, problem })),
  };
}

function decisionIn(response: unknown, offer: Approval["always"]): Decision {
  const { allow, always, reason } =
    isRecord(response) && response.action === "accept" && isRecord(response.content)
      ? response.content
      : ({} as Record<string, unknown>);
  if (allow === true) return { answer: "allow", always: always === true && offer !== undefined };
  return { answer: "deny", reason: typeof reason === "string" ? reason : undefined };
}

/** In 2026, forms travel inside results. Each is keyed by the id of what it asks. */
export function inputRequests(pending: readonly Pending[], client: Client): object {
  return Object.fromEntries(
    pending.map((one) => [one.id, { method: "elicitation/create", params: form(one, client) }]),
  );
}

/** Resolves with what is wrong with the answer, if the question still waits for that. */
async function takeResponse(
  orchestrator: Orchestrator,
  pending: Pending,
  response: unknown,
): Promise<string | undefined> {
  try {
    if (isApproval(pending)) await orchestrator.answer(pending.id, decisionIn(response, pending.always), ANSWERED_BY);
    else await orchestrator.answerQuestion(pending.id, replyIn(pending, response), ANSWERED_BY);
    return undefined;
  } catch (error) {
    const { code, message } = failureOf(error);
    if (code === "approval.not_pending" || code === "question.unknown") return undefined;
    if (code === "usage.invalid") return message;
    throw error;
  }
}

/** Answers to anything but what was asked are ignored. */
export async function takeResponses(
  orchestrator: Orchestrator,
  asked: readonly Pending[],
  responses: unknown,
): Promise<void> {
  for (const pending of asked)
    if (isRecord(responses) && Object.hasOwn(responses, pending.id))
      await takeResponse(orchestrator, pending, responses[pending.id]);
}

export interface Asking {
  readonly client: Client;
  readonly meta?: object;
  /** The request that led to the form has been answered. */
  readonly over: AbortSignal;
}

/** Before 2026, the server sends each form as a request. A form may outlast the call, since a person can be slow. */
export class Questions {
  readonly #connect: () => Promise<Orchestrator>;
  readonly #elicit: (params: object, signal: AbortSignal) => Promise<unknown>;
  readonly #asked = new Set<string>();

  constructor(connect: () => Promise<Orchestrator>, elicit: (params: object, signal: AbortSignal) => Promise<unknown>) {
    this.#connect = connect;
    this.#elicit = elicit;
  }

  /** Resolves with whether it is news for the model, since the person could not be asked. */
  async put(pending: Pending, asking: Asking): Promise<boolean> {
    if (this.#asked.has(pending.id)) return false;
    this.#asked.add(pending.id);
    return !asking.client.elicits || !(await this.#ask(pending, asking).catch(() => false));
  }

  /** Resolves with false if it is left in the inbox. */
  async #ask(pending: Pending, { client, meta, over }: Asking): Promise<boolean> {
    await using orchestrator = await this.#connect();
    const moot = new AbortController();
    const watch = async (): Promise<void> => {
      for await (const event of orchestrator.events(pending.job, { types: ["approval_resolved", "question_resolved"] }))
        if (pendingOf(event)?.id === pending.id) return;
    };
    const withdraw = (): void => moot.abort();
    watch().then(withdraw, withdraw);
    try {
      for (let [tries, problem]: [number, string?] = [0]; tries < TRIES_OF_FORM; tries++) {
        const response = await this.#elicit({ ...form(pending, client, problem), _meta: meta }, moot.signal);
        const action = isRecord(response) && response.action;
        if (action === "decline" && client.limits.declinesUnasked) return false;
        // A host may close a form by itself once its call has returned. Closing is nobody's no, so the next wait asks again.
        if (action === "cancel" && over.aborted) return this.#asked.delete(pending.id);
        problem = await takeResponse(orchestrator, pending, response);
        if (problem === undefined) return true;
      }
      return false;
    } catch (error) {
      if (moot.signal.aborted) return true;
      throw error;
    }
  }
}
