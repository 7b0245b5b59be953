// Starting work, so that nothing runs twice and nothing costs more than was shown.
import { describePrice, isFree, type Price } from "../../../machines/domain/money.ts";
import type { RunOptions } from "../../api/orchestrator.ts";
import type { Job, Preview } from "../../api/records.ts";
import { keptApart } from "../../api/side-by-side.ts";
import { confirm } from "../parts/confirm.tsx";
import { readDraft, writeDraft } from "./drafts.ts";
import { hasCode, path, post } from "./http.ts";

export const preview = (request: object): Promise<Preview> => post("/preview", request);

/** Each request's price, once the person has agreed to all. */
export async function agreedPrices(requests: readonly object[]): Promise<(Price | undefined)[]> {
  const plans = await Promise.all(requests.map(preview));
  const prices = plans.flatMap(({ agent, cost }) =>
    cost && !isFree(cost.price) ? `${agent} costs ${describePrice(cost.price)}.` : [],
  );
  if (prices.length > 0 && !(await confirm({ title: "Agree to the price?", text: prices.join(" "), verb: "Agree" })))
    throw new Error(`${prices.join(" ")} You have not agreed to that, so it was not started.`);
  return plans.map(({ cost }) => cost?.price);
}

/** The consent names its price, so if that has changed meanwhile, the person is asked again. */
async function withConsent(request: object, start: (confirmCost?: Price) => Promise<Job>, price?: Price): Promise<Job> {
  try {
    return await start(price);
  } catch (error) {
    if (!hasCode(error, "cost.unconfirmed")) throw error;
    const [agreed] = await agreedPrices([request]);
    if (!agreed) throw error;
    return withConsent(request, start, agreed);
  }
}

/** The same request keeps its idempotency key until it is known to have been taken. */
async function once<Result>(place: string, request: object, start: (key: string) => Promise<Result>): Promise<Result> {
  const [name, text] = [`attempt ${place}`, JSON.stringify(request)];
  const last = readDraft<{ text: string; key: string } | null>(name, null);
  // `randomUUID` is missing over plain HTTP.
  const key = last?.text === text ? last.key : `page ${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
  writeDraft(name, { text, key });
  const result = await start(key);
  writeDraft(name, null);
  return result;
}

const startJob = (request: object, idempotencyKey: string, price?: Price): Promise<Job> =>
  withConsent(request, (confirmCost) => post("/jobs", { ...request, idempotencyKey, confirmCost }), price);

/** Words that are typed anew are a new request, even if they are the same. */
export const forgetAttempt = (place: string): void => writeDraft(`attempt ${place}`, null);

/** `place` is the name of the draft that it comes from. */
export function send(place: string, conversation: string, prompt: string, check?: string | false): Promise<Job> {
  return once(place, { prompt, check }, (key) => startJob({ conversation, prompt, check }, key));
}

/** Of several, none starts before all have been checked and agreed to. */
export function run(requests: readonly RunOptions[]): Promise<Job[]> {
  return once("prompt", requests, async (key) => {
    if (requests.length === 1) return [await startJob(requests[0]!, key)];
    const apart = await Promise.all(requests.map((request) => keptApart(preview, { ...request, contest: key })));
    const [prices, jobs] = [await agreedPrices(apart), [] as Job[]];
    for (const [index, request] of apart.entries())
      jobs.push(await startJob(request, `${key} ${index}`, prices[index]));
    return jobs;
  });
}

export function resume(job: string, limits: object = {}): Promise<Job> {
  return withConsent({ ...limits, resume: job, prompt: "" }, (confirmCost) =>
    post(path`/jobs/${job}/resume`, { ...limits, confirmCost }),
  );
}
