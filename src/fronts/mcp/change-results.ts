import { type ChangedFile, sizeOf } from "../../../machines/domain/work.ts";
import { cutToBytes } from "../../api/reply.ts";
import type { Results } from "../../api/requests.ts";
import { describeFile, describeSize } from "../../text/changes.ts";
import { someOf } from "../../text/some-of.ts";
import { FEW_FILES, REPLY_LIMIT } from "./fit.ts";
import { result, type ToolResult } from "./results.ts";

const listOf = (files: readonly ChangedFile[]): string =>
  files
    .slice(0, FEW_FILES)
    .map((file) => describeFile(file).join(" "))
    .join("\n");

export function diffResult(
  { files, patch: whole, notes }: Results["diff"],
  offset: number,
  resultBytes: number,
): ToolResult {
  // Half, since JSON's escapes and the list of files take room too.
  const patch = cutToBytes(whole.slice(offset), Math.min(REPLY_LIMIT, Math.floor(resultBytes / 2)));
  const end = offset + patch.length;
  const hint = [
    ...notes,
    ...(end < whole.length ? [`The patch was cut. Call agent_diff with offset ${end} to read on.`] : []),
  ].join(" ");
  const changes = sizeOf(files);
  return result([`Changes: ${describeSize(changes)}.`, listOf(files), patch, hint], {
    changes,
    files: files.slice(0, FEW_FILES),
    patch,
    ...(hint && { hint }),
  });
}

export function applyResult({ files, marked, notes, ...place }: Results["apply"]): ToolResult {
  const toResolve = marked.length > 0 ? [`Resolve the conflict markers in: ${someOf(marked)}.`] : [];
  const [changes, hint] = [sizeOf(files), [...toResolve, ...notes].join(" ")];
  return result([`Applied to ${place.directory}: ${describeSize(changes)}.`, listOf(files), hint], {
    ...place,
    changes,
    files: files.slice(0, FEW_FILES),
    marked,
    ...(hint && { hint }),
  });
}
