// What becomes of an agent's start in a folder that is not trusted.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { readText } from "../../files/jsonc.ts";
import { findCheckout } from "../../git/find-checkout.ts";
import type { Launch } from "../adapter.ts";
import { distrustOf } from "./folder-trust.ts";
import { inHome } from "./needs.ts";

/** In characters. A one-shot CLI gets the text as one argument. */
const LONGEST_INSTRUCTIONS = 30_000;

type Start = Pick<Launch, "agent" | "approve" | "program" | "project" | "quirks">;

/** From the top of the checkout down. What is in the home itself is the user's own. */
function pathsIn(directory: string, names: readonly string[], { program }: Start): string[] {
  const folders = foldersUpFrom(directory);
  return folders
    .slice(0, folders.indexOf(findCheckout(directory) ?? directory) + 1)
    .filter((folder) => folder !== inHome(program, "."))
    .toReversed()
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter((path) => existsSync(path));
}

/** A sandbox puts one in the place of settings that are not there. */
const isEmptyFolder = (path: string): boolean => statSync(path).isDirectory() && readdirSync(path).length === 0;

/** A link must not bring a file from outside the checkout to the model. */
function instructionsIn(file: string, project: string): string[] {
  try {
    const isInside = realpathSync(file).startsWith(realpathSync(findCheckout(project) ?? project) + sep);
    return isInside ? [`The project's instructions, from ${file}:\n\n${readText(file).replaceAll("\0", "")}`] : [];
  } catch {
    return [];
  }
}

const settingsThatItLoads = (start: Start): string | undefined =>
  pathsIn(start.program.cwd, start.quirks.startsFrom ?? [], start).find((path) => !isEmptyFolder(path));

/** Whether such a start would be without the repository's settings, or be refused for them. */
export function isKeptFromSettings(start: Start): boolean {
  const { startsFrom, ruleSources } = start.quirks;
  if ((!startsFrom && !ruleSources) || !distrustOf(start)) return false;
  try {
    return !startsFrom || settingsThatItLoads(start) !== undefined;
  } catch {
    return true;
  }
}

/** Throws if the agent would run what the repository names. */
export function termsOfFolder(start: Start): { readonly instructions?: string; readonly notice?: string } {
  const { agent, project, quirks } = start;
  if (!quirks.startsFrom && !quirks.ruleSources) return {};
  const distrust = distrustOf(start);
  if (!distrust) return {};
  const named = settingsThatItLoads(start);
  if (named !== undefined)
    throw new AgentctlError(
      "agent.unsupported",
      `${agent} may run the hooks and MCP servers that ${named} names, which it must not, since ${distrust.cause}. Use claude, codex or gemini, which can be kept from that, or move it away.`,
    );
  // From the user's checkout, so that an author cannot instruct its reviewer.
  const texts = pathsIn(project, quirks.instructionFiles ?? [], start).flatMap((file) => instructionsIn(file, project));
  return {
    instructions: texts.join("\n\n").slice(0, LONGEST_INSTRUCTIONS),
    ...(distrust.isFault && {
      notice: `${agent} loads no settings of the repository: ${distrust.cause}. Correct that file.`,
    }),
  };
}
