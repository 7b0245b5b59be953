import { z } from "zod";
import type { ToolUpdate } from "../../../machines/domain/events.ts";
import type { LiveJob } from "../actors/job.ts";
import { realPathIfUsable } from "../policy/paths.ts";
import { explainPath } from "./explain.ts";

const NOTICES_PER_JOB = 3;
const READ_LENGTH = 64 * 1024;
const REFUSAL = /^(.{0,500})read-only file system(.{0,500})$/gim;

const told = new WeakMap<LiveJob, Set<string>>();

/** Programs quote the path, or else put it last before the system's words. */
function pathIn(before: string, after: string): string | undefined {
  const quoted = [...`${before} ${after}`.matchAll(/(?<!\w)['"‘]([^'"’]+)['"’]/g)].at(-1)?.[1];
  return quoted ?? /(\S+): $/.exec(before)?.[1] ?? /: (\S+)$/.exec(after)?.[1];
}

/** The kernel tells only the program that it refuses. So its output is searched, and the user told why and what would allow it. */
export function noteRefusedWrites(job: LiveJob, output: string): void {
  const { sandbox, sandboxed } = job.settings;
  if (!sandbox) return;
  const paths = told.get(job) ?? new Set();
  for (const [, before, after] of output.slice(-READ_LENGTH).matchAll(REFUSAL)) {
    const named = pathIn(before!, after!);
    const path = named === undefined ? undefined : realPathIfUsable(named, job.conversation.cwd);
    if (paths.size >= NOTICES_PER_JOB) return;
    if (path === undefined || paths.has(path)) continue;
    const { access, text } = explainPath(sandbox.paths, sandboxed, path);
    // An agent may have a sandbox of its own, which refuses more.
    if (access === "write") continue;
    told.set(job, paths.add(path));
    job.notice(`Sandbox: ${text}`);
  }
}

const TextContent = z.object({ content: z.object({ text: z.string() }) });

export const outputOf = ({ content = [] }: ToolUpdate): string =>
  content.flatMap((part) => TextContent.safeParse(part).data?.content.text ?? []).join("\n");
