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

/** A mark for one vendor's agent holds for all. The nearest counts, and a worktree has that of its checkout. */
export function trustsFolder({ approve, program, project }: Pick<Launch, "approve" | "program" | "project">): boolean {
  if (approve === "none" || approve === "reads") return false;
  return [codexMarks, geminiMarks].every((read) => {
    try {
      const marks = read(program);
      return [program.cwd, project].every(
        (folder) => marks.get(foldersUpFrom(folder).find((above) => marks.has(above)) ?? "") !== false,
      );
    } catch {
      // Its own agent refuses to start with such a file, and says why.
      return true;
    }
  });
}
