import { readBoundedFile } from "../../../adapters/files/read-file.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import type { DiffPlace } from "../../../machines/domain/approval.ts";
import { isVisible, ruleFor, type SandboxPolicy } from "../../../machines/domain/sandbox.ts";
import { isInside, realPath } from "./paths.ts";
import type { Policy } from "./policy.ts";

const CONTEXT_LINES = 3;
const CONTEXT_LENGTH = 1200;
const MAX_FILES = 20;

function placeIn(text: string, oldText: unknown): DiffPlace | undefined {
  if (typeof oldText !== "string" || oldText === "")
    return { line: 1, before: "", after: "", replacesLines: text.replace(/\n$/, "").split("\n").length };
  const at = text.indexOf(oldText);
  if (at === -1) return undefined;
  const [above, below] = [text.slice(0, at).split("\n"), text.slice(at + oldText.length).split("\n")];
  const occurrences = text.split(oldText).length - 1;
  const [before, after] = [above.slice(-CONTEXT_LINES - 1), below.slice(0, CONTEXT_LINES + 1)];
  // In a minified file, the lines around would bury the change.
  const isShort = before.join("").length + after.join("").length <= CONTEXT_LENGTH;
  return {
    line: above.length - (isShort ? before.length - 1 : 0),
    before: isShort ? before.join("\n") : "",
    after: isShort ? after.join("\n") : "",
    ...(occurrences > 1 && { occurrences }),
  };
}

function placeOf(
  { path, oldText }: Record<string, unknown>,
  { roots, cwd }: Policy,
  sandbox: SandboxPolicy | undefined,
): DiffPlace | undefined {
  try {
    const file = realPath(path as string, cwd);
    // What lies outside, or is hidden, is not the asker's to be shown.
    return isInside(roots, file) && (!sandbox || isVisible(ruleFor(sandbox.paths, file)))
      ? placeIn(readBoundedFile(file).toString().replaceAll("\r\n", "\n"), oldText)
      : undefined;
  } catch {
    return undefined;
  }
}

/** Agents send a change without its surroundings. This finds each in its file, so never call it within a step. */
export function withPlaces(content: readonly unknown[], policy: Policy, sandbox?: SandboxPolicy): unknown[] {
  return content.map((block, index) =>
    isRecord(block) && block.type === "diff"
      ? { ...block, place: index < MAX_FILES ? placeOf(block, policy, sandbox) : undefined }
      : block,
  );
}
