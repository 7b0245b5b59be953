import type { PlanRow, TaskRow, TaskSpec } from "../../../../adapters/journal/plans.ts";
import type { TaskWords } from "../landing/commit-message.ts";

const LONGEST_PROSE = 32_000;
/** Of the tasks that have landed, an agent is told so many. */
export const MOST_LANDED = 50;

export function taskWords({ title, text }: TaskSpec): TaskWords {
  const lines = text.split("\n").slice(1);
  const indent = Math.min(...lines.flatMap((line) => (line.trim() ? line.search(/\S/) : [])));
  const details = lines.map((line) => line.slice(indent)).filter((line) => !/^(?:[-*+] )?(agent|check): /i.test(line));
  return { title, details: details.join("\n").trim() };
}

/** It begins with the title, which so becomes the conversation's. */
export function taskPrompt(
  { name, branch, prose }: PlanRow,
  { id, title, text }: TaskSpec,
  rows: readonly TaskRow[],
): string {
  const landed = rows.map(({ spec }) => `- ${spec.id}: ${spec.title}`);
  const parts = [
    title,
    `[agentctl plan] That is task ${id} of the plan ${name}, which has it so:\n${text}`,
    prose.trim() &&
      `The plan also says:\n${prose.length > LONGEST_PROSE ? `${prose.slice(0, LONGEST_PROSE)}\n[cut]` : prose.trim()}`,
    landed.length > 0 && `These tasks have landed, and are in your files:\n${landed.join("\n")}`,
    [
      `Do this task and no other: the rest go to other agents. agentctl makes one commit of your changes on ${branch} and ticks the task's box, so you need do neither.`,
      "End with a few sentences on what you have changed and why, which go into that commit's message. If the task cannot be done, change nothing and say why.",
    ].join(" "),
  ];
  return parts.filter(Boolean).join("\n\n");
}
