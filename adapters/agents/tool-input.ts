import type { ApprovalKind } from "../../machines/domain/approval.ts";
import { isRecord } from "../wire/message.ts";

const names = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));
/** `file_path`, `filePath` and `filepath` are one name. */
const plain = (field: string): string => field.replaceAll("_", "").toLowerCase();

const PATHS = names(
  `path paths filepath filepaths filename absolutepath notebookpath dirpath source destination oldpath newpath`,
);
const REMARKS = "description justification reason instruction explanation";
const OF_COMMANDS = names(`${REMARKS} command cmd cwd workdir directory dirpath`);
const OF_FILES =
  names(`${REMARKS} content text diff oldstring newstring oldtext newtext newsource cellid celltype editmode pages
  pattern query glob include type outputmode`);
const KNOWN_FIELDS: Partial<Record<ApprovalKind, ReadonlySet<string>>> = {
  execute: OF_COMMANDS,
  ...Object.fromEntries(["read", "search", "edit", "delete", "move"].map((kind) => [kind, OF_FILES])),
};

const areTexts = (value: unknown): boolean => [value].flat().every((item) => typeof item === "string");
/** A number or a switch names no place and no program. */
const saysLittle = (value: unknown): boolean =>
  typeof value === "object" ? Object.keys(value ?? {}).length === 0 : typeof value !== "string" || value === "";

/** The directory that a tool's input names for its command, as written. */
export function namedDirectory(input: unknown): string | undefined {
  const given = isRecord(input) ? (input.cwd ?? input.workdir ?? input.directory ?? input.dir_path) : undefined;
  return typeof given === "string" ? given : undefined;
}

/** The paths in a tool's input, or in one of its locations or diffs. */
export function pathsIn(holder: unknown): string[] {
  const fields = Object.entries(isRecord(holder) ? holder : {});
  const named = fields.filter(([field, value]) => PATHS.has(plain(field)) && areTexts(value));
  // A search can leave the directory by its glob alone.
  const globs = fields.filter(
    ([field, value]) =>
      /^(pattern|glob|include)$/.test(field) && typeof value === "string" && /^[/~]|\.\.\//.test(value),
  );
  return [...named, ...globs].flatMap(([, value]) => value as string | string[]).filter((path) => path !== "");
}

/** Names each part of a command's or a file tool's input that could say where it goes, in a way that we do not know. */
export function unknownPartsOf(kind: ApprovalKind, input: unknown, explained: readonly string[] = []): string[] {
  const known = KNOWN_FIELDS[kind];
  if (!known || saysLittle(input)) return [];
  if (!isRecord(input)) return ["an input that is not understood"];
  const isKnown = (field: string, value: unknown): boolean =>
    explained.includes(field) ||
    saysLittle(value) ||
    (areTexts(value) && (known.has(plain(field)) || (kind !== "execute" && PATHS.has(plain(field)))));
  return Object.entries(input).flatMap(([field, value]) =>
    isKnown(field, value) ? [] : `the unknown input "${field.slice(0, 60)}"`,
  );
}
