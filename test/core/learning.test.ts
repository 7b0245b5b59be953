import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { ruleMachine } from "../../machines/rule.ts";
import { lessonOf } from "../../src/core/learning/evidence.ts";
import { createOrchestrator } from "../../src/index.ts";
import { watchTransitions } from "../support/coverage.ts";
import { test } from "../support/test.ts";

/** An orchestrator on the user's own config, and a way to have one request answered in a new conversation. */
async function learner(w) {
  const asker = async ({ ask, prompt }) => String(await ask(JSON.parse(prompt)));
  const agents = await createOrchestrator({ home: w.home, config: true, agents: { asker } });
  onTestFinished(() => agents.close());
  async function ask(request, answer = "allow", { by = "terminal", cwd = w.cwd } = {}) {
    const prompt = JSON.stringify(typeof request === "string" ? { kind: "execute", title: request } : request);
    const job = await agents.run({ agent: "asker", prompt, cwd, inbox: true });
    for await (const { type, approval } of job.events({ types: ["approval_requested", "approval_resolved"] })) {
      if (type === "approval_resolved") return approval.answeredBy;
      if (approval.answer === null) await agents.answer(approval.id, answer, by);
    }
  }
  const thrice = async (...args) => [await ask(...args), await ask(...args), await ask(...args)];
  return { agents, ask, thrice };
}

test("a rule goes through its whole life, and through every transition of its chart", async ({ w }) => {
  const unwalked = watchTransitions(ruleMachine);
  const { agents, ask } = await learner(w);
  await ask("npm test");
  await ask("npm test", "allow", { by: "callback" });
  expect(await agents.rules()).toEqual([]);
  const [{ id }] = await agents.scanRules();
  const change = (type, more) =>
    agents.changeRule(id, { type, ...more }).then(
      ({ state, version }) => `${state} ${version}`,
      ({ message }) => message,
    );
  expect([await change("adopt"), await change("reopen"), await change("rollback", { version: 0 })]).toEqual(
    ["has 1 from 1", "neither rejected", "never been adopted"].map((words) => expect.stringContaining(words)),
  );

  for (const _ of [1, 2]) await ask("npm test");
  await agents.scanRules();
  expect(await agents.scanRules()).toMatchObject([
    { state: "ready", evidence: { allowed: 3, denied: 0, conversations: 3 } },
  ]);
  expect(await ask("npm test")).toBe("terminal");
  expect([
    await change("reject", { reason: "Later" }),
    await change("adopt"),
    await change("rollback", { version: 0 }),
    await change("reopen"),
  ]).toEqual([
    "rejected 0",
    expect.stringContaining("Reopen it first"),
    expect.stringContaining("Reopen it first"),
    "ready 0",
  ]);

  expect([await change("adopt"), await ask("npm  'test'"), await change("adopt")]).toEqual([
    "adopted 1",
    `${id} v1`,
    expect.stringContaining("already says"),
  ]);
  expect([await ask("npm test -- -u"), await ask("npm test", "allow", { cwd: w.folder })]).toEqual([
    "terminal",
    "terminal",
  ]);
  await agents.scanRules();
  expect([await change("adopt"), await ask("npm test -- -u"), await change("reject", { reason: "No" })]).toEqual([
    "adopted 2",
    `${id} v2`,
    expect.stringContaining("in force"),
  ]);

  const [{ file }] = await agents.rules();
  writeFileSync(file, readFileSync(file, "utf8").replace("npm test -- -u", "npm run mine"));
  expect([await ask("npm run mine"), await change("rollback", { version: 1 }), await ask("npm run mine")]).toEqual([
    `${id} v2`,
    "rolled_back 1",
    "terminal",
  ]);
  const copies = readdirSync(join(dirname(file), "replaced")).map((name) =>
    readFileSync(join(dirname(file), "replaced", name), "utf8"),
  );
  expect(copies.filter((copy) => copy.includes("npm run mine"))).toHaveLength(1);
  expect([
    await change("rollback", { version: 2 }),
    await change("rollback", { version: 0 }),
    await ask("npm test"),
    await change("reopen"),
  ]).toEqual(["adopted 2", "rolled_back 0", "terminal", "ready 0"]);
  const steps = (await agents.rules())[0].audit.map(({ step }) => step).filter((step) => step !== "scan");
  expect(steps).toEqual(["reject", "reopen", "adopt", "adopt", "rollback", "rollback", "rollback", "reopen"]);
  expect(unwalked()).toEqual([]);
});

