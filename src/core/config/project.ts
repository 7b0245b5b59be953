import { hash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { invalid, readText } from "../../../adapters/files/jsonc.ts";
import { isPlaceholder } from "../../../adapters/files/placeholders.ts";
import { readBoundedFile } from "../../../adapters/files/read-file.ts";
import { replaceFile } from "../../../adapters/files/replace-file.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import type { Trust } from "../../api/records.ts";
import { readChecked } from "./file.ts";
import { locatePlugin, MAX_PLUGIN_BYTES } from "./plugins.ts";
import { ConfigFile } from "./schema.ts";

export const PROJECT_FILE = ".agentctl.json";

/** By a project file's path: the hash that the file had when the user trusted it. */
const Pins = z.record(z.string(), z.string());

export interface Project {
  readonly file: string;
  readonly text: string;
  readonly settings: ConfigFile;
  readonly trust: "trusted" | "changed" | "untrusted";
}

function projectFile(start: string): string | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    const has = (name: string): boolean => existsSync(join(folder, name)) && !isPlaceholder(join(folder, name));
    if (has(PROJECT_FILE)) return join(folder, PROJECT_FILE);
    if (dirname(folder) === folder || has(".git")) return undefined;
  }
}

const pinsFile = (userConfig: string): string => join(dirname(userConfig), "trusted.json");

export function readPins(userConfig: string | null): z.output<typeof Pins> {
  return userConfig !== null && existsSync(pinsFile(userConfig)) ? readChecked(Pins, pinsFile(userConfig)) : {};
}

/** An undefined pin is taken out. */
export function writePins(userConfig: string, changes: Readonly<Record<string, string | undefined>>): void {
  const pins = pinsFile(userConfig);
  const content = JSON.stringify({ ...readPins(userConfig), ...changes }, null, 2);
  try {
    mkdirSync(dirname(pins), { recursive: true, mode: 0o700 });
    replaceFile(pins, `${content}\n`);
  } catch (error) {
    throw invalid(pins, `cannot be written (${messageOf(error)}). Nothing was changed.`);
  }
}

export const pinOfText = (text: string): string => hash("sha256", text);

/** The hash covers the plugins' own files, or a commit could change the code under a name that is trusted. */
function hashOf({ file, text, settings }: Omit<Project, "trust">): string {
  const modules = (settings.plugins ?? []).map((name) => {
    try {
      return readBoundedFile(locatePlugin(name, file), { maxBytes: MAX_PLUGIN_BYTES }).toString("base64");
    } catch {
      // `loadPlugin` refuses such a module too, so no code runs that the hash does not cover.
      return null;
    }
  });
  return hash("sha256", JSON.stringify([text, ...modules]));
}

export function findProject(userConfig: string | null, root: string): Project | undefined {
  const file = projectFile(root);
  if (file === undefined) return undefined;
  // Read once, so that what is hashed is what is used.
  const text = readText(file);
  const found = { file, text, settings: readChecked(ConfigFile, file, text) };
  const pin = readPins(userConfig)[file];
  return { ...found, trust: pin === undefined ? "untrusted" : pin === hashOf(found) ? "trusted" : "changed" };
}

export function changeTrust(userConfig: string, cwd: string, change: "show" | "pin" | "revoke"): Trust {
  const project = findProject(userConfig, existsSync(cwd) ? realpathSync.native(cwd) : cwd);
  if (!project)
    throw new AgentctlError("usage.invalid", `There is no ${PROJECT_FILE} in ${cwd}, or above it in its repository.`);
  const { file, text, settings } = project;
  const sha256 = hashOf(project);
  if (change !== "show") writePins(userConfig, { [file]: change === "pin" ? sha256 : undefined });
  const trusted = change === "show" ? project.trust === "trusted" : change === "pin";
  return { file, sha256, trusted, adds: Object.keys(settings).filter((key) => key !== "$schema"), text };
}
