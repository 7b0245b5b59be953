import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { delegate } from "../support/test.ts";

function git(w, ...args) {
  needs("git");
  return execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args], {
    cwd: w.cwd,
    env: w.env,
    stdio: "pipe",
  }).toString();
}

function repository(w) {
  for (const name of ["edited", "deleted", "sub/kept"]) w.write(name, "old\n");
  w.write(".gitignore", "ignored\n");
  for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) git(w, ...args);
}

test("--dry-run shows the command, directory, limits and mode, and starts nothing", async ({ w }) => {
  w.useRealProcesses();
  const { code, stdout } = await w.run("run", "fake", "hi", "--dry-run", "--timeout", "90", "--approve", "reads");
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/command .*agent\.js\ndirectory +\S+project\napprove +reads\nmaxDepth +3[^]*timeout +1m30s/),
  ]);
  expect([w.log(), await w.processes()]).toEqual([[], []]);
  expect((await w.json("run", "fake", "hi")).data.conversation).toBe("fake-1");
  expect((await w.json("send", "fake-1", "hi", "--dry-run", "--approve", "all")).data).toMatchObject({
    conversation: "fake-1",
    approve: "all",
  });
  expect((await w.json("ps", "--all")).data).toMatchObject({
    jobs: [{ turn: 1 }],
    conversations: [{ approve: "ask" }],
  });
});

describe("--worktree", () => {
  test("starts from the uncommitted changes, on a branch of its own, and leaves the checkout alone", async ({ w }) => {
    w.useRealProcesses();
    repository(w);
    w.write("edited", Buffer.from([0, 1, 2]));
    w.write("staged", "s");
    git(w, "add", "staged");
    for (const name of ["sub/un tracked", "ignored"]) w.write(name, "u");
    rmSync(w.path("deleted"));
    w.write(".git/hooks/post-checkout", "#!/bin/sh\ntouch $HOME/hooked");
    execFileSync("chmod", ["+x", w.path(".git/hooks/post-checkout")]);
    const before = git(w, "status", "--porcelain");

    const { path, branch } = (await w.json("-C", "sub", "run", "fake", [{ touch: "made" }], "--worktree")).data
      .worktree;
    const there = ["staged", "sub/un tracked", "sub/made", "deleted", "ignored"].map((name) =>
      existsSync(join(path, name)),
    );
    expect(there).toEqual([true, true, true, false, false]);
    expect([...readFileSync(join(path, "edited"))]).toEqual([0, 1, 2]);
    expect(git(w, "-C", path, "branch", "--show-current").trim()).toBe(branch);
    expect([git(w, "status", "--porcelain"), existsSync(join(w.folder, "hooked"))]).toEqual([before, false]);
  });

  test("counts as inside the root, for its agent and for the parent", async ({ w }) => {
    repository(w);
    const read = (path) => ({ ask: { title: "Read", kind: "read", locations: [{ path }] } });
    await w.run(
      "run",
      "fake",
      [delegate([read("edited"), delegate("deeper")], { worktree: true })],
      "--approve",
      "reads",
    );
    const { reply, worktree, hint } = w.log("tool").at(-1).result;
    expect([reply, hint]).toEqual(["allow_once;completed(deeper);", expect.stringContaining(worktree.branch)]);
    expect(
      (await w.json("send", "fake-1", [read(join(worktree.path, "edited")), read(join(worktree.path, ".."))])).data
        .reply,
    ).toMatch(/allow_once;\s*reject_once;/);
  });

  test("is removed with its conversation only if all of its work is committed", async ({ w }) => {
    repository(w);
    const [clean, dirty] = [
      await w.json("run", "fake", "hi", "--worktree"),
      await w.json("run", "fake", [{ touch: "work" }], "--worktree", "--close"),
    ].map(({ data }) => data.worktree);
    await w.run("rm", "fake-1");
    expect((await w.run("rm", "fake-2")).stdout).toContain(`Kept ${dirty.path}`);
    expect([existsSync(clean.path), existsSync(join(dirty.path, "work"))]).toEqual([false, true]);
    expect(git(w, "branch")).toContain(clean.branch);
  });

  test("outside a repository is refused, and nothing is recorded", async ({ w }) => {
    expect(await w.json("run", "fake", "hi", "--worktree")).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining("needs a git repository") },
    });
    expect((await w.json("ps", "--all")).data.conversations).toEqual([]);
  });
});

