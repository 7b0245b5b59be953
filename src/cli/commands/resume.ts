import { AgentctlError } from "../../../machines/domain/failure.ts";
import { isCutOff } from "../../../machines/domain/usage-limit.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job, Status } from "../../api/records.ts";
import { TREE_SETTINGS, type TreeSettings } from "../../api/settings.ts";
import { type Command, type Result, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { planAmong } from "../plans/plan-among.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { FOLLOW_FLAGS, runTurn, validateBackground } from "../turn.ts";
import { SINCE_FLAG } from "./status.ts";

function cutOffJobs({ needsYou, failed }: Status): string[] {
  const jobs = [
    ...needsYou.filter(({ dormant }) => dormant),
    ...failed.filter(({ resumable, outcome }) => resumable && isCutOff(outcome!)),
  ];
  return jobs.reverse().flatMap(({ id, held = [] }) => [id, ...held]);
}

/** The library would follow such a job. Here, its options would be ignored, and a Ctrl-C would cancel it. */
async function refuseIfAtWork(orchestrator: Orchestrator, ids: readonly string[]): Promise<void> {
  // A look at a dormant job would wake it, so these come from the list.
  const { jobs } = await orchestrator.list();
  const isNamed = ({ id, conversation }: Job): boolean => ids.includes(conversation) || ids.includes(id);
  const job = jobs.find((one) => !one.settled && !one.dormant && isNamed(one));
  if (!job) return;
  const way = `Wait for it with \`agentctl wait ${job.id}\`, or cancel it first.`;
  throw new AgentctlError("conversation.busy", `${job.conversation} is still under way. ${way}`);
}

/** The first resume queues the follow-ups again, and each later one finds its job, which can then be followed. */
async function withHeld(orchestrator: Orchestrator, ids: readonly string[]): Promise<string[]> {
  const jobs = await Promise.all(ids.map((id) => orchestrator.result(id).catch(() => undefined)));
  return [...new Set(ids)].flatMap((id) => {
    const { held = [], conversation = id } = jobs[ids.indexOf(id)] ?? {};
    return held.length > 0 ? [conversation, ...held] : [id];
  });
}

function resumeJobs(invocation: Invocation, ids: readonly string[]): Promise<Result> {
  const unrelated = invocation.has("all") || ids.length > 1;
  if (unrelated && ["apply", "land", "patch"].some((flag) => invocation.has(flag)))
    throw usageError(
      "--apply and --patch take the work of one job, as --land does, so they go neither with several nor with one that has follow-ups held.",
    );
  const tree = readSettings<TreeSettings>(invocation, TREE_SETTINGS);
  return runTurn(invocation, {
    prompt: "",
    continues: true,
    unrelated,
    requests: (turn) => ids.map((id) => ({ ...turn, ...tree, prompt: undefined, resume: id })),
  });
}

export const resume: Command = {
  name: "resume",
  args: ["[JOB|CONVERSATION|PLAN...]"],
  summary: "Go on with work that was cut off",
  flags: {
    all: { short: "a", help: "All that a restart, a timeout or a limit cut off" },
    since: SINCE_FLAG,
    retry: { help: "For a plan: also the tasks that have failed" },
    ...FOLLOW_FLAGS,
    ...flagsFor(TREE_SETTINGS),
  },
  examples: ["agentctl resume claude-1", "agentctl resume --all --background --on-limit wait"],
  async run(invocation) {
    const [{ args }, all] = [invocation, invocation.has("all")];
    if (all === args.length > 0)
      throw usageError(
        `Name what to resume or give --all${all ? ", not both" : ""}. \`agentctl status\` lists the work.`,
      );
    validateBackground(invocation);
    const plan = planAmong(args);
    if (plan !== undefined) return (await import("../plans/run-plan.ts")).resumePlan(invocation, plan);
    const orchestrator = await invocation.connect();
    if (!all) {
      await refuseIfAtWork(orchestrator, args);
      return resumeJobs(invocation, await withHeld(orchestrator, args));
    }
    const status = await orchestrator.status({ since: invocation.value("since") });
    const [ids, plans] = [
      cutOffJobs(status),
      status.plans.filter(({ state, error }) => state === "interrupted" && error),
    ];
    if (ids.length + plans.length === 0) return { data: { jobs: [] }, text: "Nothing has been cut off." };
    const resumeAllJobs = async (): Promise<Result> =>
      ids.length > 0 ? resumeJobs(invocation, ids) : { data: { jobs: [] } };
    return plans.length > 0
      ? (await import("../plans/run-plan.ts")).resumeAll(invocation, plans, resumeAllJobs)
      : resumeAllJobs();
  },
};
