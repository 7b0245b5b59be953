import { shellWords } from "../../../adapters/process/shell-words.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import type { Proof } from "./prove.ts";

const WAYS = [
  'If it passes in your own checkout, the worktree lacks something. Give a variable with --env NAME, or a host with --host HOST. In the config, "worktree.copy" brings ignored files, "worktree.setup" runs a command first, and "sandbox.read" shows a folder.',
  "If it fails there too, mend that first, or give --check a part that passes. An agent can mend it without init: agentctl run AGENT PROMPT --unattended --check COMMAND",
];

/** The job's own error goes on to speak of its agent and its conversation, which are nothing to the user of `init`. */
function causeIn({ code, message }: Failure, conversation: string): string {
  if (code === "check.failed")
    return message.replace(/(?: after 1 turn)?\. (?:It fails without|The work is kept|The agent's changes)[^]*/, ".");
  return message.replace(new RegExp(`\n.*agentctl \\w+ ${conversation}\\b.*`, "g"), "");
}

export function whyUnproven({ job, hosts }: Proof): Failure {
  const error = job.outcome!.error!;
  const flags = shellWords(hosts.refused.flatMap((host) => ["--host", host]));
  const lines = [
    causeIn(error, job.conversation),
    "That was in a sandboxed worktree, with your uncommitted edits. Nothing was written.",
    ...(flags === "" ? [] : [`The sandbox refused ${hosts.refused.join(", ")}. To allow that, add: ${flags}`]),
    ...(error.code === "check.failed" ? WAYS : []),
  ];
  return { code: error.code, message: lines.join("\n") };
}
