import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/commands/index.ts";
import { parse } from "../../src/cli/parse.ts";
import { ROOT } from "../support/workspace.js";

const MANUAL = ["README.md", ...globSync("docs/*.md", { cwd: ROOT })];
const read = (file) => readFileSync(join(ROOT, file), "utf8");

const anchorsOf = (file) =>
  [...read(file).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("the manual has at most 25,000 words", () => {
  expect(MANUAL.flatMap((file) => read(file).match(/\S+/g)).length).toBeLessThanOrEqual(25_000);
});

test.for([...MANUAL, "CHANGELOG.md", "ARCHITECTURE.md"])("the links of %s lead somewhere", (file) => {
  const broken = [...read(file).matchAll(/]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(file), path) : file;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("every command that the manual shows is well formed", () => {
  const shown = MANUAL.flatMap((file) => [...read(file).matchAll(/^(?:\$ )?agentctl ([^#|<\n]*)/gm)])
    .map(([, line]) => line.trim())
    .filter((line) => !line.endsWith("."))
    .map((line) => line.match(/"[^"]*"|\S+/g));
  expect(shown.length).toBeGreaterThan(30);
  expect(shown.filter((words) => parse(words, COMMANDS).problem)).toEqual([]);
});
