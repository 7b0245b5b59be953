import { hash } from "node:crypto";
import { errorOf } from "../../../machines/domain/failure.ts";
import { NOT_STARTED } from "../../../machines/domain/job-endings.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { admitJob } from "../jobs/admission/apply.ts";
import { resolveAndAssess } from "../jobs/admission/assess.ts";
import { withCheckout } from "../jobs/admission/checkout.ts";
import { type StartRequest, validatePrompt } from "../jobs/admission/fitness.ts";
import { type Caller, ownerOf } from "../jobs/caller.ts";
import { handOverByChoice } from "../jobs/continuing/hand-over.ts";
import { queueFollowUps, resolveResume } from "../jobs/continuing/resume.ts";
import { findConversation, findJob } from "../jobs/lookup.ts";
import { afterRecovery, revive } from "../jobs/recovery.ts";
import { jobView, PREVIEW } from "../jobs/views.ts";
import { validateSchema } from "../schema/replies.ts";
import { startReview } from "../tasks/review-by-itself.ts";
import { rescueIfOfTask } from "./plans-of-jobs.ts";
import { steer } from "./steer.ts";

interface Started {
  readonly id: string;
  readonly steered: boolean;
}

export async function start(caller: Caller, asked: Validated<"start">, given?: AbortSignal): Promise<Results["start"]> {
  const { ticket } = asked;
  const withdrawal = new AbortController();
  const signal = given ? AbortSignal.any([given, withdrawal.signal]) : withdrawal.signal;
  if (ticket !== undefined) caller.starts.set(ticket, withdrawal);
  try {
    if ((asked.resume ?? asked.conversation) !== undefined) await afterRecovery(caller.services);
    const { id, steered } = await startOrRejoin(caller, asked, signal);
    if (asked.resume !== undefined)
      await queueFollowUps(caller, findJob(caller, id).conversation, asked, (next) =>
        startOnce(caller, next, next.idempotencyKey!, signal),
      );
    if ((asked.resume ?? asked.conversation) !== undefined)
      await rescueIfOfTask(caller, findJob(caller, id).conversation, asked.env);
    return { job: jobView(caller.services, findJob(caller, id), PREVIEW), steered };
  } finally {
    if (ticket !== undefined) caller.starts.delete(ticket);
  }
}

function startOrRejoin(caller: Caller, asked: StartRequest, signal: AbortSignal): Started | Promise<Started> {
  validatePrompt(asked);
  const request = asked.resume === undefined ? asked : resolveResume(caller, asked);
  if ("path" in request) {
    if (!caller.inside) revive(caller.services, caller.services.jobs.get(request.id), asked.env);
    return { id: request.id, steered: false };
  }
  const { idempotencyKey } = request;
  return idempotencyKey === undefined
    ? steerOrAdmit(caller, request, undefined, signal)
    : startOnce(caller, request, idempotencyKey, signal);
}

export function withdrawStart({ starts }: Caller, { ticket }: Validated<"withdrawStart">): Results["withdrawStart"] {
  starts.get(ticket)?.abort();
  return {};
}

/** Requests with one key take turns, so each finds what the one before it has done. */
async function startOnce(
  caller: Caller,
  request: StartRequest,
  idempotencyKey: string,
  signal: AbortSignal | undefined,
): Promise<Started> {
  const { keyedStarts, journal } = caller.services;
  const key = hash("sha256", JSON.stringify([ownerOf(caller), idempotencyKey]));
  while (keyedStarts.has(key)) await keyedStarts.get(key);
  const admitted = journal.jobs.withKey(ownerOf(caller), idempotencyKey);
  const steered = request.onBusy === "steer" ? journal.jobs.steeredBy(request.conversation ?? "", key) : undefined;
  const earlier = admitted ?? steered;
  if (earlier) return { id: earlier.id, steered: earlier === steered };
  const starting = steerOrAdmit(caller, request, key, signal);
  keyedStarts.set(
    key,
    Promise.allSettled([starting]).then(() => keyedStarts.delete(key)),
  );
  return starting;
}

async function steerOrAdmit(
  caller: Caller,
  asked: StartRequest,
  key: string | undefined,
  signal: AbortSignal | undefined,
): Promise<Started> {
  const { services } = caller;
  if (asked.reviews) return { id: (await startReview(caller, asked, signal)).id, steered: false };
  const request = asked.to === undefined ? asked : await handOverByChoice(caller, asked, signal);
  const { conversation, onBusy, schema } = request;
  const steering = onBusy === "steer" && conversation !== undefined;
  const running = steering ? services.conversations.get(findConversation(caller, conversation).id)?.current : undefined;
  if (running && (await steer(caller, running, request, key))) return { id: running.id, steered: true };
  if (schema) await validateSchema(await services.threads(), schema, signal);

  const job = await withCheckout(caller, resolveAndAssess(caller, request), signal, (resolved, prepared) =>
    services.interpreter.request((step) => {
      if (signal?.aborted) throw errorOf(NOT_STARTED);
      const admitted = admitJob(step, caller, resolved, prepared);
      if (running)
        admitted.notice(`The running turn of ${conversation} could not be steered, so the prompt was queued.`);
      return admitted;
    }, true),
  );
  // Only now, so that a report left over from before a restart does not get ahead of the new prompt.
  if (!caller.inside) for (const other of job.conversation.jobs) revive(services, other, request.env);
  // Once the job is acknowledged, this machine may be switched off.
  if (job.isInTransit) await services.changes.until([job.id], () => !job.isInTransit).catch(() => {});
  return { id: job.id, steered: false };
}
