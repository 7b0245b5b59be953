import { isAbsolute, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import picomatch from "picomatch";
import type { PermissionRequest } from "../../../adapters/agents/adapter.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import type { ApprovalKind } from "../../../machines/domain/approval.ts";
import { expandPath } from "../../home.ts";
import { directoryOf, narrowCommand, narrowWords } from "./narrow.ts";
import { isWithin, realPath, withSlashes } from "./paths.ts";
import type { AnyRule, Policy } from "./policy.ts";
import { hasGlob, type SimpleCommand, valuesOf } from "./script.ts";
import { beginsWith, leadingWords, mayRun } from "./shell.ts";

export const kindsOf = ({ kind, alsoKinds = [] }: PermissionRequest): ApprovalKind[] => [kind, ...alsoKinds];

export const nameOf = ({ name, match, kind }: AnyRule): string => name ?? `rule ${match ?? kind}`;

/** The usual file systems there ignore case, so a deny rule must too. */
const IGNORES_CASE = process.platform === "win32" || process.platform === "darwin";

function globMatches(glob: string, path: string, roots: readonly string[], nocase = false): boolean {
  const pattern = withSlashes(glob.startsWith("~") ? expandPath(glob) : glob);
  const fits = (candidate: string): boolean =>
    picomatch.isMatch(withSlashes(candidate), pattern, { dot: true, nocase });
  if (!isAbsolute(pattern)) return roots.some((root) => isWithin(root, path) && fits(relative(root, path) || "."));
  // The folder that the glob begins with may be a link, as /tmp is on macOS.
  const { base, glob: rest } = picomatch.scan(pattern, { unescape: true });
  const real = realPath(base, "/");
  const below = isWithin(real, path) ? resolve(base, relative(real, path)) : undefined;
  return fits(path) || (rest === "" ? path === real : fits(below ?? "."));
}

function isThatFile(match: string, real: readonly string[], roots: readonly string[]): boolean {
  return new Set(real).size === 1 && roots.some((root) => real[0] === resolve(root, match));
}

export const urlIn = (input: unknown): string => (isRecord(input) && typeof input.url === "string" ? input.url : "");

/** A folder stands for all that is in it, and a name with no slash before its end is found at any depth. */
function asInGitignore(match: string): string[] {
  const glob = withSlashes(match).replace(/(?<=.)\/+$/, "");
  const placed = glob.includes("/") || glob.startsWith("~") ? glob : `**/${glob}`;
  return [match, placed, `${placed.replace(/\/$/, "")}/**`];
}

/** When in doubt, a deny rule matches. */
export function denies(
  { kind, match, exact, regex }: AnyRule,
  request: PermissionRequest,
  { roots, cwd }: Policy,
): boolean {
  const { command, title, input, paths, tool } = request;
  if (kind === "other" && regex !== undefined) return tool !== undefined && new RegExp(regex).test(tool);
  if (!kindsOf(request).includes(kind)) return false;
  if (regex !== undefined && kind === "execute")
    return mayRun(command ?? title, (words) => new RegExp(regex).test(words.join(" ")));
  if (regex !== undefined)
    return request.kind === kind && request.host === undefined && new RegExp(regex, "i").test(urlIn(input));
  if (match === undefined) return true;
  if (kind === "execute") {
    const lead = leadingWords(match)!;
    return exact
      ? isDeepStrictEqual(narrowCommand(command ?? "", directoryOf(input, cwd), roots), lead)
      : mayRun(command ?? title, (words) => beginsWith(words, lead));
  }
  const real = paths.map((path) => realPath(path, cwd));
  if (exact) return isThatFile(match, real, roots);
  const globs = asInGitignore(match);
  return [...real, ...paths.map((path) => expandPath(path, cwd))].some((path) =>
    globs.some((glob) => globMatches(glob, path, roots, IGNORES_CASE)),
  );
}

export function allowsPaths({ match, exact }: AnyRule, real: readonly string[], roots: readonly string[]): boolean {
  if (match === undefined) return true;
  if (exact) return isThatFile(match, real, roots);
  return real.length > 0 && real.every((path) => globMatches(match, path, roots));
}

/** An exact command is judged again each time, since a link or its directory may have come to lead outside. */
export function allowsCommand(
  { match, exact }: AnyRule,
  command: SimpleCommand,
  directories: readonly (string | undefined)[],
  roots: readonly string[],
): boolean {
  const [words, lead] = [valuesOf(command), leadingWords(match!)!];
  if (!exact) return beginsWith(words, lead);
  return (
    isDeepStrictEqual(words, lead) &&
    !command.some(hasGlob) &&
    directories.every((directory) => narrowWords(words, directory, roots) !== undefined)
  );
}
