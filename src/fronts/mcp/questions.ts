import { isRecord } from "../../../adapters/wire/message.ts";
import type { Answer, Approval } from "../../../machines/domain/approval.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { approvalDetails } from "../../text/approval-details.ts";
import { revealed } from "../../text/safe.ts";
import type { Client } from "./revisions.ts";

const ANSWERED_BY = "elicitation";

function form(approval: Approval, { revision }: Client): object {
  return {
    mode: revision === "2025-06-18" ? undefined : "form",
    message: `Allow this once?\n${revealed(approval.summary)}\n${approvalDetails(approval)}`,
    requestedSchema: {
      type: "object",
      properties: { allow: { type: "boolean", title: "Allow" } },
      required: ["allow"],
    },
  };
}

function answerIn(response: unknown): Answer {
  const accepted = isRecord(response) && response.action === "accept" && isRecord(response.content) && response.content;
  return accepted && accepted.allow === true ? "allow" : "deny";
}

/** In 2026, questions travel inside results. Each is keyed by its approval's id. */
export function inputRequests(pending: readonly Approval[], client: Client): object {
  return Object.fromEntries(
    pending.map((approval) => [approval.id, { method: "elicitation/create", params: form(approval, client) }]),
  );
}

/** Answers to anything but these approvals are ignored. */
export async function takeResponses(
  orchestrator: Orchestrator,
  asked: readonly Approval[],
  responses: unknown,
): Promise<void> {
  for (const { id } of asked) {
    if (!isRecord(responses) || !Object.hasOwn(responses, id)) continue;
    await orchestrator.answer(id, answerIn(responses[id]), ANSWERED_BY).catch((error: unknown) => {
      if (failureOf(error).code !== "approval.not_pending") throw error;
    });
  }
}

export interface Asking {
  readonly client: Client;
  readonly meta?: object;
  /** The request that led to the question has been answered. */
  readonly over: AbortSignal;
}

/** Before 2026, the server sends each question as a request. A question may outlast the call, since a person can be slow. */
export class Questions {
  readonly #connect: () => Promise<Orchestrator>;
  readonly #elicit: (params: object, signal: AbortSignal) => Promise<unknown>;
  readonly #asked = new Set<string>();

  constructor(connect: () => Promise<Orchestrator>, elicit: (params: object, signal: AbortSignal) => Promise<unknown>) {
    this.#connect = connect;
    this.#elicit = elicit;
  }

  /** Resolves with whether the approval is news for the model, since the person could not be asked. */
  async put(approval: Approval, asking: Asking): Promise<boolean> {
    if (this.#asked.has(approval.id)) return false;
    this.#asked.add(approval.id);
    return (
      !asking.client.elicits ||
      this.#ask(approval, asking).then(
        () => false,
        () => true,
      )
    );
  }

  async #ask(approval: Approval, { client, meta, over }: Asking): Promise<void> {
    await using orchestrator = await this.#connect();
    const moot = new AbortController();
    const watch = async (): Promise<void> => {
      for await (const event of orchestrator.events(approval.job, { types: ["approval_resolved"] }))
        if ("approval" in event && event.approval.id === approval.id) return;
    };
    const withdraw = (): void => moot.abort();
    watch().then(withdraw, withdraw);
    try {
      const response = await this.#elicit({ ...form(approval, client), _meta: meta }, moot.signal);
      // A host may close a form by itself once its call has returned. Closing is nobody's no, so the next wait asks again.
      if (over.aborted && isRecord(response) && response.action === "cancel") this.#asked.delete(approval.id);
      else await takeResponses(orchestrator, [approval], { [approval.id]: response });
    } catch (error) {
      if (!moot.signal.aborted) throw error;
    }
  }
}
