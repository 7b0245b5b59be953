import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, createScanner, findNodeAtLocation, modify, parse, parseTree } from "jsonc-parser";
import { readText } from "../../../adapters/files/jsonc.ts";
import { replaceFile } from "../../../adapters/files/replace-file.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { validateConfig, readConfigFile } from "./file.ts";

function formattingOf(text: string) {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  return { insertSpaces: indent[0] === " ", tabSize: indent.length, eol: text.includes("\r\n") ? "\r\n" : "\n" };
}

/** Cuts out the entry and one comma. jsonc-parser's own removal takes the comments around it too. */
function without(text: string, name: string): string {
  const { offset, length } = findNodeAtLocation(parseTree(text, [], { allowTrailingComma: true })!, [
    "agents",
    name,
  ])!.parent!;
  const scanner = createScanner(text, true);
  scanner.setPosition(offset + length);
  scanner.scan();
  const comma = scanner.getTokenOffset();
  const rest =
    text[comma] === "," ? text.slice(offset + length, comma) + text.slice(comma + 1) : text.slice(offset + length);
  const before = text.slice(0, offset);
  // A comma left before the brace is one that we allow.
  return /\n[ \t]*$/.test(before) && /^[ \t]*\r?\n/.test(rest)
    ? before.replace(/[ \t]*$/, "") + rest.replace(/^[ \t]*\r?\n/, "")
    : before + rest;
}

/** Adds an agent's entry, or with `undefined` removes it. Comments stay, and a file that we cannot read is not touched. */
export function editAgent(file: string, name: string, entry: object | undefined): void {
  const exists = existsSync(file);
  const present = exists && Object.hasOwn(readConfigFile(file).agents ?? {}, name);
  if (entry && present)
    throw new AgentctlError(
      "usage.invalid",
      `${file} already has an agent "${name}". Remove it first, or edit the file.`,
    );
  if (!entry && !present)
    throw new AgentctlError(
      "agent.unknown",
      `${file} has no agent "${name}". A preset cannot be removed; one that is not installed is not offered.`,
    );

  const stored = exists ? readText(file) : "";
  const text = parseTree(stored, [], { allowEmptyContent: true })
    ? stored
    : `${stored}${/[^\n]$/.test(stored) ? "\n" : ""}{}\n`;
  // First in the list, where the comma that it needs cannot come between another entry and its comment.
  const options = { formattingOptions: formattingOf(text), getInsertionIndex: () => 0 };
  const edited = entry ? applyEdits(text, modify(text, ["agents", name], entry, options)) : without(text, name);
  validateConfig(parse(edited, [], { allowTrailingComma: true }), () => "Nothing was changed");
  try {
    // The real file, so that a link into a repository of dotfiles stays a link.
    const target = exists ? realpathSync(file) : file;
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    replaceFile(target, edited, exists ? statSync(target).mode : 0o600);
  } catch (error) {
    throw new AgentctlError("config.invalid", `${file} cannot be written (${messageOf(error)}). It is as it was.`);
  }
}
