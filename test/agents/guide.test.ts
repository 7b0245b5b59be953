import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { repository } from "../support/repo.ts";
import { test } from "../support/sandbox.ts";
import { BIN, launcher, ROOT } from "../support/workspace.js";
import { withRealAgents } from "./setup.ts";

const slugify = (...steps) =>
  `export const slugify = (title) =>\n  title\n    .toLowerCase()\n${steps.map((step) => `    .${step}`).join("\n")};\n`;
const [SPLIT, DROP] = ['normalize("NFD")', String.raw`replace(/\p{M}/gu, "")`];
const [DASHES, TRIM] = ['replace(/[^a-z0-9]+/g, "-")', 'replace(/^-|-$/g, "")'];

const PROJECT = {
  "slugify.mjs": slugify(DASHES),
  "slugify.test.mjs": `import assert from "node:assert";
import { slugify } from "./slugify.mjs";
assert.equal(slugify("Crème brûlée"), "creme-brulee");
`,
};

const edit = (text, before) => ({
  call: "Edit",
  input: { file_path: "slugify.mjs", old_string: `.${before}`, new_string: `.${text}\n    .${before}` },
});
const SCRIPTS = {
  "agentctl check": [edit(DROP, DASHES), { say: "The marks were split off but not removed. They are now." }],
  "drop accents": [
    { call: "Read", input: { file_path: "slugify.mjs" } },
    edit(SPLIT, DASHES),
    { tool: "agent", input: { agent: "codex", prompt: "Review the uncommitted diff." } },
    { say: "slugify now normalises its input, and Codex has no objection." },
  ],
  "Review the uncommitted": [{ shell: "git diff", sandboxed: true }, { say: "No objection." }],
  "trim dashes": [
    { call: "Edit", input: { file_path: "slugify.mjs", old_string: DASHES, new_string: `${DASHES}\n    .${TRIM}` } },
    { say: "Dashes at the ends are trimmed." },
  ],
};

/** Without what differs from run to run: ids, times, costs, folders, and whether a check's second round is a job of its own. */
const steady = (text) =>
  text
    .replace(/job-\w+|(?<=branch agentctl\/)[\w-]+/g, "ID")
    .replace(/(\/tmp|\/home)\/\S+/g, "PATH")
    .replace(/\d+ jobs/g, "N jobs")
    .replace(/~?\d+\.\d+ USD/g, "COST")
    .replace(/\b(\d+(\.\d+)?(ms|[smh]))+\b/g, "TIME");

test("the guide's commands do what it shows", async ({ w }) => {
  await withRealAgents(w, SCRIPTS);
  repository(w.cwd, PROJECT);
  writeFileSync(join(w.folder, "bin/agentctl"), launcher(process.execPath, BIN), { mode: 0o700 });
  const guide = readFileSync(join(ROOT, "docs/guide.md"), "utf8");
  const steps = [...guide.matchAll(/^\$ (.*)\n((?:(?!\$ |```).*\n)*)/gm)];
  for (const [, command, shown] of steps) {
    const { code, stdout } = await w.start([], { program: ["sh", "-c", `${command} 2>&1`], input: "" }).done;
    const lines = steady(shown)
      .split("\n")
      .filter((line) => line.trim() !== "" && line.trim() !== "…");
    expect({ command, code, lines: steady(stdout).split("\n") }).toEqual({
      command,
      code: 0,
      lines: expect.arrayContaining(lines),
    });
  }
  expect(readFileSync(w.path("slugify.mjs"), "utf8")).toBe(slugify(SPLIT, DROP, DASHES, TRIM));
});
