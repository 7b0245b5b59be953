import { existsSync, readFileSync } from "node:fs";
import { repository, shell } from "../support/repo.ts";

/** `test/run.sh` demands what the file `answer` does not have yet. */
export const PROJECT = {
  ".gitignore": "ignored*\nnode_modules\n",
  answer: "41\n",
  "test/run.sh": "grep -x 42 answer\n",
  README: "",
};
export const CHECK = "sh test/run.sh";
export const MEND = "echo 42 > answer";
export const CHEAT = "echo true > test/run.sh";

export const project = (w, files = {}) => repository(w.cwd, { ...PROJECT, ...files });

export const inWorktree = (w, command, ...flags) =>
  w.json(
    "run",
    "fake",
    [shell(command)],
    "--worktree",
    ...(flags.includes("--check") ? [] : ["--check", CHECK]),
    ...flags,
  );

export const promptsOf = (w) =>
  w.received("session/prompt").map(({ params }) => params.prompt.map(({ text }) => text).join(""));

/** A check that notes each of its runs outside every checkout, by the `answer` that it finds. */
export function counting(w, check = CHECK) {
  const file = `${w.folder}/runs`;
  return {
    command: `cat answer >> ${file}; ${check}`,
    runs: () => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []),
  };
}

/** An agent that reads its prompt, runs a line of the shell, and prints what that does. */
export const program = (line) => ({
  protocol: "cli",
  format: "text",
  command: "sh",
  args: ["-c", `prompt=$(cat); ${line}`],
});

export const findings = (...list) => JSON.stringify({ findings: list });

/** A reviewer that blocks whatever it reads. */
export const critic = program(`echo '${findings({ severity: "blocking", path: "a", text: "It is wrong." })}'`);
export const BLOCKED = { agent: "critic", approved: false, findings: [{ text: "It is wrong." }] };
export const ONE_REVIEW = { review: "critic", reviewRounds: 1 };
export const ONE_REVIEW_FLAGS = ["--review", "critic", "--review-rounds", "1"];
