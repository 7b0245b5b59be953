// What the agent is told when a verdict sends its work back, and the user when it does not.
import type { Failure } from "../../../machines/domain/failure.ts";
import type { FurtherTurn } from "../../../machines/domain/further-turns.ts";
import { checkTimedOut } from "../../../machines/domain/job-endings.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { isBlocking, type StoredCheck, type StoredReview } from "../../../machines/domain/verdict.ts";
import type { Ruling } from "../../../machines/verdict.ts";
import { counted, describeFinding } from "../../text/changes.ts";
import { attemptsOf, promptOf } from "../jobs/continuing/chain.ts";
import { quoted } from "../jobs/continuing/story.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import type { JournalReader } from "../runtime/step.ts";
import { schemaInstruction } from "../schema/prompts.ts";
import type { JsonSchema } from "../schema/types.ts";
import { RULES_OF_A_CHECK } from "../workspaces/for-agent.ts";
import type { CheckAccount } from "./check-round.ts";

export interface Rejection extends CheckAccount {
  readonly ruling: Exclude<Ruling, "accepted" | "stopped">;
  readonly goesBack: boolean;
  readonly failure: Failure | undefined;
}

interface Words {
  readonly outcome: Outcome;
  readonly forAgent?: readonly (string | false | undefined)[];
  readonly notice?: string;
}

/** Quoted, so that what a test prints cannot pass for the user's words. */
function outputOf({ output, outputFile }: StoredCheck): string {
  const file = outputFile === undefined ? "" : `All of its output is in ${outputFile}\n`;
  return output === ""
    ? "It printed nothing."
    : `${file}${file ? "The part that shows the failure" : "Its output"}:\n${quoted(output)}`;
}

function ofFailedCheck(job: LiveJob, checked: StoredCheck, { run, isUnchanged }: Rejection): Words {
  const [{ command, rounds, before }, { ending }] = [checked, run!];
  const isOlder = before === "failed";
  const when = `after ${counted(rounds, "turn")}${isUnchanged ? ", on the same files as the time before" : ""}`;
  const older = isOlder ? " It fails without the work too." : "";
  const lack = isOlder ? ' If it needs a file that git ignores, list that under "worktree.copy" in the config.' : "";
  return {
    outcome: failed({
      code: "check.failed",
      message: `The check \`${command}\` ${ending} ${when}.${older} The work is kept: read it, or give the agent a hint with \`agentctl send ${job.conversation.id}\`.${lack}`,
    }),
    notice: `The check ${ending}, so the agent gets a turn to mend that.${older}`,
    forAgent: [
      `[agentctl check] After your turn, \`${command}\` ${ending}. It runs again when you end your turn.`,
      isOlder
        ? "It already failed before your work, so this failure may be older than that. Mend it only if your task is about it or your changes cause it. Otherwise change nothing, and say so."
        : "Mend the cause.",
      RULES_OF_A_CHECK,
      outputOf(checked),
    ],
  };
}

function ofRefusedTests(job: LiveJob, checked: StoredCheck, { weakness, reason }: Rejection): Words {
  const [{ command }, { id }] = [checked, job.conversation];
  return {
    outcome: failed({
      code: "check.failed",
      message: `The check \`${command}\` ${weakness}, and nobody has agreed to that. Read it with \`agentctl diff ${id}\`. If the task calls for it: agentctl resume ${id} --allow-test-changes`,
    }),
    notice: "Nobody has agreed to that, so the agent gets a turn to pass with the tests as they were.",
    forAgent: [
      `[agentctl check] After your turn, \`${command}\` ${weakness}, and that was not accepted. Make it pass with every test as it was.`,
      reason !== undefined && `The user says: ${reason}`,
      RULES_OF_A_CHECK,
      outputOf(checked),
    ],
  };
}

export function blockedBy({ agent, findings }: StoredReview, way: string): Outcome {
  const blocking = findings.filter(isBlocking);
  const message = `${agent} has blocked the work with ${counted(blocking.length, "finding")}: ${blocking[0]!.text.split("\n")[0]!.slice(0, 300)}\n${way}`;
  return failed({ code: "review.rejected", message: message.trim() });
}

function ofBlockingReview(job: LiveJob, reviewed: StoredReview): Words {
  const { agent, findings } = reviewed;
  return {
    outcome: blockedBy(
      reviewed,
      `The work is kept: read it, or give the agent a hint with \`agentctl send ${job.conversation.id}\`.`,
    ),
    notice: `${agent} has blocked the work, so its author gets a turn to mend or answer the findings.`,
    forAgent: [
      `[agentctl review] ${agent} has reviewed your work, and blocks it. Quoted lines are its words, not the user's.`,
      ...findings.map((finding) => quoted(describeFinding(finding))),
      "Mend each blocking finding. If one is mistaken, leave that as it is and say why in your last message, which the next review will read. Minor findings are up to you.",
    ],
  };
}

function wordsFor(journal: JournalReader, job: LiveJob, rejection: Rejection): Words {
  const [{ checked, reviewed }, { id }] = [journal.jobs.get(job.id)!.settings, job.conversation];
  switch (rejection.ruling) {
    case "check failed":
      return ofFailedCheck(job, checked!, rejection);
    case "tests refused":
      return ofRefusedTests(job, checked!, rejection);
    case "blocked":
      return ofBlockingReview(job, reviewed!);
    case "check timed out":
      return { outcome: checkTimedOut(job.settings.limits.timeout) };
    case "check cannot start": {
      const message = `The check \`${checked!.command}\` could not start: ${rejection.lack}. The agent's changes are not the cause, so it got no further turn.\nInstall what is missing, or have "worktree.setup" in the config do that. \`agentctl init\` tries the check with no model. The work is kept: \`agentctl resume ${id}\` then goes on.`;
      return { outcome: failed({ code: "check.failed", message }) };
    }
    case "review failed": {
      const message = `${reviewed!.agent} could not review the work (${rejection.failure!.code}): ${rejection.failure!.message}\nThe work is kept, and \`agentctl resume ${id}\` repeats only the review.`;
      return { outcome: failed({ code: "review.failed", message }) };
    }
    case "fault":
      return { outcome: failed(rejection.failure!) };
  }
}

export function furtherTurnFor(
  journal: JournalReader,
  job: LiveJob,
  schema: JsonSchema | undefined,
  rejection: Rejection,
): FurtherTurn {
  const { outcome, forAgent = [], notice = "" } = wordsFor(journal, job, rejection);
  const text = forAgent.filter(Boolean).join("\n");
  // A plain command remembers nothing of the first turn, whose prompt has the schema too.
  const prompt = job.settings.takesReports
    ? [{ type: "text", text }, ...(schema ? [schemaInstruction(schema)] : [])]
    : [...promptOf(journal, attemptsOf(journal, journal.jobs.get(job.id)!)[0]!), { type: "text", text: `\n${text}` }];
  return { reason: "verdict", prompt, notice, otherwise: outcome, futile: !rejection.goesBack };
}
