// Agents' instructions are often kept out of git, and an agent needs them in a worktree as much as anywhere.
import { copyFiles } from "./copy-files.ts";
import type { GitCaller } from "./git.ts";
import { type GitPath, statsOf } from "./paths.ts";
import { filesUnder } from "./present-files.ts";

/** Files and folders, at any depth. Settings are not among them, as those can grant rights and hold keys. */
const INSTRUCTIONS = [
  "CLAUDE.md",
  "CLAUDE.local.md",
  ".claude/CLAUDE.md",
  ".claude/CLAUDE.local.md",
  ".claude/rules",
  "AGENTS.md",
  "AGENTS.local.md",
  "AGENTS.override.md",
  "GEMINI.md",
  "QWEN.md",
  ".goosehints",
  ".cursorrules",
  ".cursor/rules",
  ".github/copilot-instructions.md",
  ".github/instructions",
  ".kiro/steering",
  ".junie/guidelines.md",
];

export const isInstruction = (path: GitPath): boolean => INSTRUCTIONS.some((name) => `/${path}/`.includes(`/${name}/`));

/** The instructions that an ignored file or folder is, lies in, or may hold. */
function instructionsAt(entry: GitPath): GitPath[] {
  const path = entry.replace(/\/$/, "");
  return INSTRUCTIONS.flatMap((name) => {
    if (`/${path}/`.includes(`/${name}/`)) return [path];
    const [folder, inner] = name.split("/");
    return inner !== undefined && `/${entry}`.endsWith(`/${folder}/`) ? [entry + inner] : [];
  });
}

export async function findInstructionFiles(from: string, ignored: readonly GitPath[]): Promise<GitPath[]> {
  const wanted = [...new Set(ignored.flatMap(instructionsAt))];
  const present = await Promise.all(wanted.map(async (path) => ((await statsOf(from, path)) ? [path] : [])));
  return present.flat();
}

export async function copyInstructionFiles(from: string, to: string, found: readonly GitPath[], { signal }: GitCaller) {
  for (const folder of await copyFiles(from, to, found, signal))
    await copyFiles(from, to, await filesUnder(from, folder), signal);
}
