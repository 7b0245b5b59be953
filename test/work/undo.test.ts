import { chmodSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { edit, project, read, sh } from "../support/git-work.ts";
import { test } from "../support/in-process.ts";
import { filesIn, numbered, shell, work } from "../support/repo.ts";

/** The agent's own tool changes a numbered line, and says so. */
const byTool = (w, file, line, text) => [
  shell(edit(file, line, text)),
  {
    update: {
      sessionUpdate: "tool_call",
      toolCallId: file,
      title: "Edit",
      kind: "edit",
      status: "completed",
      content: [
        { type: "diff", path: w.path(file), oldText: `${line - 1}\n${line}\n`, newText: `${line - 1}\n${text}\n` },
      ],
    },
  },
];

/** During the turn, someone writes a new file, and a line in the file that the agent edits. */
const shared = (w) =>
  w.run("run", "fake", [
    ...byTool(w, "a", 2, "two"),
    ...byTool(w, "b", 2, "two"),
    shell(`echo mine > notes; ${edit("a", 11, "mine")}`),
  ]);

test("what the agent's own tools have changed is undone with no question", async ({ w }) => {
  project(w);
  await w.run("run", "fake", byTool(w, "a", 2, "two"));
  expect([(await w.json("undo", "fake-1")).data.undone, read(w, "a")]).toEqual([true, numbered()]);
});

test("with no terminal, other changes are listed and nothing is undone", async ({ w }) => {
  project(w);
  await shared(w);
  const before = filesIn(w.cwd);
  expect([await w.json("undo", "fake-1"), filesIn(w.cwd)]).toMatchObject([
    {
      code: 1,
      error: { code: "changes.unsure", message: expect.stringContaining("\n  a\n  notes (would be deleted)\n") },
    },
    before,
  ]);
});

test.for([
  ["n\r", { a: numbered({ 11: "mine" }), b: numbered(), notes: "mine\n" }],
  ["y\r", { a: numbered(), b: numbered() }],
])("at a terminal, the answer %j decides on them", async ([answer, expected], { w }) => {
  project(w);
  await shared(w);
  const before = filesIn(w.cwd);
  const undo = w.start(["undo", "fake-1"], { terminal: true });
  await expect.poll(() => undo.stdout).toContain("Take these back too? [y/N]");
  undo.type(answer);
  expect([(await undo.done).code, filesIn(w.cwd)]).toEqual([0, expected]);
  await w.run("undo", "fake-1");
  expect(filesIn(w.cwd)).toEqual(before);
});

test("after a no, --yes takes back the rest, and one more undo brings back all", async ({ w }) => {
  project(w);
  await shared(w);
  const [before, undo] = [filesIn(w.cwd), w.start(["undo", "fake-1"], { terminal: true })];
  await expect.poll(() => undo.stdout).toContain("[y/N]");
  undo.type("n\r");
  await undo.done;
  await w.run("undo", "fake-1", "--yes");
  expect(filesIn(w.cwd)).toEqual({ a: numbered(), b: numbered() });
  await w.run("undo", "fake-1");
  expect(filesIn(w.cwd)).toEqual(before);
});

test("named files are undone one by one, and each can be brought back", async ({ w }) => {
  project(w);
  await work(w, `${edit("a", 2, "two")}; ${edit("b", 2, "two")}`);
  const undo = async (...paths) => [
    (await w.json("undo", "fake-1", "--", ...paths)).data.undone,
    ...["a", "b"].map((name) => read(w, name).includes("two")),
  ];
  expect([await undo("a"), await undo("b"), await undo("a")]).toEqual([
    [false, false, true],
    [true, false, false],
    [false, true, false],
  ]);
});

test("a small ignored file comes back, private as it was, and a large one is named", async ({ w }) => {
  project(w, { ".gitignore": ".env\ndata\n", key: "key\n" });
  w.write(".env", "KEY=1\n");
  w.write("data/large", "x".repeat(2 ** 20));
  for (const name of [".env", "key"]) chmodSync(w.path(name), 0o600);
  await work(w, "rm -r .env key data");
  expect((await w.run("diff", "fake-1")).stdout).not.toContain("KEY");
  expect((await w.json("undo", "fake-1", "--yes")).data.notes).toEqual([
    expect.stringMatching(/^Not brought back.*: data$/),
  ]);
  expect([read(w, ".env"), ...[".env", "key"].map((name) => statSync(w.path(name)).mode & 0o777)]).toEqual([
    "KEY=1\n",
    0o600,
    0o600,
  ]);
});

test("a turn that makes more files than a record holds is undone, and the rest is named", async ({ w }) => {
  project(w);
  const id = await w.background("run", "fake", [shell(edit("a", 2, "two")), { until: "../go" }]);
  await expect.poll(() => read(w, "a")).toContain("two");
  mkdirSync(w.path("many"));
  for (let count = 0; count < 20_001; count++) writeFileSync(w.path(`many/${count}`), "");
  w.write("../go");
  await w.run("wait", id);
  const { notes } = (await w.json("undo", id, "--yes")).data;
  expect([read(w, "a"), sh(w, "ls many | wc -l"), notes]).toEqual([
    numbered(),
    "2",
    [expect.stringMatching(/^Left out.*many\//)],
  ]);
});
