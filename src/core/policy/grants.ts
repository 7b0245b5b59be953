import { dirname, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { shellWords } from "../../../adapters/process/shell-words.ts";
import type { ApprovalKind, GrantScope } from "../../../machines/domain/approval.ts";
import { isOrdinaryFile } from "./governing.ts";
import { isFitToKeep, narrowWords } from "./narrow.ts";
import { isWithin } from "./paths.ts";
import type { Policy } from "./policy.ts";
import { hasGlob, type SimpleCommand, valuesOf } from "./script.ts";
import { beginsWith } from "./shell.ts";

/** For these programs, so many leading words say what is done, and the rest only to what. Any other is granted as it stands. */
const TASKS: readonly (readonly [RegExp, number])[] = [
  [/^(npm|pnpm|yarn) (run|run-script) \w/, 3],
  [/^(npm|pnpm|yarn) (test|t|ci)( |$)/, 2],
  [/^(cargo|go|dotnet|swift|mix) (build|check|clippy|fmt|test|vet)( |$)/, 2],
  [/^(make|just|mvn|gradle|\.\/gradlew) \w[\w:.-]*( |$)/, 2],
  [/^git (add|commit)( |$)/, 2],
  [/^npx (eslint|jest|prettier|tsc|vitest)( |$)/, 2],
  [/^(uv|poetry) run (mypy|pytest|ruff)( |$)/, 3],
  [/^python3? -m (pytest|unittest)( |$)/, 3],
  [/^(eslint|jest|mypy|pytest|ruff|tsc|vitest)( |$)/, 1],
];

/** The like of a command, unless a learned rule would never be proposed for it. */
export function scopeOfCommand(
  command: SimpleCommand,
  directories: readonly (string | undefined)[],
  roots: readonly string[],
): GrantScope | undefined {
  const words = valuesOf(command);
  const text = shellWords(words);
  if (command.some(hasGlob) || !isFitToKeep(text)) return undefined;
  if (!directories.every((directory) => narrowWords(words, directory, roots))) return undefined;
  const length = TASKS.find(([pattern]) => pattern.test(text))?.[1];
  return length === undefined ? { words, exact: true } : { words: words.slice(0, length) };
}

/** The folders of these files, unless a learned rule would never be proposed for them. */
export function scopesOfFiles(kind: ApprovalKind, real: readonly string[], policy: Policy): GrantScope[] | undefined {
  if (real.length === 0 || !real.every((path) => isOrdinaryFile(path, policy))) return undefined;
  const folderOf = (path: string): string =>
    relative(
      policy.roots.findLast((root) => isWithin(root, path))!,
      dirname(path),
    );
  const folders = [...new Set(real.map((path) => folderOf(path) || "."))];
  return folders.every(isFitToKeep) ? folders.map((folder) => ({ kind, folder })) : undefined;
}

export function covers(granted: GrantScope, wanted: GrantScope): boolean {
  return "words" in granted && "words" in wanted && !granted.exact
    ? !wanted.exact && beginsWith(wanted.words, granted.words)
    : isDeepStrictEqual(granted, wanted);
}

export function describeScope(scope: GrantScope): string {
  if ("host" in scope) return `any connection to ${scope.host}`;
  if ("folder" in scope) return `any ${scope.kind} of a file directly in ${scope.folder}/`;
  return `\`${shellWords(scope.words)}\`${scope.exact ? "" : " with any arguments"}`;
}

export const describeScopes = (scopes: readonly GrantScope[]): string =>
  [...new Set(scopes.map(describeScope))].join(" and ");
