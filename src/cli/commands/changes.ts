import { shellWords } from "../../../adapters/process/shell-words.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import { followStarted } from "../../api/followed-job.ts";
import type { Results } from "../../api/requests.ts";
import type { UndoOptions } from "../../api/requests/changes.ts";
import { someOf } from "../../text/some-of.ts";
import { type Command, usageError } from "../command.ts";
import { collectHint } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { seeThrough } from "../see-through.ts";
import { describeApplied, fileList, paintPatch } from "../terminal/changes.ts";
import { painterFor } from "../terminal/colour.ts";
import { askYesOrNo } from "../terminal/dialogues.ts";
import { type Dialogue, openKeyboard } from "../terminal/keyboard.ts";

export const diff: Command = {
  name: "diff",
  args: ["JOB|CONVERSATION"],
  summary: "Show what it has changed",
  flags: { stat: { help: "List the files, without the patch" } },
  examples: ["agentctl diff claude-1", "agentctl diff job-3f2a --stat", "agentctl diff codex-2 > fix.patch"],
  async run(invocation) {
    const stat = invocation.has("stat");
    const data = await (await invocation.connect()).diff(invocation.args[0]!, { stat });
    for (const note of data.notes) invocation.output.remark(note);
    if (stat) return { data, text: fileList(data.files) };
    if (data.files.length === 0) invocation.output.remark(fileList([]));
    return { data, verbatim: process.stdout.isTTY ? paintPatch(data.patch, painterFor(process.stdout)) : data.patch };
  },
};

function conflictsFrom(invocation: Invocation): "mine" | "theirs" | undefined {
  const [side, other] = (["mine", "theirs"] as const).filter((flag) => invocation.has(flag));
  if (other) throw usageError("Give --mine or --theirs, not both. To choose file by file, name the paths.");
  return side;
}

export const apply: Command = {
  name: "apply",
  args: ["CONVERSATION", "[PATH...]"],
  summary: "Merge a worktree's changes into yours",
  flags: {
    markers: { help: "Where lines conflict, keep both between markers" },
    mine: { help: "Settle conflicts with your side" },
    theirs: { help: "Settle conflicts with the agent's side" },
    revert: { help: "Take the last apply out again" },
    force: { help: "Whatever its verdicts, and on another branch too" },
  },
  examples: [
    "agentctl apply claude-1",
    "agentctl apply claude-1 -- src/parser.ts",
    "agentctl apply claude-1 --markers",
    "agentctl apply claude-1 --revert",
  ],
  async run(invocation) {
    const [[id, ...paths], conflicts] = [invocation.args, conflictsFrom(invocation)];
    const [markers, revert, force] = ["markers", "revert", "force"].map((flag) => invocation.has(flag));
    const options = { paths, cwd: process.cwd(), markers, conflicts, revert, force };
    const data = await (await invocation.connect()).apply(id!, options);
    return { data, text: describeApplied(data, revert) };
  },
};

export const update: Command = {
  name: "update",
  args: ["CONVERSATION"],
  summary: "Bring a worktree up to your branch",
  flags: { background: { help: "Do not wait while its agent resolves a conflict" } },
  examples: ["agentctl update claude-1"],
  async run(invocation) {
    const [{ output }, orchestrator] = [invocation, await invocation.connect()];
    const data = await orchestrator.updateWorktree(invocation.args[0]!);
    const { conversation, branch, files, conflicts, notes, job } = data;
    const text = [
      files.length + conflicts.length > 0
        ? `Brought ${conversation} up to ${branch}:\n${fileList(files)}`
        : `${conversation} is up to date with ${branch}.`,
      ...(conflicts.length > 0 ? [`In conflict: ${someOf(conflicts)}`] : []),
      ...notes,
    ].join("\n");
    if (job === undefined) return { data, text };
    if (invocation.has("background")) return { data, text: `${text}\nIts agent resolves that. ${collectHint([job])}` };
    output.remark(`${text}\nIts agent resolves that.`);
    const following = { single: true, streamReply: true, signal: invocation.interruption() };
    const { error, exit } = await seeThrough(
      invocation,
      orchestrator,
      {},
      [await followStarted(orchestrator, job)],
      following,
    );
    return { data, error, exit };
  },
};

export const discard: Command = {
  name: "discard",
  args: ["CONVERSATION"],
  summary: "Remove its worktree and branch",
  examples: ["agentctl discard codex-1"],
  async run(invocation) {
    const data = await (await invocation.connect()).discard(invocation.args[0]!);
    const { conversation, worktree, keptBranch, files, notes } = data;
    const removed = worktree.branch ? `worktree${keptBranch ? "" : ` and the branch ${worktree.branch}`}` : "clone";
    const ways = [...(files.length > 0 ? [`For its changes: agentctl apply ${conversation}`] : []), ...notes];
    const back =
      ways.length > 0
        ? ["Until `agentctl gc` or `rm` removes the conversation, you can get the work back.", ...ways]
        : [];
    return {
      data,
      text: [`Closed ${conversation}, and removed its ${removed}.`, ...back].join("\n"),
    };
  },
};

/** At a terminal, the user decides on what may not be the agent's. */
async function undoAsking(invocation: Invocation): Promise<Results["undo"]> {
  const [orchestrator, [id, ...paths]] = [await invocation.connect(), invocation.args];
  const undoWith = (others: UndoOptions["others"]) => orchestrator.undo(id!, { paths, cwd: process.cwd(), others });
  return undoWith(invocation.has("yes") ? "undo" : undefined).catch(async (error: unknown) => {
    const { code, message } = failureOf(error);
    const terminal = code === "changes.unsure" ? openKeyboard(invocation.output, false) : undefined;
    if (!terminal) throw error;
    const listed = message.slice(0, message.lastIndexOf("\n"));
    const ask = (dialogue: Dialogue) =>
      askYesOrNo(dialogue, "Not known to be the agent's", listed, "Take these back too");
    const agreed = await terminal.converse(ask, invocation.interruption()).finally(() => terminal.close());
    return undoWith(agreed ? "undo" : "keep");
  });
}

export const undo: Command = {
  name: "undo",
  args: ["JOB|CONVERSATION", "[PATH...]"],
  summary: "Take back a turn's changes",
  flags: { yes: { short: "y", help: "Also those that are not known to be the agent's" } },
  examples: ["agentctl undo claude-1", "agentctl undo job-3f2a --yes", "agentctl undo claude-1 -- src/parser.ts"],
  async run(invocation) {
    const data = await undoAsking(invocation);
    const [{ job, directory, files, undone, notes }, paths] = [data, invocation.args.slice(1)];
    if (files.length === 0) return { data, text: ["Nothing was changed.", ...notes].join(" ") };
    const done = `${paths.length > 0 ? "Changed these files of" : undone ? "Undid" : "Brought back"} ${job} in ${directory}:`;
    const again = shellWords(["agentctl", "undo", job, ...(paths.length > 0 ? ["--", ...paths] : [])]);
    return { data, text: [done, fileList(files), ...notes, `To take this back: ${again}`].join("\n") };
  },
};
