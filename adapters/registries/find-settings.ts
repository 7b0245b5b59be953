import { existsSync, lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../machines/domain/failure.ts";
import { invalid, readText } from "../files/jsonc.ts";
import type { Environment } from "../process/which.ts";
import { type Ecosystem, ECOSYSTEMS, type FormatName, type UsersFile } from "./ecosystems.ts";
import type { Settings } from "./formats.ts";

export interface SettingsFile {
  readonly path: string;
  readonly format: FormatName;
  readonly settings: Settings;
  /** Unset for a file of the project. */
  readonly ofUser?: UsersFile;
}

export interface Found {
  readonly ecosystem: Ecosystem;
  /** The project is of this kind. */
  readonly isUsed: boolean;
  readonly files: readonly SettingsFile[];
}

export const ofUserAlone = (found: Found): Found => ({ ...found, files: found.files.filter(({ ofUser }) => ofUser) });

export interface ProjectPlace {
  readonly top: string;
  readonly cwd: string;
}

async function readSettings(path: string, format: FormatName): Promise<Settings> {
  const { FORMATS } = await import("./formats.ts");
  try {
    return FORMATS[format].read(readText(path).replace(/\r\n?/g, "\n"));
  } catch (error) {
    // Further lines quote the file, which may hold a token.
    const [cause = ""] = messageOf(error).replace(`${path}: `, "").split("\n");
    throw invalid(path, `${cause.replace(/[.:]$/, "")}. A sandbox takes its registries from this file, so correct it.`);
  }
}

/** From the top down to the job's directory, and those directly below that. */
function foldersOf({ top, cwd }: ProjectPlace): string[] {
  const above = (folder: string): string[] =>
    folder === top || folder === dirname(folder) ? [folder] : [...above(dirname(folder)), folder];
  const entries = existsSync(cwd) ? readdirSync(cwd, { withFileTypes: true }) : [];
  const below = entries.filter((one) => one.isDirectory() && one.name[0] !== ".");
  return [...above(cwd), ...below.map(({ name }) => join(cwd, name))];
}

/** The settings of the package managers: the user's first, and then the project's, which win. */
export function findSettings(env: Environment, place: ProjectPlace): Promise<Found[]> {
  const folders = foldersOf(place);
  async function find(ecosystem: Ecosystem): Promise<Found> {
    const projects = folders.filter((folder) => ecosystem.manifests.some((name) => existsSync(join(folder, name))));
    const ofUser = ecosystem
      .usersFiles(env)
      .filter(({ path, from = path }) => existsSync(from))
      .map(async (file) => ({
        ...file,
        ofUser: file,
        settings: await readSettings(file.from ?? file.path, file.format),
      }));
    const ofProject = projects
      .flatMap((folder) =>
        Object.entries(ecosystem.projectsFiles).map(([name, format]) => ({ path: join(folder, name), format })),
      )
      // An agent could have made it a link to a file that it may not read.
      .filter(({ path }) => lstatSync(path, { throwIfNoEntry: false })?.isFile())
      // To mend the file may be the very task.
      .map(async (file) => ({ ...file, settings: await readSettings(file.path, file.format).catch(() => ({})) }));
    return { ecosystem, isUsed: projects.length > 0, files: await Promise.all([...ofUser, ...ofProject]) };
  }
  return Promise.all(ECOSYSTEMS.map(find));
}
