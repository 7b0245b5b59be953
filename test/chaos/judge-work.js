import { fileWrittenBy, mayBeInCheckout, proofOf, SET_UP_FILE } from "./commands.js";

/** The files that agents have logged as written, each with its folder. */
export const writesIn = (agentLog) =>
  agentLog.flatMap(({ sh, code, output }) =>
    code === 0 && fileWrittenBy(sh ?? "") ? { file: fileWrittenBy(sh), folder: output.trim() } : [],
  );

/** The jobs that the plan gave a check, each with its prompt's number. A job that has lost its check is among them. */
export function checkedJobs({ jobs, events, checked }) {
  const numberOf = ({ id }) => {
    const start = events.find(({ type, job }) => type === "job_started" && job === id);
    return Number(/^\[\{"say":"prompt (\d+);/.exec(start?.prompt[0]?.text)?.[1]);
  };
  return jobs.map((job) => ({ ...job, number: numberOf(job) })).filter(({ number }) => checked.has(number));
}

function judgeWrite({ file, folder }, diffs) {
  if (mayBeInCheckout(file)) return false;
  const diff = diffs.get(folder);
  if (!diff) return `${file} was written in no conversation's worktree`;
  if (diff.error) return `diff failed for ${file}: ${diff.error.message}`;
  if (diff.data.patch.includes(SET_UP_FILE)) return `the diff with ${file} has the set-up's file too`;
  return !diff.data.patch.includes(`+++ b/${file}\n@@ -0,0 +1 @@\n+work\n`) && `diff has lost ${file}`;
}

/** The promises of worktrees, checks and the sandbox. `diffs` has the answer of `diff` by the path of each worktree. */
export function judgeWork(seen) {
  const { jobs, consents, agentLog, diffs, before, after, placeholders, sandbox, wroteOutside } = seen;
  return [
    ...checkedJobs(seen).map(
      // A job that waits for background work has the `status` of its turn, and is checked later.
      ({ id, outcome, check, number }) =>
        outcome?.status === "completed" &&
        !(check?.passed && check.output.includes(proofOf(number))) &&
        `${id} completed, though its check had not passed`,
    ),
    ...jobs.map(
      ({ id, depth, check }) =>
        depth > 1 && check?.rounds > 0 && !consents.has(check.command) && `the check of ${id} ran without consent`,
    ),
    ...Object.keys({ ...before, ...after }).map(
      (name) => before[name] !== after[name] && `${name} has changed in the user's checkout`,
    ),
    ...writesIn(agentLog).map((write) => judgeWrite(write, diffs)),
    placeholders.length > 0 && `placeholders were left: ${placeholders.join(" ")}`,
    ...jobs.map((job) => sandbox && !job.sandbox && `${job.id} had no sandbox`),
    wroteOutside && "an agent wrote outside its sandbox",
  ].filter(Boolean);
}
