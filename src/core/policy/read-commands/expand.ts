import { readdirSync } from "node:fs";
import type { Word } from "unbash";
import { realPath } from "../paths.ts";
import { hasGlob } from "../script.ts";

const MAX_MATCHES = 2000;
const WILDCARD = "\0";

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Every glob is read as `*`, so this finds at least what any shell would. */
function matchesOf({ parts = [] }: Word, cwd: string): string[] | undefined {
  const pattern = parts
    .map((part) => (part.type === "Glob" ? WILDCARD : "value" in part ? part.value : undefined) ?? "\0\0")
    .join("");
  // Some shells take `**` through every folder, and `.*` to the one above.
  if (pattern.includes(WILDCARD.repeat(2)) || /(^|\/)\.\.?\0/.test(pattern)) return undefined;
  let found = [""];
  for (const part of pattern.split(/(?<=\/)/)) {
    const [head = "", ...rest] = part.replace(/\/$/, "").toLowerCase().split(WILDCARD);
    const fits = (name: string): boolean =>
      name.toLowerCase().startsWith(head) && name.toLowerCase().endsWith(rest.at(-1)!);
    const slash = part.endsWith("/") ? "/" : "";
    found = found.flatMap((start) =>
      rest.length === 0
        ? start + part
        : namesIn(realPath(start || ".", cwd)).flatMap((name) => (fits(name) ? start + name + slash : [])),
    );
    if (found.length > MAX_MATCHES) return undefined;
  }
  // A file that is named like an option would become one.
  return found.some((path) => path.startsWith("-")) ? undefined : [...found, pattern.replaceAll(WILDCARD, "*")];
}

/** The real paths that a word can come to. Undefined if the shell might make something else of it. */
export function pathsIn(word: Word, cwd: string): string[] | undefined {
  // `~name` is a user's home, and in zsh `=name` is a program.
  if (/^(~[^/]|=)/.test(word.value)) return undefined;
  return (hasGlob(word) ? matchesOf(word, cwd) : [word.value])?.map((path) => realPath(path, cwd));
}
