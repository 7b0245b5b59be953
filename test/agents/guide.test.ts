// With PICTURE=FILE this also saves the guide's plan as the page shows it. `npm run picture` does so for the README.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { open } from "../browser/setup.ts";
import { fakeForge } from "../pull-requests/fake-forge.ts";
import { test } from "../support/sandbox.ts";
import { BIN, launcher, ROOT } from "../support/workspace.js";
import { withRealAgents } from "./setup.ts";

const PROJECT = {
  "package.json": '{ "scripts": { "test": "node --test" } }\n',
  "slugify.mjs": 'export const slugify = (title) =>\n  title\n    .toLowerCase()\n    .replace(/[^a-z0-9]+/g, "-");\n',
  "slugify.test.mjs": `import assert from "node:assert";
import { slugify } from "./slugify.mjs";
assert.equal(slugify("Hello World"), "hello-world");
`,
};
const ACCENTS = `import assert from "node:assert";
import { slugify } from "./slugify.mjs";
assert.equal(slugify("Crème brûlée"), "creme-brulee");
`;

const edit = (old_string, new_string) => [
  { call: "Read", input: { file_path: "slugify.mjs" } },
  { call: "Edit", input: { file_path: "slugify.mjs", old_string, new_string } },
];
const after = (step, next) => edit(step, `${step}\n    .${next}`);
const SCRIPTS = {
  "[agentctl reviewer]": [{ say: JSON.stringify({ findings: [] }) }],
  "agentctl check": [...after('normalize("NFD")', String.raw`replace(/\p{M}/gu, "")`), { say: "Accents are dropped." }],
  "at most 60": [...after("toLowerCase()", "slice(0, 60)"), { say: "A slug has at most 60 characters." }],
  "task 1 of": [
    { shell: `cat > accents.test.mjs <<'END'\n${ACCENTS}END` },
    ...after("toLowerCase()", 'normalize("NFD")'),
    { say: "The title is normalised." },
  ],
  "task 2 of": [...after('"-")', 'replace(/^-|-$/g, "")'), { say: "Dashes at the ends are trimmed." }],
  "task 3 of": [{ shell: "echo 'slugify makes a URL of a title.' > README.md" }, { say: "It is described." }],
  "task 4 of": [{ say: "How long may a slug be?" }],
  "add a licence": [
    { shell: "echo MIT > LICENSE" },
    { tool: "agent", input: { agent: "codex", prompt: "Look at the new file." } },
    { say: "The licence is added, and Codex has no objection." },
  ],
  "Look at the new file": [{ shell: "cat LICENSE", sandboxed: true }, { say: "No objection." }],
};

/** Without what differs from run to run: ids, Codex's handles, times, costs, folders, the forge's address and the width of columns. */
const steady = (text) =>
  text
    .replace(/(job|plan)-\w+|\b[0-9a-f]{7,}\b/g, "ID")
    .replace(/(\/tmp|\/home)\/\S+|https?:\S+/g, "PLACE")
    .replace(/~?\d+\.\d+ USD/g, "COST")
    .replace(/\b(\d+(\.\d+)?(ms|[smh]))+\b/g, "TIME")
    .replace(/codex-\d+/g, "codex")
    .replace(/ +/g, " ");

async function savePicture(w, path) {
  const page = await open(w, `#/plan/${(await w.json("wait", "TODO.md")).data.id}`);
  await page.setViewportSize({ width: 1200, height: 430 });
  await page.shows(/4 of 4 landed/);
  // The guide's project is in /home/me.
  await page.getByText(w.cwd).evaluate((line, folder) => {
    line.textContent = line.textContent.replace(folder, "/home/me");
  }, w.folder);
  await page.screenshot({ path });
}

test.for([
  ["README.md", 3],
  ["docs/guide.md", 4],
])("the commands of %s do what it shows", { timeout: 600_000 }, async ([file, tasks], { w }) => {
  const text = readFileSync(join(ROOT, file), "utf8");
  await withRealAgents(w, SCRIPTS);
  const git = w.repository({ ...PROJECT, "TODO.md": /```markdown\n([^`]*)/.exec(text)[1] });
  for (const setting of ["user.name Someone", "user.email someone@example.invalid"])
    git(["config", ...setting.split(" ")]);
  // The forge's proxy is for gh alone. The agents keep the one that refuses everything.
  const { HTTP_PROXY, HTTPS_PROXY } = w.env;
  const forge = await fakeForge(w, git, "gh");
  const toForge = `NO_PROXY= HTTP_PROXY=${w.env.HTTP_PROXY} HTTPS_PROXY=${w.env.HTTPS_PROXY}`;
  Object.assign(w.env, { HTTP_PROXY, HTTPS_PROXY });
  writeFileSync(join(w.folder, "bin/agentctl"), launcher(process.execPath, BIN), { mode: 0o700 });

  for (const [, command, shown] of text.matchAll(/^\$ (.*)\n((?:(?!\$ |```).*\n)*)/gm)) {
    const proxy = command.startsWith("agentctl pr") ? toForge : "";
    const { code, stdout } = await w.start([], { program: ["sh", "-c", `exec 2>&1; ${proxy} ${command}`], input: "" })
      .done;
    const lines = steady(shown)
      .split("\n")
      .filter((line) => line.trim() !== "" && line.trim() !== "…");
    expect({ command, code, lines: steady(stdout).split("\n") }).toEqual({
      command,
      code: 0,
      lines: expect.arrayContaining(lines),
    });
  }
  expect(forge.requests).toMatchObject([{ branch: "agentctl/todo", isDraft: false }]);
  expect(forge.remote(["rev-list", "--count", "main..agentctl/todo"])).toBe(String(tasks));
  expect(git(["log", "--format=%b", "agentctl/todo"])).toContain("The title is normalised.\n\nAccents are dropped.");
  if (process.env.PICTURE && tasks === 4) await savePicture(w, join(ROOT, process.env.PICTURE));
});
