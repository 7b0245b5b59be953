// Whether an agent may load what a repository names: its hooks, its MCP servers and its other settings.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as toml from "smol-toml";
import { z } from "zod";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { readJsonc, readText } from "../../files/jsonc.ts";
import type { Launch } from "../adapter.ts";
import { codexSettingsOf } from "./codex-needs.ts";
import { geminiHomeOf } from "./gemini-rules.ts";
import type { Place } from "./needs.ts";

/** By folder, whether the user trusts it. */
type Marks = Map<string, boolean>;

function codexMarks(place: Place): Marks {
  const Projects = z.record(z.string(), z.object({ trust_level: z.string().optional() })).default({});
  const projects = Object.entries(Projects.parse(toml.parse(codexSettingsOf(place).replace(/^\uFEFF/, "")).projects));
  return new Map(projects.flatMap(([path, { trust_level: level }]) => (level ? [[path, level === "trusted"]] : [])));
}

function geminiMarks(place: Place): Marks {
  const file = place.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(geminiHomeOf(place), "trustedFolders.json");
  const value = existsSync(file) ? readJsonc(file, readText(file)).value : undefined;
  const levels = Object.entries(z.record(z.string(), z.string()).default({}).parse(value));
  return new Map(levels.map(([path, level]) => [path, level !== "DO_NOT_TRUST"]));
}

type Where = Pick<Launch, "approve" | "program" | "project">;

/** Why the folder is not trusted, if it is not. A mark for one vendor's agent holds for all. The nearest counts, and a worktree has that of its checkout. */
export function distrustOf({
  approve,
  program,
  project,
}: Where): { readonly cause: string; readonly isFault?: true } | undefined {
  if (approve === "none" || approve === "reads") return { cause: `the mode is "${approve}"` };
  for (const [file, read] of [
    ["Codex's config.toml", codexMarks],
    ["Gemini's trustedFolders.json", geminiMarks],
  ] as const)
    try {
      const marks = read(program);
      const isMarked = (folder: string): boolean =>
        marks.get(foldersUpFrom(folder).find((above) => marks.has(above)) ?? "") === false;
      if ([program.cwd, project].some(isMarked)) return { cause: `${file} marks the folder as untrusted` };
    } catch {
      return { cause: `${file} cannot be parsed, and may mark the folder as untrusted`, isFault: true };
    }
  return undefined;
}

export const trustsFolder = (where: Where): boolean => distrustOf(where) === undefined;
