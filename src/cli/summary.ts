// `--summary FILE`: the account of whatever a command has come to.
import { appendFileSync, writeFileSync } from "node:fs";
import { messageOf } from "../../machines/domain/failure.ts";
import { sumUsage } from "../../machines/domain/usage.ts";
import { type Account, type AccountEntry, accountInMarkdown, accountOfPlan } from "../api/account.ts";
import type { Plan } from "../api/plan-records.ts";
import type { Job } from "../api/records.ts";
import type { Results } from "../api/requests.ts";
import { expandPath } from "../home.ts";
import { type Result, usageError } from "./command.ts";
import type { Invocation } from "./invocation.ts";

/** What the commands that take the flag have as their `data`. */
type Data = Partial<Pick<Results["land"], "landed">> & {
  readonly jobs?: readonly Job[];
  readonly plans?: readonly Plan[];
  readonly pullRequest?: string;
};

function entryOf(job: Job, { landed }: Data): AccountEntry {
  const { conversation: id, agent, outcome, check, review, reviewer, allWork, changes, usage } = job;
  const commit = landed?.find(({ conversation }) => conversation === id)?.commit;
  const state = commit ? "landed" : (outcome?.status ?? "not settled");
  return {
    id,
    agent,
    state,
    commit,
    error: outcome?.error,
    check,
    review,
    reviewer,
    changes: allWork?.changes ?? changes,
    usage: usage.total,
  };
}

function accountsIn({ data: given = {}, error }: Result): Account[] {
  const data = given as Data;
  if ("tasks" in data) return [{ ...accountOfPlan(data as Plan), error }];
  const jobs = data.jobs ?? ("outcome" in data ? [data as Job] : []);
  const ofJobs = {
    entries: jobs.map((job) => entryOf(job, data)),
    usage: sumUsage(jobs.map(({ usage }) => usage.total)),
    unpriced: jobs.reduce((sum, { usage }) => sum + usage.unpriced, 0),
    pullRequest: data.pullRequest,
    error,
  };
  return [...(data.plans ?? []).map(accountOfPlan), ofJobs];
}

/** The file is tried before the work begins. Returns what writes it afterwards. */
export function openSummary(invocation: Invocation, given: string): (result: Result) => Result {
  if (given === "-" || given === "") throw usageError("--summary takes a file, such as /dev/stdout.");
  const file = expandPath(given);
  const unwritable = (error: unknown) => `${given} cannot take the summary (${messageOf(error).split(",")[0]}).`;
  // Other commands of the same step may have written to that one.
  const write = given === process.env.GITHUB_STEP_SUMMARY || given.startsWith("/dev/") ? appendFileSync : writeFileSync;
  try {
    appendFileSync(file, "");
  } catch (error) {
    throw usageError(`${unwritable(error)} Name another file with --summary.`);
  }
  return (result) => {
    const texts = accountsIn({ ...result, data: result.data ?? invocation.soFar }).map((one) => accountInMarkdown(one));
    try {
      write(file, `${texts.join("\n").trim() || "There was no work."}\n\n`);
      return result;
    } catch (error) {
      if (!result.error) return { ...result, error: { code: "usage.invalid", message: unwritable(error) }, exit: 1 };
      invocation.output.warn(unwritable(error));
      return result;
    }
  };
}
