import { execFileSync, spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  globSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "./workspace.js";

/** The released commits that first stored each format, in their order. */
export const RELEASES = {
  1: "df82cc57610577726d1ac30ba102869c2ec60b48",
  2: "513f8c0feb5ba5c5ad4a67f55410a0929eb617b3",
};

/** False in a shallow clone, or a copy without git's history. */
export const hasCommit = (commit) => spawnSync("git", ["cat-file", "-e", commit], { cwd: ROOT }).status === 0;

/** The manual tells programs to expect error codes, event types and modes that they do not know. */
const OPEN_LISTS = [
  [/^type ErrorCode = .*$/m, "type ErrorCode = any;"],
  [/^type EventBody = /m, '$&{ type: "question_asked" | "question_resolved" } | '],
  [/^type ApproveMode = /m, '$&"edits" | '],
];

function extendOpenLists(folder) {
  for (const file of globSync(join(folder, "dist/library/*.d.ts")))
    for (const [list, longer] of OPEN_LISTS) writeFileSync(file, readFileSync(file, "utf8").replace(list, longer));
}

/**
 * Builds a released commit with today's packages, once for each install of them. Returns its folder.
 * A package that only a release imports therefore stays a devDependency.
 */
export function buildRelease(commit) {
  const folder = join(ROOT, "node_modules/.cache/releases", commit);
  if (existsSync(folder)) return folder;
  // The build reads TypeScript, which its tools leave alone under node_modules.
  const draft = mkdtempSync(join(tmpdir(), "agentctl-release-"));
  execFileSync("tar", ["-x"], {
    cwd: draft,
    input: execFileSync("git", ["archive", commit], { cwd: ROOT, maxBuffer: Infinity }),
  });
  symlinkSync(join(ROOT, "node_modules"), join(draft, "node_modules"));
  execFileSync(process.execPath, [join(ROOT, "node_modules/.bin/tsdown")], { cwd: draft, stdio: "pipe" });
  extendOpenLists(draft);
  for (const part of ["bin", "dist", "package.json"])
    cpSync(join(draft, part), join(`${folder}.draft`, part), { recursive: true });
  renameSync(`${folder}.draft`, folder);
  rmSync(draft, { recursive: true });
  return folder;
}
