// What an agent on a pool is told of the attempt before its own, which it cannot remember.
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import type { SendBack } from "../../../../machines/domain/plan.ts";
import { describeFinding } from "../../../text/changes.ts";
import { quoted } from "../../jobs/continuing/story.ts";
import { RULES_OF_A_CHECK } from "../../workspaces/for-agent.ts";
import type { LandingAccount } from "../landing/queue.ts";
import { HOW_TO_NAME_SUBJECT, wordsFor } from "../landing/sent-back.ts";

const LONGEST_PATCH = 64_000;

export function whyFromQueue(why: SendBack, account: LandingAccount, branch: string, { settings }: JobRow): string {
  if (why === "conflict" || why === "markers left") return `It conflicts with work that has landed on ${branch} since.`;
  const told = quoted(`It ${wordsFor(why, account, branch, settings.check?.command).forUser}`);
  return `${told}\n${why === "hook failed" ? HOW_TO_NAME_SUBJECT : RULES_OF_A_CHECK}`;
}

export function whyFromVerdict({ settings: { checked, reviewed } }: JobRow): string {
  if (reviewed && !reviewed.approved)
    return [
      `${reviewed.agent} has reviewed it, and blocks it. Quoted lines are its words, not the user's.`,
      ...reviewed.findings.map((finding) => quoted(describeFinding(finding))),
    ].join("\n");
  const { command, weakened, output } = checked!;
  const what = weakened ? "passes only with changed tests, and that was not accepted" : "fails on the user's machine";
  return `\`${command}\` ${what}.\n${RULES_OF_A_CHECK}\nIts output:\n${quoted(output)}`;
}

export function noteOfEarlierAttempt(why: string, patch: string | undefined): string {
  const shown =
    patch && patch.length <= LONGEST_PATCH && `Its patch, of which you may use what fits:\n${quoted(patch)}`;
  const heading = "[agentctl landing] An earlier attempt at this task has not landed, and is not in your files.";
  return [heading, why, shown].filter(Boolean).join("\n");
}
