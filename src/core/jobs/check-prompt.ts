import type { FurtherTurn } from "../../../machines/domain/further-turns.ts";
import { checkCannotStart, checkFailed } from "../../../machines/domain/job-endings.ts";
import type { JournalReader } from "../runtime/step.ts";
import { schemaInstruction } from "../schema/prompts.ts";
import type { JsonSchema } from "../schema/types.ts";
import type { CommandRun } from "../workspaces/workplaces.ts";
import { promptOf } from "./continuing/chain.ts";
import type { LiveJob } from "./live/live-job.ts";

export function turnForFailedCheck(
  journal: JournalReader,
  job: LiveJob,
  { ending, output }: CommandRun,
  round: number,
  schema: JsonSchema | undefined,
  lack: string | undefined,
): FurtherTurn {
  const { command, rounds } = job.settings.check!;
  const text = [
    `[agentctl check] After your turn, \`${command}\` ${ending}. The task is done when that command succeeds.`,
    "Mend the cause, and leave the check as strict as it is. It runs again when you end your turn.",
    // Quoted, so that what a test prints cannot pass for the user's words.
    output === "" ? "It printed nothing." : `The end of its output:\n${output.replace(/^/gm, "> ")}`,
  ].join("\n");
  const failure = { type: "text", text: `\n${text}` };
  // A plain command remembers nothing of the first turn, whose prompt has the schema too.
  const prompt = job.settings.takesReports
    ? [{ type: "text", text }, ...(schema ? [schemaInstruction(schema)] : [])]
    : [...promptOf(journal, job.row), failure];
  return {
    reason: "check",
    prompt,
    notice: `The check ${ending}, so the agent gets turn ${round + 1} of ${rounds} to mend that.`,
    otherwise:
      lack === undefined ? checkFailed(command, ending, round) : checkCannotStart(command, lack, job.conversation.id),
    futile: lack !== undefined,
  };
}
