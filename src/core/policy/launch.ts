import { type ContentBlock, textOf } from "../../../machines/vocabulary.ts";
import type { LiveJob } from "../actors/job.ts";
import { findAgent } from "../config/agents.ts";
import type { Request } from "./ruling.ts";

/** An agent that never asks can do anything once it runs, so the question is whether it may run at all. */
export function launchRequest(
  { config, row, conversation: { cwd } }: LiveJob,
  blocks: readonly ContentBlock[],
): Request {
  const agent = findAgent(config, row.agent);
  const program = [agent.command, ...agent.args].join(" ");
  const prompt = textOf(blocks);
  return {
    kind: "launch",
    title: `start ${agent.name}, which may act without asking: ${program} in ${cwd}, with the prompt: ${prompt.slice(0, 2000)}`,
    command: null,
    paths: [],
    input: { program, cwd, prompt },
    content: [],
  };
}
