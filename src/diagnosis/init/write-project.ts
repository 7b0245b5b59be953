import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { applyEdits, modify, parse, parseTree } from "jsonc-parser";
import { foldersUpFrom } from "../../../adapters/files/folders-up.ts";
import { invalid, type Path } from "../../../adapters/files/jsonc.ts";
import { isPlaceholder } from "../../../adapters/files/placeholders.ts";
import { replaceFile } from "../../../adapters/files/replace-file.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { validateConfig } from "../../core/config/file.ts";
import { changeTrust, findProject, type Project } from "../../core/config/project.ts";
import { ownFile } from "../../programs.ts";

export interface Needs {
  readonly check: string;
  readonly hosts: readonly string[];
  readonly env: readonly string[];
}

/** The project's file in this folder, if it has one. Throws if it must not be written. */
export function writableProject(userConfig: string, folder: string): { file: string; project: Project | undefined } {
  const file = join(folder, ".agentctl.json");
  const found = findProject(userConfig, folder);
  const project = found?.file === file ? found : undefined;
  if (isPlaceholder(file))
    throw invalid(
      file,
      "a sandbox that is at work in this checkout holds that name. Try again when its job has ended.",
    );
  // Whoever has committed the link would choose which of the user's files is changed.
  if (project?.trust !== "trusted" && lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink())
    throw invalid(
      file,
      "is a link, and is not trusted. Remove it, or read it with `agentctl trust --dry-run` and trust it.",
    );
  return { file, project };
}

/** A path from the project holds on everyone's machine, so the project's own installation goes first. */
function schemaFrom(folder: string): string {
  const installed = foldersUpFrom(folder)
    .map((above) => join(above, "node_modules/agentctl/dist/config.schema.json"))
    .find((file) => existsSync(file));
  return installed ? relative(folder, installed).replaceAll("\\", "/") : pathToFileURL(ownFile("#config-schema")).href;
}

function withNeeds(stored: string, { check: before, sandbox = {} }: Project["settings"], needs: Needs): string {
  const indent = /^[ \t]+(?=")/m.exec(stored)?.[0] ?? "  ";
  const eol = stored.includes("\r\n") ? "\r\n" : "\n";
  const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length, eol };
  // Whatever is new goes first, where its comma cannot come between another entry and that one's comment.
  const options = { formattingOptions, getInsertionIndex: () => 0, isArrayInsertion: true };
  const additions = (["env", "hosts"] as const).flatMap((key) =>
    [...new Set(needs[key])]
      .filter((item) => !sandbox[key]?.includes(item))
      .map((item): [Path, string] => [["sandbox", key, 0], item])
      .reverse(),
  );
  const changes: [Path, string][] = before === needs.check ? additions : [...additions, [["check"], needs.check]];
  const start = parseTree(stored, [], { allowEmptyContent: true })
    ? stored
    : `${stored.replace(/[^\n]$/, `$&${eol}`)}{}${eol}`;
  return changes.reduce((text, [path, value]) => applyEdits(text, modify(text, path, value, options)), start);
}

/** Keeps the file's other keys and its comments. It is trusted afterwards only if it holds nothing of a stranger's. */
export function writeProject(userConfig: string, folder: string, needs: Needs): { file: string; trusted: boolean } {
  const { file, project } = writableProject(userConfig, folder);
  const stored = project?.text ?? `${JSON.stringify({ $schema: schemaFrom(folder) }, null, 2)}\n`;
  const text = withNeeds(stored, project?.settings ?? {}, needs);
  validateConfig(parse(text, [], { allowTrailingComma: true }), () => "Nothing was written");
  try {
    if (!project) replaceFile(file, text, 0o666);
    else if (text !== project.text) replaceFile(realpathSync(file), text, statSync(file).mode);
  } catch (error) {
    throw invalid(file, `cannot be written (${messageOf(error)}). It is as it was.`);
  }
  if (project && project.trust !== "trusted") return { file, trusted: false };
  // Another program may have written the file since.
  const trusted = changeTrust(userConfig, folder, "pin").text === text;
  if (!trusted) changeTrust(userConfig, folder, "revoke");
  return { file, trusted };
}
