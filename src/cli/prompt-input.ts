import { createReadStream, fstatSync } from "node:fs";
import type { Readable } from "node:stream";
import { decodeText } from "../../adapters/files/decode-text.ts";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import { expandPath } from "../home.ts";
import { usageError } from "./command.ts";

async function readText(stream: Readable, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      // UTF-16 takes twice the room. The core has the exact limit; this one stops an endless input.
      if ((bytes += chunk.length) > 2 * MAX_BYTES.prompt + 2) break;
    }
  } catch (error) {
    throw usageError(`Cannot read ${name}: ${messageOf(error)}.`);
  }
  if (bytes > 2 * MAX_BYTES.prompt + 2)
    throw new AgentctlError("limit.size", `${name} is larger than 8 MiB, the limit for a prompt.`);
  const text = decodeText(Buffer.concat(chunks));
  if (text === undefined) throw usageError(`${name} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.`);
  // Where only some lines end in CRLF, as in a diff, that is part of the content.
  return /(?<!\r)\n/.test(text) ? text : text.replace(/\r\n?/g, "\n");
}

/** A program that spawns us often leaves stdin open and silent, so unasked we read only what a shell would set up. */
export function stdinIsRedirected(): boolean {
  const stats = fstatSync(0);
  return stats.isFIFO() || stats.isFile();
}

/** The words on the command line, then stdin for `-`, then the file. */
export async function readPrompt(
  words: readonly string[],
  file: string | undefined,
): Promise<{ prompt: string; usedStdin: boolean }> {
  const nothingGiven = words.length === 0 && file === undefined;
  if (nothingGiven && !stdinIsRedirected())
    throw usageError("The prompt is missing. Give it as an argument, with --file, or on stdin with -.");
  const endsInDash = words.at(-1) === "-";
  const usedStdin = nothingGiven || endsInDash || file === "-";
  const parts = [
    (endsInDash ? words.slice(0, -1) : words).join(" "),
    usedStdin ? await readText(process.stdin, "stdin") : "",
    file === undefined || file === "-" ? "" : await readText(createReadStream(expandPath(file)), file),
  ];
  return { prompt: parts.filter((part) => part !== "").join("\n\n"), usedStdin };
}
