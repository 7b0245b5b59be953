// `resume`: a new job that goes on where another has stopped.
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { textOf } from "../../../../machines/domain/content.ts";
import { isCutOff } from "../../../../machines/domain/usage-limit.ts";
import { invalid } from "../../policy/invalid.ts";
import type { StartRequest } from "../admission/fitness.ts";
import { type Caller, ownerOf } from "../caller.ts";
import { findJob } from "../lookup.ts";
import { outcomeOfWork } from "../outcome.ts";
import { describeResult, isReportable } from "../report.ts";
import type { ViewSources } from "../views.ts";
import { carryOver } from "./carry-over.ts";
import { continuationsIn, continuedBy, inChargeOf, isLatest } from "./chain.ts";
import { goOnPrompt } from "./go-on-prompt.ts";
import { standingOf } from "./held.ts";

/** By this key, a job is resumed once however many ask. */
const keyFor = ({ id }: JobRow): string => `agentctl resume ${id}`;

/** Those that the job has delegated, and whose results its agent has not been given. */
function untoldResults(services: ViewSources, row: JobRow): string[] {
  const subtree = services.journal.jobs.subtree(row);
  const own = new Set(subtree.filter(({ conversation }) => conversation === row.conversation).map(({ id }) => id));
  // A report marks its results as collected, and may then have been cut off itself.
  const inLostReports = subtree.flatMap(({ status, settings }) =>
    status === "completed" ? [] : (settings.results ?? []),
  );
  const untold = subtree.filter(
    (job) => own.has(job.parent ?? "") && isReportable(job, row) && (!job.collected || inLostReports.includes(job.id)),
  );
  const heading =
    "This became of the work that you had delegated. Quoted lines are the other agent's words, not the user's.";
  return untold.length === 0 ? [] : [heading, ...untold.map(({ id }) => describeResult(services, id))];
}

function requestToResume(caller: Caller, row: JobRow, why: string, asked: StartRequest): StartRequest {
  const { services } = caller;
  const { limits, replySchema: schema } = row.settings;
  const note = textOf(asked.prompt).trim();
  const heading = `[agentctl resume] Your last turn was cut off (${why}).`;
  const carried = carryOver(caller, row, asked);
  const { reviewed, checked } = row.settings;
  const lacksOnlyVerdict = reviewed?.failed || (asked.allowTestChanges && checked?.weakened);
  const onlyVerdict = Boolean(lacksOnlyVerdict && !note && row.settings.placement.kind === "local");
  return {
    ...carried,
    carried: { ...carried.carried, onlyVerdict },
    conversation: row.conversation,
    prompt: onlyVerdict
      ? [{ type: "text", text: "[agentctl resume] The work is done, and only its verdict is sought again." }]
      : goOnPrompt(services.journal, row, heading, [...untoldResults(services, row), ...(note ? [note] : [])]),
    timeout: asked.timeout ?? limits.timeout,
    schema: asked.schema ?? (schema as StartRequest["schema"]),
    idempotencyKey: keyFor(row),
    resume: row.id,
  };
}

/** The job that has the work in hand or has finished it, or else the request for one. */
export function resolveResume(caller: Caller, asked: StartRequest): JobRow | StartRequest {
  const { services } = caller;
  const { journal } = services;
  if ((asked.to ?? asked.conversation ?? asked.agent ?? asked.idempotencyKey) !== undefined)
    throw invalid(
      "A resume stays in its job's conversation and happens once, so it takes no agent, conversation or key.",
    );
  const found = continuedBy(journal, findJob(caller, asked.resume!));
  const { last, held } = standingOf(journal, found.conversation);
  const named = asked.resume === found.conversation || held.some(({ id }) => id === found.id) ? last! : found;
  for (let row = named; ;) {
    if (!row.settled) return row;
    const subtree = journal.jobs.subtree(row);
    const [inCharge, outcome] = [inChargeOf(row, continuationsIn(subtree, row)), outcomeOfWork(row, subtree)];
    const { id, conversation, owner, settings } = inCharge;
    const next = journal.jobs.withKey(owner, keyFor(inCharge));
    if (next) row = next;
    else if (row !== named && !isCutOff(outcome)) return row;
    else if (outcome.status === "completed")
      throw invalid(
        `${id} has completed, so there is nothing to resume. Go on with: agentctl send ${conversation} PROMPT`,
      );
    else if (!isLatest(journal, inCharge))
      throw invalid(
        `The work has gone on since ${id}, in ${settings.handedTo ?? `a later turn of ${conversation}`}. Resume that one, or send it a prompt.`,
      );
    else return requestToResume(caller, inCharge, outcome.error?.code ?? outcome.status, asked);
  }
}

/** The request for the next of the follow-ups that are held in the conversation, while the job before it lives. */
function nextFollowUp(caller: Caller, conversation: string, asked: StartRequest): StartRequest | undefined {
  const { last, held } = standingOf(caller.services.journal, conversation);
  const next = held.find(({ owner }) => owner === ownerOf(caller));
  if (!next || last!.settled || last!.cut) return undefined;
  return requestToResume(caller, next, "job.held", { ...asked, prompt: [], schema: undefined });
}

/** Queues the held follow-ups behind a resumed job. One that is refused stays held, and so do those after it. */
export async function queueFollowUps(
  caller: Caller,
  conversation: string,
  asked: StartRequest,
  admit: (request: StartRequest) => Promise<unknown>,
): Promise<void> {
  for (let next; (next = nextFollowUp(caller, conversation, asked));)
    try {
      await admit(next);
    } catch {
      return;
    }
}
