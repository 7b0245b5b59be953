import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { decodeText } from "../../../adapters/files/decode-text.ts";
import { canonical } from "../../../adapters/receipts/signature.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { RunOptions } from "../../api/orchestrator.ts";
import { namesOf, SETTINGS } from "../../api/settings.ts";
import { didYouMean } from "../../api/suggest.ts";
import { usageError } from "../command.ts";

const OPTIONS = ["agent", "prompt", "cwd", "repo", "ref", ...namesOf(SETTINGS), "schema"] as const;
const KEYS: readonly string[] = ["id", ...OPTIONS];

export interface Line {
  readonly number: number;
  /** From its content, so that it keeps its result when other lines come, go or move. */
  readonly key: string;
  /** The user's own label. */
  readonly id: string | number | undefined;
  /** Their values are for the core to check. */
  readonly options: Pick<RunOptions, (typeof OPTIONS)[number]>;
}

export interface Flaw {
  readonly number: number;
  readonly message: string;
}

function readText(file: string): string {
  let text: string | undefined;
  try {
    text = decodeText(readFileSync(file));
  } catch (error) {
    throw usageError(`${file} cannot be read (${messageOf(error).split(",")[0]}).`);
  }
  if (text === undefined) throw usageError(`${file} is not text. Save it as UTF-8.`);
  return text;
}

function flawIn(value: unknown): string | undefined {
  if (!isRecord(value)) return 'It must be one object, such as {"agent": "claude", "prompt": "…"}.';
  const unknown = Object.keys(value).find((key) => !KEYS.includes(key));
  if (unknown !== undefined)
    return `There is no key "${unknown}".${didYouMean(unknown, KEYS) || ` A line takes: ${KEYS.join(", ")}.`}`;
  const missing = ["agent", "prompt"].find((key) => value[key] === undefined);
  if (missing) return `"${missing}" is missing.`;
  if ("cwd" in value && "repo" in value) return 'Give "cwd" or "repo", not both.';
  if ("cwd" in value && (typeof value.cwd !== "string" || value.cwd === "")) return '"cwd" must be a path.';
  return "id" in value && !["string", "number"].includes(typeof value.id)
    ? '"id" must be text or a number.'
    : undefined;
}

export function readLines(file: string): { readonly lines: Line[]; readonly flaws: Flaw[] } {
  const [lines, flaws]: [Line[], Flaw[]] = [[], []];
  const seen = new Map<string, number>();
  for (const [index, text] of readText(file)
    .split(/\r\n?|\n/)
    .entries()) {
    if (text.trim() === "") continue;
    const number = index + 1;
    try {
      // Tools that write JSON lines often fill an empty column with null.
      const parsed: unknown = JSON.parse(text);
      const value = isRecord(parsed)
        ? Object.fromEntries(Object.entries(parsed).filter(([, field]) => field !== null))
        : parsed;
      const message = flawIn(value);
      if (message) throw new Error(message);
      const content = canonical(value);
      // Two lines that say the same are two jobs.
      seen.set(content, (seen.get(content) ?? 0) + 1);
      const { id, ...options } = value as Line["options"] & Pick<Line, "id">;
      lines.push({ number, key: hash("sha256", `${seen.get(content)} ${content}`).slice(0, 24), id, options });
    } catch (error) {
      flaws.push({
        number,
        message: error instanceof SyntaxError ? `It is not JSON (${error.message}).` : messageOf(error),
      });
    }
  }
  if (lines.length + flaws.length === 0) throw usageError(`${file} has no lines. Each job is one line of JSON.`);
  return { lines, flaws };
}
