import { CHECK_SETTINGS, SETTINGS } from "../../api/settings.ts";
import type { Command } from "../command.ts";
import { flagsFor } from "../setting-flags.ts";
import { UNATTENDED_FLAGS } from "../unattended.ts";

export const batch: Command = {
  name: "batch",
  args: ["FILE"],
  summary: "Run a job for each line of JSON in a file",
  flags: {
    results: { value: "FILE", help: "Where they go (default: FILE.results.jsonl)" },
    parallel: { value: "N", help: "Jobs at a time on this machine (default: 8)" },
    ...flagsFor({ approve: SETTINGS.approve }),
    timeout: { value: "DURATION", help: "For each job, from when it begins" },
    budget: { value: "USD", help: "For each job" },
    ...flagsFor(CHECK_SETTINGS),
    sandbox: { help: "Confine every job, whatever its line says" },
    ...UNATTENDED_FLAGS,
    "no-worktree": { help: "Let the lines write in your checkout, even at once" },
    retry: { help: "Also run again the lines that did not complete" },
    cancel: { help: "Stop the jobs that it has started, and start none" },
    "dry-run": { help: "Check the file, and start nothing" },
    yes: { short: "y", help: "Agree to the agents' prices" },
  },
  examples: [
    "agentctl batch jobs.jsonl --unattended",
    "agentctl batch jobs.jsonl --retry",
    "agentctl batch jobs.jsonl --results out.jsonl",
  ],
  run: async (invocation) => (await import("../batch/run.ts")).runBatch(invocation),
};
