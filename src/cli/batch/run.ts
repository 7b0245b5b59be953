import { hash } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { orchestratorOver } from "../../api/client.ts";
import type { RunOptions } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { CHECK_SETTINGS, type CheckSettings } from "../../api/settings.ts";
import { realPath } from "../../core/policy/paths.ts";
import { expandPath } from "../../home.ts";
import { oneLine, safeJson } from "../../text/safe.ts";
import { type Result, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { readSettings } from "../setting-flags.ts";
import { progressBar } from "../terminal/progress-bar.ts";
import { withUnattended } from "../unattended.ts";
import { runAndCollect } from "./collect.ts";
import { type Line, readLines } from "./lines.ts";
import { type LineResult, ResultFile } from "./results.ts";
import { type Draft, refuseIfPriced, validateAll } from "./validate.ts";
import { tellWhatHoldsUp } from "./watch.ts";

/** Well below `maxChildren`, since the jobs need places to delegate. */
const PARALLEL = 8;

/** The lines without a result that stands. Each attempt at a line has a key under which the core starts only one job. */
function missing(invocation: Invocation, lines: readonly Line[], results: ResultFile): Draft[] {
  const batch = hash("sha256", results.path).slice(0, 16);
  // Whether a line takes a worktree depends on where it works, which only the core knows.
  const {
    worktree: _,
    sandbox,
    ...defaults
  } = withUnattended<Omit<RunOptions, "agent" | "prompt">>(invocation, {
    sandbox: invocation.has("sandbox"),
    approve: invocation.value("approve") as ApproveMode | undefined,
    timeout: invocation.value("timeout"),
    budget: invocation.value("budget"),
    ...readSettings<CheckSettings>(invocation, CHECK_SETTINGS),
  });
  const again = invocation.has("retry") || invocation.has("cancel");
  return lines.flatMap((line) => {
    const before = results.of(line);
    if (before?.status === "completed" || (before?.began && !again)) return [];
    const attempt = (before?.attempt ?? 0) + 1;
    const idempotencyKey = `batch/${batch}/${line.key}/${attempt}`;
    const fixed = {
      idempotencyKey,
      inbox: true,
      park: true,
      confirmCost: invocation.has("yes"),
      ...(sandbox && { sandbox }),
    };
    const declined = {
      ...(line.options.check === false && { rounds: undefined, protect: undefined, allowTestChanges: undefined }),
      ...(line.options.review === false && { reviewRounds: undefined }),
    };
    return { line, attempt, request: { ...defaults, ...declined, ...line.options, ...fixed } };
  });
}

function summary(invocation: Invocation, lines: readonly Line[], results: ResultFile, started: number): Result {
  const statuses = Map.groupBy(lines, (line) => results.of(line)?.status ?? "missing");
  const counts = Object.fromEntries([...statuses].map(([status, all]) => [status, all.length]));
  const data = { results: results.path, lines: lines.length, started, counts };
  const tally = Object.entries(counts).map(([status, count]) => `${count} ${status}`);
  const text = `${tally.join(", ")}. The results are in ${results.path}`;
  if (counts.completed !== lines.length && !invocation.has("cancel"))
    return { data, error: { code: "batch.incomplete", message: `${text}\n--retry runs again what did not complete.` } };
  invocation.output.remark(text);
  return { data };
}

/** A pipe gets the results themselves. A person is told of failures only. */
function show({ output }: Invocation, result: LineResult, fresh: boolean): void {
  output.event(result);
  if (output.format === "text" && !process.stdout.isTTY) process.stdout.write(`${safeJson(result)}\n`);
  if (fresh && result.error)
    output.remark(`line ${result.line} ${result.status}: ${oneLine(result.error.message, 300)}`);
}

export async function runBatch(invocation: Invocation): Promise<Result> {
  const { output } = invocation;
  const file = expandPath(invocation.args[0]!);
  const parallel = invocation.count("parallel") ?? PARALLEL;
  if (parallel < 1) throw usageError("--parallel must be at least 1.");
  const { lines, flaws } = readLines(file);
  if (!invocation.has("results") && /^\/(dev|proc)\//.test(file))
    throw usageError("A batch that comes from a pipe needs --results FILE.");
  const named = invocation.value("results") ?? `${file.replace(/\.(jsonl?|ndjson)$/, "")}.results.jsonl`;
  const results = new ResultFile(realPath(expandPath(named), "/"));

  const backend = await invocation.openBackend();
  const orchestrator = orchestratorOver(backend);
  const [earlier, drafts]: [(Draft & { job: Job })[], Draft[]] = [[], []];
  for (const draft of missing(invocation, lines, results)) {
    const [job] = (await orchestrator.jobs({ key: draft.request.idempotencyKey })).items;
    if (job) earlier.push({ ...draft, job });
    else drafts.push(draft);
  }
  const cancelling = invocation.has("cancel");
  const ids = earlier.map(({ job }) => job.id);
  const hadWorktrees = [
    ...lines.filter((line) => results.of(line)?.worktree),
    ...earlier.flatMap(({ line, job }) => (job.worktree ? [line] : [])),
  ].map(({ options: { cwd = "." } }) => expandPath(cwd));
  const worktrees = { all: invocation.has("unattended"), parallel, earlier: ids, had: [...new Set(hadWorktrees)] };
  const { toRun = [], hasWorktrees = false } = cancelling
    ? {}
    : await validateAll(backend, file, drafts, flaws, invocation.has("no-worktree") ? undefined : worktrees);
  if (invocation.has("dry-run")) {
    const text = `Of ${lines.length} lines, ${toRun.length} would start, and ${earlier.length} have a job to collect.`;
    return { data: { lines: lines.length, wouldStart: toRun.length, toCollect: earlier.length }, text };
  }
  if (!invocation.has("yes") && !orchestrator.inside) refuseIfPriced(toRun);
  results.tidy(lines);
  if (hasWorktrees)
    output.remark(
      "A line whose result has a `worktree` leaves its work there. `agentctl apply CONVERSATION` brings it here.",
    );
  if (cancelling) await backend.call("cancelTasks", { earlier: ids });

  const pending = new Set([...earlier, ...toRun].map(({ line }) => line));
  for (const result of lines.flatMap((line) => (pending.has(line) ? [] : (results.of(line) ?? []))))
    show(invocation, result, false);
  const open = new Set(ids);
  const [interruption, over] = [invocation.interruption(), new AbortController()];
  const signal = AbortSignal.any([interruption, over.signal]);
  setMaxListeners(0, signal);
  let done = lines.length - pending.size;
  try {
    using bar = progressBar(output, lines.length, done);
    const ended = (result: LineResult): void => {
      if (signal.aborted) return;
      results.add(result);
      open.delete(result.job!);
      show(invocation, result, !cancelling);
      bar.show(++done);
    };
    bar.show(done);
    tellWhatHoldsUp(orchestrator, open, output, signal).catch(() => {});
    await runAndCollect(
      { backend, orchestrator, signal, started: (id) => open.add(id), ended },
      earlier,
      toRun,
      parallel,
    );
  } catch (error) {
    if (!interruption.aborted) throw error;
    const way = "Run this again to collect them and do the rest, or with --cancel to stop them.";
    throw new AgentctlError(
      "operation.cancelled",
      `Interrupted. The jobs that have started go on (${open.size}). ${way}`,
    );
  } finally {
    over.abort();
    results.tidy(lines);
  }
  return summary(invocation, lines, results, toRun.length);
}
