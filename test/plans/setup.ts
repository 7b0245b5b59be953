import { existsSync, readFileSync } from "node:fs";
import { repository } from "../support/repo.ts";
import { program } from "../verdicts/setup.ts";

/** It fails while two files under `parts/` have the same line, or one says "broken". */
export const CHECK = "sh test/run.sh";
const RUN = 'test -z "$(cat parts/* | sort | uniq -d)" && ! grep -r broken parts\n';

export function project(w, files = {}) {
  const git = repository(w.cwd, { ".gitignore": "ignored*\n", "parts/first": "first\n", "test/run.sh": RUN, ...files });
  git(["config", "user.name", "The User"]);
  git(["config", "user.email", "user@example.invalid"]);
  return git;
}

/**
 * The agent `doer` runs what its task has after `do: `. Sent back by the queue or the check, it runs what is after `mend: `.
 * Returns a function that lists its turns, as `ID do` or `ID mend`.
 */
export function withDoer(w, config = {}) {
  const log = `${w.folder}/turns`;
  const line = `case "$prompt" in *"[agentctl landing]"*|*"[agentctl check]"*) kind=mend;; *) kind=do;; esac
    echo "$AGENTCTL_TASK $kind" >> ${log}; printf '%s\\0' "$prompt" >> ${w.folder}/prompts
    eval "$(printf '%s\\n' "$prompt" | sed -n "s/^[> ]*$kind: //p" | head -1)"`;
  w.configure({ ...config, agents: { doer: program(line), ...config.agents } });
  return () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
}

export const promptsTo = (w) => readFileSync(`${w.folder}/prompts`, "utf8").split("\0").slice(0, -1);

export const task = (title, does, mends) => `- [ ] ${title}\n  do: ${does}\n${mends ? `  mend: ${mends}\n` : ""}`;
export const adds = (name) => task(`Add ${name}`, `echo ${name} > parts/${name}; echo "Added ${name}."`);

/** A line of the shell that waits until the test calls `open`. */
export function latch(w, name) {
  const file = `${w.folder}/${name}`;
  return { wait: `until [ -e ${file} ]; do sleep 0.05; done`, open: () => w.write(`../${name}`) };
}

/** A line of the shell that waits until so many tasks have begun, so that all begin on the same tip. */
export const together = (w, count) => `until [ "$(grep -c do ${w.folder}/turns)" -ge ${count} ]; do sleep 0.05; done`;

export const PLAN = ["plan", "TODO.md", "--agent", "doer", "--no-sandbox"];
export const runPlan = (w, ...flags) => w.json(...PLAN, ...flags);
export const statesOf = ({ tasks }) => tasks.map(({ state }) => state);
export const statesNow = async (w) => statesOf((await w.json("status")).data.plans[0]);
export const subjects = (git, branch = "agentctl/todo") =>
  git(["log", "--reverse", "--format=%s", branch]).split("\n").slice(1);
