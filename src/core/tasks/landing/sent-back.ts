// What an agent is told of work that the queue sends back, and the user once it goes back no more.
import type { ErrorCode } from "../../../../machines/domain/failure.ts";
import type { SendBack } from "../../../../machines/domain/plan.ts";
import { shownName } from "../../../text/changes.ts";
import { someOf } from "../../../text/some-of.ts";
import { quoted } from "../../jobs/continuing/story.ts";
import { RULES_OF_A_CHECK } from "../../workspaces/for-agent.ts";
import type { CommandRun, Updated } from "../../workspaces/workplaces.ts";
import type { LandingAccount } from "./queue.ts";

const SHOWN_LINES = 60;

export const HOW_TO_RESOLVE =
  "Resolve each so that both their change and yours are kept, and leave no marker. No merge or rebase is under way: just edit the files. If you had committed your change to one, commit it again.";

export const HOW_TO_NAME_SUBJECT =
  'If it is the subject of the commit that they refuse, end your reply with a line "Subject: " and one that they take.';

export const conflictLines = ({ conflicts }: Pick<Updated, "conflicts">): string[] =>
  conflicts.map(({ path, why, marked }) =>
    marked
      ? `${shownName(path)}: has both sides between conflict markers`
      : `${shownName(path)}: is still your version, and theirs is ${why}`,
  );

const tailOf = ({ output }: CommandRun): string => output.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n");

interface Words {
  readonly forAgent: readonly string[];
  readonly code: ErrorCode;
  /** It goes on from the conversation's handle. */
  readonly forUser: string;
}

export function wordsFor(
  why: SendBack,
  { run, updated, marked }: LandingAccount,
  branch: string,
  check: string | undefined,
): Words {
  const place = `[agentctl landing] Your worktree now builds on the tip of ${branch}, with the work that has landed there meanwhile.`;
  switch (why) {
    case "conflict":
      return {
        forAgent: [
          `${place} Your work conflicts with that in these files:`,
          ...conflictLines(updated!),
          HOW_TO_RESOLVE,
        ],
        code: "changes.conflict",
        forUser: `conflicts with ${branch} again and again, now in ${someOf(updated!.conflicts.map(({ path }) => path))}.`,
      };
    case "markers left":
      return {
        forAgent: [
          `${place} Your work still conflicts with that in these files:`,
          ...marked!.map(shownName),
          HOW_TO_RESOLVE,
        ],
        code: "changes.conflict",
        forUser: `has left its conflict with ${branch} open, in ${someOf(marked!)}.`,
      };
    case "check failed":
      return {
        forAgent: [
          `${place} With both, \`${check}\` ${run!.ending}. Mend the cause, and keep what the other work does.`,
          RULES_OF_A_CHECK,
          `Its output:\n${quoted(run!.output)}`,
        ],
        code: "check.failed",
        forUser: `passes by itself, but on top of ${branch} the check \`${check}\` ${run!.ending}.\n${tailOf(run!)}`,
      };
    case "hook failed":
      return {
        forAgent: [
          `${place} The repository's commit hooks refuse it: \`git commit\` ${run!.ending}. Mend the cause, and leave the hooks as they are.`,
          HOW_TO_NAME_SUBJECT,
          `Their output:\n${quoted(tailOf(run!))}`,
        ],
        code: "hook.failed",
        forUser: `is refused by the commit hooks: \`git commit\` ${run!.ending}.\n${tailOf(run!)}`,
      };
    case "verdict outdated":
      return {
        forAgent: [
          "[agentctl landing] The files have changed since they were judged, so only their verdict is sought again.",
        ],
        code: "changes.moved",
        forUser: "has files that keep changing after they were checked. Something still runs in its worktree.",
      };
  }
}
