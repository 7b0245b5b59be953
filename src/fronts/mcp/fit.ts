import type { Job } from "../../api/records.ts";
import { cutToBytes } from "../../api/reply.ts";

/** In bytes: of the reply that a result is about, and of each turn before it. */
export const REPLY_LIMIT = 64 * 1024;
const EARLIER_REPLY_LIMIT = 1024;
export const FEW_FILES = 20;
const CHECK_OUTPUT = 2048;
/** For the hint, which is added afterwards. */
const SPARE_BYTES = 1024;

const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

function withReplyCut(turn: Job, bytes: number): Job {
  const reply = cutToBytes(turn.reply, bytes);
  return { ...turn, reply, truncated: turn.truncated || reply.length < turn.reply.length };
}

function withRepliesCut(job: Job, last: number, earlier: number): Job {
  const turns = [job, ...job.reports].map((turn, index) =>
    withReplyCut(turn, index === job.reports.length ? last : earlier),
  );
  return { ...turns[0]!, reports: turns.slice(1) };
}

/** The agent has had the whole of a check's output, and a passing one tells nothing. */
function withWorkCut({ check, review, changedFiles, ...job }: Job): Job {
  return {
    ...job,
    ...(check && {
      check: {
        ...check,
        output: check.passed
          ? ""
          : check.output.slice(0, CHECK_OUTPUT / 2) + check.output.slice(CHECK_OUTPUT / 2).slice(-CHECK_OUTPUT / 2),
        changedTests: check.changedTests?.slice(0, FEW_FILES),
      },
    }),
    ...(review && {
      review: {
        ...review,
        findings: review.findings
          .slice(0, FEW_FILES)
          .map((one) => ({ ...one, text: one.text.slice(0, CHECK_OUTPUT / 4) })),
      },
    }),
    ...(changedFiles && { changedFiles: changedFiles.slice(0, FEW_FILES) }),
  };
}

/** Cuts replies at their ends until the job's JSON fits. The last turn's is cut last. */
export function fitted(whole: Job, bytes: number): Job {
  const job = withWorkCut(whole);
  let shown = withRepliesCut(job, REPLY_LIMIT, REPLY_LIMIT);
  for (let limit = REPLY_LIMIT; limit > 0 && sizeOf(shown) > bytes - SPARE_BYTES; limit = Math.floor(limit * 0.9))
    shown = withRepliesCut(job, limit, Math.min(limit, EARLIER_REPLY_LIMIT));
  return shown;
}

/** The job with its last reply from `offset` on. */
export function readingOn(job: Job, offset: number): Job {
  const rest = (turn: Job): Job => ({ ...turn, reply: turn.reply.slice(offset) });
  const last = job.reports.at(-1);
  return last ? { ...job, reports: job.reports.with(-1, rest(last)) } : rest(job);
}
