// The build writes this to a file, for editors.
import { z } from "zod";
import { ConfigFile } from "./schema.ts";

const DESCRIPTIONS: Record<keyof ConfigFile, string> = {
  $schema: "For editors. agentctl does not read it.",
  agents: "Agents and roles by name. A preset's name extends the preset.",
  plugins: "JavaScript modules that add agents.",
  approve: "What a tree may do without asking you.",
  onLimit: 'At a usage limit: "fail", "wait", or the agent that takes over.',
  readCommands: "Whether commands that only read count as reads.",
  checkpoints: "Whether turns in your own checkout are recorded, for diff and undo.",
  check: "The command that work in a worktree must pass.",
  review: "The agent that reviews work in a worktree.",
  worktree: "What a new worktree copies and runs, and what runs before it goes.",
  sandbox: "Whether there is a sandbox, and what it shows and reaches.",
  rules: "Requests that are allowed or denied without asking.",
  limits: 'Depth, numbers of jobs, and times such as "30m".',
  modelPrices: "US dollars for a million tokens, by model.",
  notify: "A command to run when something needs you.",
};

/** It accepts every good config. Rules that span several keys are left to agentctl. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(ConfigFile, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema, path: [first, key, deeper] }) {
      // A pattern has no flags, and ours ignore case.
      jsonSchema.pattern &&= jsonSchema.pattern.replace(/a-[fz]/g, (range) => range + range.toUpperCase());
      if (first === "properties" && deeper === undefined)
        jsonSchema.description = DESCRIPTIONS[key as keyof ConfigFile];
    },
  });
  return { ...schema, title: "agentctl's config", allowComments: true, allowTrailingCommas: true };
}
