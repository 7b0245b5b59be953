// The kernel tells only the program that it refuses. So its output is searched, and the user told why and what would allow it.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { z } from "zod";
import { listeningPorts } from "../../../../adapters/sandbox/sockets.ts";
import type { ToolUpdate } from "../../../../machines/domain/events.ts";
import { covers, isVisible, ruleFor, type SandboxPolicy, splitHost } from "../../../../machines/domain/sandbox.ts";
import { realPathIfUsable } from "../../policy/paths.ts";
import type { JobSite } from "../job-site.ts";
import { explainPath, explainUnlistedHost } from "./explain.ts";

const NOTICES_PER_JOB = 3;
const READ_LENGTH = 64 * 1024;
const REFUSED_WRITE = /^(.{0,500})read-only file system(.{0,500})$/gim;
const REFUSED_READ =
  /^(.{0,500})(?:no such file(?: or directory)?|permission denied|directory nonexistent)(.{0,500})$/gim;
const REFUSED_CONNECTION = /^.{0,500}(?:ECONNREFUSED|connection refused|failed to connect).{0,500}$/gim;

const told = new WeakMap<JobSite, Set<string>>();

/** Programs quote the path, or else put it last before the system's words. */
function pathsIn(output: string, refusal: RegExp, cwd: string): string[] {
  return [...output.matchAll(refusal)].slice(0, 100).flatMap(([, before = "", after = ""]) => {
    const quoted = [...`${before} ${after}`.matchAll(/(?<!\w)['"‘]([^'"’]+)['"’]/g)].at(-1)?.[1];
    const named = quoted ?? /(\S+): $/.exec(before)?.[1] ?? /: (\S+)$/.exec(after)?.[1];
    return (named && realPathIfUsable(named, cwd)) || [];
  });
}

/** Where the user has a file that the sandbox lacks: at that very path, or in the checkout that a worktree was made from. */
function usersOwn({ paths }: SandboxPolicy, path: string): string[] {
  const origins = paths.flatMap(({ path: origin, leadsTo }) =>
    leadsTo !== undefined && covers(leadsTo, path) && !existsSync(path) ? join(origin, relative(leadsTo, path)) : [],
  );
  return [path, ...origins].filter((one) => !isVisible(ruleFor(paths, one)) && existsSync(one));
}

/** The ports that the refusals name, on which something of the user's listens. */
function usersPorts({ hosts }: SandboxPolicy, output: string): number[] {
  const named = new Set(
    output
      .match(REFUSED_CONNECTION)
      ?.join("\n")
      .match(/(?<=:|port )\d{4,5}\b/gi)
      ?.map(Number),
  );
  const isUnlisted = (port: number): boolean => !hosts.some((host) => splitHost(host).port === port);
  return named.size === 0 ? [] : listeningPorts().filter((port) => named.has(port) && isUnlisted(port));
}

export function noteRefusals(job: JobSite, whole: string): void {
  const { sandbox, sandboxed } = job.settings;
  const notices = told.get(job) ?? new Set();
  if (!sandbox || notices.size >= NOTICES_PER_JOB) return;
  const [output, { cwd }] = [whole.slice(-READ_LENGTH), job.conversation];
  const paths = [
    ...pathsIn(output, REFUSED_WRITE, cwd),
    ...pathsIn(output, REFUSED_READ, cwd).flatMap((path) => usersOwn(sandbox, path)),
  ];
  const texts = [
    ...usersPorts(sandbox, output).map((port) => explainUnlistedHost(`localhost:${port}`)),
    // An agent may have a sandbox of its own, which refuses more.
    ...paths
      .map((path) => explainPath(sandbox.paths, sandboxed, path))
      .flatMap(({ access, text }) => (access === "write" ? [] : text)),
  ];
  for (const text of texts) {
    if (notices.has(text) || notices.size >= NOTICES_PER_JOB) continue;
    told.set(job, notices.add(text));
    job.notice(`Sandbox: ${text}`);
  }
}

const TextContent = z.object({ content: z.object({ text: z.string() }) });

export const outputOf = ({ content = [] }: ToolUpdate): string =>
  content.flatMap((part) => TextContent.safeParse(part).data?.content.text ?? []).join("\n");