test("conflicting answers propose nothing, and a rule for a file does not follow a link out", async ({ w }) => {
  const { agents, ask, thrice } = await learner(w);
  const edit = { kind: "edit", title: "Edit", paths: ["docs/a[1].md"] };
  await thrice("git push");
  await ask("git push", "deny");
  await thrice(edit);
  const [push, docs] = await agents.scanRules();
  expect([push, docs]).toMatchObject([
    { state: "observing", lacking: expect.stringContaining("conflict") },
    { state: "ready", name: "docs/" },
  ]);
  await agents.changeRule(docs.id, { type: "adopt" });
  expect([await ask(edit), await ask({ ...edit, paths: ["docs/a1.md"] })]).toEqual([`${docs.id} v1`, "terminal"]);
  symlinkSync(w.folder, w.path("docs"));
  expect(await ask(edit)).toBe("terminal");
});

describe("an answer teaches", () => {
  const lesson = (w, command, more) =>
    lessonOf(
      { kind: "execute", command, paths: [], input: null, cwd: w.cwd, answer: "allow", answeredBy: "web", ...more },
      w.cwd,
    );

  test("nothing of a shell, an inline script, a way out or a secret", ({ w }) => {
    symlinkSync("/", w.path("exit"));
    const shells = ["bash", "sh -c make", "sudo make", "env make", "xargs rm", "eval a.sh"];
    const interpreters = ["python3", "node -e 1", "python3.12 -c 1", "./bin/node", "awk 1"];
    const syntax = ["make && make install", "rm *", "echo $HOME", "make > log"];
    const exits = ["cat /etc/passwd", "cat ../x", "cat ~/x", "cat exit/x", "make -C..", "cc -I/usr", "x --out=/tmp/x"];
    const commands = [...shells, ...interpreters, ...syntax, ...exits, "deploy --token abc"];
    expect(commands.filter((command) => lesson(w, command))).toEqual([]);
    expect(lesson(w, "make", { input: { workdir: "/" } })).toBeUndefined();
    expect(
      ["../x", ".git/hooks/pre-commit", ".agentctl.json", "."].filter((path) =>
        lesson(w, null, { kind: "edit", paths: [path] }),
      ),
    ).toEqual([]);
  });

  test("a plain command, under its first words", ({ w }) => {
    const commands = [
      "npm run lint -- --fix",
      "node scripts/build.js",
      "python3 -m pytest",
      "cargo test 'a b'",
      "make -j4",
    ];
    expect(commands.map((command) => lesson(w, command).subject.name)).toEqual([
      "npm run lint",
      "node",
      "python3",
      "cargo test",
      "make",
    ]);
  });
});

test("the commands show a candidate, and are closed to a caller inside a tree", async ({ w }) => {
  const { agents, thrice } = await learner(w);
  await thrice("make");
  await agents.close();
  const [id] = /rule-\w+/.exec((await w.run("rules", "scan")).stdout);
  expect((await w.run("rules", "list")).stdout).toMatch(
    /ready.*3 allowed and 0 denied, in 3 conversations.*allow execute make/s,
  );
  expect((await w.json("run", "fake", [{ cli: ["rules", "adopt", id] }])).data.reply).toBe("3 access.denied;");
  expect([
    (await w.run("rules", "reject", id)).code,
    (await w.run("rules", "adopt", "rule-none")).code,
    (await w.run("rules", "adopt", id)).code,
  ]).toEqual([2, 2, 0]);
  expect((await w.run("run", "fake", [{ ask: "make" }])).stderr).toContain(`allowed (${id} v1): make`);
  expect((await w.json("rules", "rollback", id, "0")).data.state).toBe("rolled_back");
  expect((await w.json("rules", "audit")).data.audit.map(({ step }) => step)).toEqual(["scan", "adopt", "rollback"]);
});