describe("--schema", () => {
  const SCHEMA =
    '\ufeff// a verdict\r\n{ "type": "object", "required": ["ok"], "properties": { "ok": { "type": "boolean" } }, }';
  const usage = { stop: "end_turn", usage: { inputTokens: 5 } };
  function answers(w, first, repaired) {
    w.configure({
      agents: {
        fake: w.agent({ replies: { "[agentctl repair]": [{ say: repaired }, usage], Judge: [...first, usage] } }),
      },
    });
    return ["run", "fake", "Judge it", "--schema", w.write("schema.json", SCHEMA)];
  }

  test("prints only the JSON, wherever in its last message the agent put it", async ({ w }) => {
    const first = [
      { say: '{"draft": 1}', messageId: "a" },
      { say: 'Here:\n```json\n{"ok": true}\n```\nDone {really}.', messageId: "b" },
    ];
    expect((await w.run(...answers(w, first))).stdout).toBe('{"ok":true}\n');
    expect(w.received("session/prompt").map(({ params }) => params.prompt.at(-1).text)).toEqual([
      expect.stringContaining('"required":["ok"]'),
    ]);
  });

  test("gives the agent one turn to repair its reply", async ({ w }) => {
    w.useRealDaemon();
    const { data } = await w.json(...answers(w, [{ say: '{"ok": "yes"}' }], '{"ok": false}'));
    expect(data).toMatchObject({ status: "completed", output: { ok: false }, usage: { own: { inputTokens: 10 } } });
    expect(w.received("session/prompt")[1].params.prompt[0].text).toContain("reply/ok must be boolean");
    await w.run("daemon", "restart");
    expect((await w.run("result", data.id)).stdout).toBe('{"ok":false}\n');
  });

  test("fails the job after that", async ({ w }) => {
    const result = await w.json(...answers(w, [{ say: "Fine." }], "{}"));
    expect(result).toMatchObject({ code: 1, error: { code: "schema.mismatch" }, data: { status: "failed" } });
    expect([w.received("session/prompt").length, "output" in result.data]).toEqual([2, false]);
  });

  test.for([
    ['{"type": "objct"}', "not a usable JSON Schema"],
    ["[]", "does not hold a JSON Schema"],
    ["{", "schema.json:1"],
    ['{"$ref": "http://127.0.0.1/x"}', "can't resolve"],
  ])("%s is refused before anything starts", async ([schema, advice], { w }) => {
    expect(await w.json("run", "fake", "hi", "--schema", w.write("schema.json", schema))).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining(advice) },
    });
    expect(w.log()).toEqual([]);
  });

  test("may be of draft 7", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ replies: { List: [{ say: "[1]" }] } }) } });
    const schema = { $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "number" }] };
    expect((await w.json("run", "fake", "List", "--schema", w.write("s", JSON.stringify(schema)))).data.output).toEqual(
      [1],
    );
  });
});

describe("several agents side by side", () => {
  test("each write in a worktree, and the worst decides the exit code", async ({ w }) => {
    repository(w);
    const meet = (mine, theirs) => [
      { touch: "made" },
      { touch: join(w.folder, mine) },
      { until: join(w.folder, theirs) },
    ];
    const agents = {
      a: w.agent({ replies: { Go: [...meet("a", "b"), { say: "by a" }, { cost: 0.5 }] } }),
      b: w.agent({ replies: { Go: [...meet("b", "a"), { fail: "No" }] } }),
    };
    w.configure({ agents });
    const { code, stdout } = await w.run("run", "a,b", "Go");
    expect([code, w.has("made")]).toEqual([1, false]);
    expect(stdout).toMatch(
      /== a-1 ==\nby a\n[^]*a-1 +completed +1 file .* 0\.50 USD\nb-1 +failed +1 file [^]*Apply: +agentctl apply a-1\n/,
    );
  });

  test("need no daemon", async ({ w }) => {
    expect(await w.json("run", "fake,fake", "hi", "--approve", "reads", "--no-daemon")).toMatchObject({
      code: 0,
      data: { jobs: [{ reply: "hi" }, { reply: "hi" }] },
    });
  });

  test("need no worktree to read, and none starts if one cannot", async ({ w }) => {
    expect((await w.json("run", "fake,codex", "hi", "--approve", "reads")).error.code).toBe("agent.not_installed");
    expect((await w.json("run", "fake,fake", "hi")).error.message).toContain("--approve reads");
    expect(w.log()).toEqual([]);
    expect(await w.json("run", "fake,fake", "hi", "--approve", "reads")).toMatchObject({
      code: 0,
      data: { jobs: [{ reply: "hi", worktree: null }, { conversation: "fake-2" }] },
    });
  });
});

test("a prompt file saved on Windows reads like any other, and ~ works in paths", async ({ w }) => {
  w.useRealProcesses();
  w.write("task.md", Buffer.from("\ufeffone\r\ntwo\rthree", "utf16le"));
  expect((await w.json("-C", "~/project", "run", "fake", "--file", "~/project/task.md")).data.reply).toBe(
    "one\ntwo\nthree",
  );
});
