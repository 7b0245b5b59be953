// In the user's own checkout, a change is known to be the agent's only if one of its tools has said that it made it.
import { basename, dirname, join, relative, resolve } from "node:path";
import { contentsOf, storeContent } from "../../../adapters/git/blobs.ts";
import { differs, type Edit } from "../../../adapters/git/changes.ts";
import { withLineEndsOf, withPlainLineEnds } from "../../../adapters/git/line-ends.ts";
import { type GitPath, gitPathOf, within } from "../../../adapters/git/paths.ts";
import type { Store } from "../../../adapters/git/store.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import type { ToolUpdate } from "../../../machines/domain/events.ts";
import { realPath, withSlashes } from "../policy/paths.ts";
import type { JournalReader } from "../runtime/step.ts";

/** With no `oldText`, the tool has written the whole file. With neither text, it has only named the file. */
interface ToolEdit {
  readonly path: GitPath;
  readonly oldText?: string;
  readonly newText?: string;
}

const EDITING: readonly ToolUpdate["kind"][] = ["edit", "delete", "move"];

const asBytes = (text: unknown): string | undefined =>
  typeof text === "string" ? withPlainLineEnds(gitPathOf(text)) : undefined;

/** Of the job and all below it, in the order of their calls. */
export function toolEditsOf({ events, conversations }: JournalReader, job: JobRow, top: string): ToolEdit[] {
  const calls = new Map<string, ToolUpdate & { readonly conversation: string }>();
  for (const event of events.all({ path: job.path }, 0, ["tool"])) {
    const key = event.type === "tool" && `${event.job} ${event.toolCallId}`;
    if (!key) continue;
    const earlier = calls.get(key);
    const hasDiff = event.content?.some((item) => isRecord(item) && item.type === "diff");
    calls.set(key, { ...earlier, ...event, content: hasDiff ? event.content : earlier?.content });
  }
  const made = [...calls.values()].filter(({ kind, status }) => EDITING.includes(kind) && status !== "failed");
  return made.flatMap(({ conversation, status, content = [], locations = [] }) => {
    const diffs = content.filter((item) => isRecord(item) && item.type === "diff");
    const items = (diffs.length > 0 ? diffs : status === "completed" ? locations : []).filter(isRecord);
    return items.flatMap(({ path, oldText, newText }) => {
      if (typeof path !== "string") return [];
      const file = resolve(conversations.get(conversation)?.cwd ?? top, path);
      const real = join(realPath(dirname(file), "/"), basename(file));
      return {
        path: gitPathOf(withSlashes(relative(top, real))),
        oldText: asBytes(oldText),
        newText: asBytes(newText),
      };
    });
  });
}

/** The file as the tools alone would have left it. One edit that does not fit is left out. */
function replayed(before: string, after: string, edits: readonly ToolEdit[]): string {
  const ways = (["replace", "replaceAll"] as const).map((method) =>
    edits.reduce(
      (text, { oldText, newText = "" }) => (oldText ? text[method](oldText, () => newText) : newText),
      before,
    ),
  );
  return ways.find((text) => text.trimEnd() === after.trimEnd()) ?? ways[0]!;
}

/** `own` is what the agent's tools have done. `unsure` are the files in which anything else has changed. */
export async function splitByTools(store: Store, edits: readonly Edit[], tools: readonly ToolEdit[]) {
  const byPath = Map.groupBy(tools, ({ path }) => path);
  const isNamed = within(tools.filter(({ newText }) => newText === undefined).map(({ path }) => path));
  const [own, unsure] = [[] as Edit[], [] as GitPath[]];
  for (const edit of edits) {
    const { path } = edit;
    const [before, after] = byPath.has(path) ? await contentsOf(store, [edit.before, edit.after]) : [];
    const plainAfter = withPlainLineEnds(after ?? "");
    const text = before === undefined ? undefined : replayed(withPlainLineEnds(before), plainAfter, byPath.get(path)!);
    if (isNamed(path) || text?.trimEnd() === plainAfter.trimEnd()) own.push(edit);
    else {
      unsure.push(path);
      if (text === undefined || !edit.before || !edit.after) continue;
      const oid = await storeContent(store, withLineEndsOf(before!, text));
      own.push({ path, before: edit.before, after: { ...edit.before, oid } });
    }
  }
  return { own: own.filter(differs), unsure };
}
