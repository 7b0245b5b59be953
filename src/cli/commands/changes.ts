import type { Results } from "../../api/requests.ts";
import { someOf } from "../../text/some-of.ts";
import type { Command } from "../command.ts";
import { fileList, paintPatch } from "../terminal/changes.ts";
import { painterFor } from "../terminal/colour.ts";

export function describeApplied({ conversation, directory, files, marked, notes }: Results["apply"]): string {
  const done =
    files.length > 0
      ? [`Applied ${conversation} to ${directory}:`, fileList(files)]
      : [`${conversation} has changed nothing in ${directory}.`];
  return [...done, ...notes, ...(marked.length > 0 ? [`Resolve the conflict markers in: ${someOf(marked)}`] : [])].join(
    "\n",
  );
}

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

export const apply: Command = {
  name: "apply",
  args: ["CONVERSATION"],
  summary: "Merge a worktree's changes into yours",
  flags: { markers: { help: "Where lines conflict, keep both between markers" } },
  examples: ["agentctl apply claude-1", "agentctl apply claude-1 --markers"],
  async run(invocation) {
    const data = await (await invocation.connect()).apply(invocation.args[0]!, { markers: invocation.has("markers") });
    return { data, text: describeApplied(data) };
  },
};

export const discard: Command = {
  name: "discard",
  args: ["CONVERSATION"],
  summary: "Remove its worktree and branch",
  examples: ["agentctl discard codex-1"],
  async run(invocation) {
    const data = await (await invocation.connect()).discard(invocation.args[0]!);
    const { conversation, worktree, files, notes } = data;
    const ways = [...(files.length > 0 ? [`For its changes: agentctl apply ${conversation}`] : []), ...notes];
    const back =
      ways.length > 0
        ? ["Until `agentctl gc` or `rm` removes the conversation, you can get the work back.", ...ways]
        : [];
    return {
      data,
      text: [`Closed ${conversation}, and removed its worktree and the branch ${worktree.branch}.`, ...back].join("\n"),
    };
  },
};

export const undo: Command = {
  name: "undo",
  args: ["JOB|CONVERSATION"],
  summary: "Take back a turn's changes",
  examples: ["agentctl undo claude-1", "agentctl undo job-3f2a"],
  async run(invocation) {
    const data = await (await invocation.connect()).undo(invocation.args[0]!);
    const { job, directory, files, undone, notes } = data;
    if (files.length === 0) return { data, text: ["Nothing was changed.", ...notes].join(" ") };
    const done = `${undone ? "Undid" : "Brought back"} ${job} in ${directory}:`;
    return { data, text: [done, fileList(files), ...notes, `To take this back: agentctl undo ${job}`].join("\n") };
  },
};
