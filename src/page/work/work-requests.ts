// What the buttons above a conversation's changes ask for. Each resolves with the sentences that tell what came of it.
import type { ChangedFile } from "../../../machines/domain/work.ts";
import type { Conversation, Job } from "../../api/records.ts";
import type { Results } from "../../api/requests.ts";
import type { ApplyOptions } from "../../api/requests/changes.ts";
import { counted, shownName } from "../../text/changes.ts";
import { get, hasCode, path, post } from "../data/http.ts";
import { ask, confirm } from "../parts/confirm.tsx";

function describeFiles(files: readonly ChangedFile[]): string {
  const kinds = [...Map.groupBy(files, ({ status }) => status)].map(([status, some]) => `${some.length} ${status}`);
  return `${counted(files.length, "file")} (${kinds.join(", ")})`;
}

/** `takesOut` says that all it can do is to take back what an earlier one has brought. */
export async function apply(id: string, options: ApplyOptions, takesOut: boolean): Promise<string[]> {
  const { files, directory, marked, notes } = await post<Results["apply"]>(path`/conversations/${id}/apply`, options);
  const done = takesOut
    ? `Took the work out of ${directory}: ${describeFiles(files)}.`
    : `Applied ${describeFiles(files)} to ${directory}.`;
  return [
    files.length > 0 ? done : `No file has changed in ${directory}.`,
    ...(marked.length > 0 ? [`Resolve the conflict markers in ${marked.map(shownName).join(", ")}.`] : []),
    ...notes,
  ];
}

export async function agreesDespiteRivals(id: string, rivals: readonly string[], verb: string): Promise<boolean> {
  const all = await Promise.all(rivals.map((rival) => get<Conversation>(path`/conversations/${rival}`)));
  const taken = all.filter(({ inCheckout, landed }) => landed ?? (inCheckout?.applied || inCheckout?.outdated));
  const text = `You have already taken the result of ${taken.map((rival) => rival.id).join(" and ")} for the same task. This one would come on top of it.`;
  return taken.length === 0 || confirm({ title: `${verb} ${id} as well?`, text, verb: `${verb} it too` });
}

export const agreesToRevert = (id: string): Promise<boolean> =>
  confirm({
    title: `Take out the last apply of ${id}?`,
    text: "That changes files in your checkout. Your own later edits stay, and you can apply it again.",
    verb: "Take it out",
  });

export async function update(id: string): Promise<string[]> {
  const { branch, files, conflicts, job, notes } = await post<Results["updateWorktree"]>(
    path`/conversations/${id}/update`,
  );
  return [
    `It builds on the tip of ${branch}${files.length > 0 ? `, which has brought ${describeFiles(files)}` : ""}.`,
    ...(job ? [`Its agent resolves the conflicts in ${conflicts.map(shownName).join(", ")}.`] : []),
    ...notes,
  ];
}

/** In the background, since work that conflicts goes back to its agent. The conversation says what comes of it. */
export async function land(id: string, rivals: readonly string[]): Promise<string[]> {
  if (!(await agreesDespiteRivals(id, rivals, "Land"))) return [];
  const text = "That makes one commit of all its work, checks it on the tip of the branch, and moves the branch there.";
  const field = { label: "Branch", placeholder: "the one that it began on" };
  const onto = await ask({ title: `Land ${id}?`, text, verb: "Land", field });
  if (onto === undefined) return [];
  await post(path`/conversations/${id}/land`, { onto: onto || undefined, background: true });
  return ["It was put in the landing queue."];
}

export async function discard(id: string): Promise<string[]> {
  const text =
    "That closes the conversation and removes its worktree and branch. Your checkout stays as it is. The changes can still be read, applied and taken out.";
  if (!(await confirm({ title: `Discard ${id}?`, text, verb: "Discard" }))) return [];
  return [`Discarded ${id}.`, ...(await post<Results["discard"]>(path`/conversations/${id}/discard`)).notes];
}

export async function undo({ id, worktree }: Conversation, { id: job, turn, undone = false }: Job): Promise<string[]> {
  const verb = undone ? "Redo" : "Undo";
  const where = worktree ? "its worktree, and none in your checkout" : "your checkout";
  const text = `That changes files in ${where}. Your own later edits stay, and it can be taken back.`;
  if (!(await confirm({ title: `${verb} turn ${turn} of ${id}?`, text, verb }))) return [];
  const undoWith = (others?: "undo" | "keep") =>
    post<Results["undo"]>(path`/jobs/${job}/undo`, { undone: !undone, others });
  const { files, directory, notes } = await undoWith().catch(async (error: Error) => {
    if (!hasCode(error, "changes.unsure")) throw error;
    const listed = error.message.slice(0, error.message.lastIndexOf("\n"));
    const agreed = await confirm({ title: "Take these back too?", text: listed, verb: "Take them back" });
    return undoWith(agreed ? "undo" : "keep");
  });
  if (files.length === 0) return ["Nothing was changed.", ...notes];
  return [`${undone ? "Redid" : "Undid"} turn ${turn}: ${counted(files.length, "file")} in ${directory}.`, ...notes];
}
