import { symlinkSync } from "node:fs";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { answersIn, nextIn } from "../support/inbox.ts";
import { judge, request } from "../support/ruling.ts";
import { delegate } from "../support/test.ts";

const edit = (...paths) => request("edit", { paths });
const grantsFor = (asked) => judge(asked).scopes.map((scope) => ({ scope, mode: "ask" }));

describe('"always"', () => {
  test.for([
    ["npm test -- a.js", "`npm test` with any arguments", "npm test", "npm publish"],
    ["npm run lint", "`npm run lint` with any arguments", "npm run lint -- --fix", "npm run deploy"],
    ["rm build/a", "`rm build/a`", "rm build/a 2>&1", "rm build/a src"],
    ["node check.js", "`node check.js`", "ls && node check.js", "node check.js --all"],
    ["ls && make all | tail -5", "`make all` with any arguments", "make all -j2", "make all; make clean"],
    ["cargo test", "`cargo test` with any arguments", "cargo test a", "cargo test --manifest-path=/x/Cargo.toml"],
    [edit("src/a"), "any edit of a file directly in src/", edit("src/b"), edit("src/deeper/b")],
    [edit("a"), "any edit of a file directly in ./", edit("b"), edit(".agentctl.json")],
  ])("for %j grants %s", ([asked, scope, alike, unlike]) => {
    const grants = grantsFor(asked);
    expect(judge(asked).always).toBe(scope);
    expect(judge(alike, { grants })).toMatchObject({ answer: "allow", by: `grant of ${scope}` });
    expect(judge(unlike, { grants }).answer).toBe("gate");
  });

  test.for([
    "bash -c 'npm test'",
    "node -e 1",
    "sudo make all",
    "rm /tmp/x",
    "rm *.log",
    "npm test > out",
    "npm test && sh",
    "cd /tmp && npm test",
    "deploy --token sk-ant-0123456789abcdef",
    edit("../x"),
    edit(".git/config"),
    edit(),
    request("fetch"),
    request("execute", { command: "npm test", besides: ["network access"] }),
  ])("is not offered for %j", (asked) => {
    expect(judge(asked)).toMatchObject({ answer: "gate", always: undefined });
  });

  test("never outranks a deny rule, or the modes that refuse", () => {
    const grants = grantsFor("npm test");
    const rules = [{ kind: "execute", match: "npm test -u", action: "deny" }];
    const policies = [{ rules }, { approve: "reads" }, { approve: "none" }];
    expect(policies.map((policy) => judge("npm test -u", { grants, ...policy }).answer)).toEqual(Array(3).fill("deny"));
  });

  test("does not follow a link that has come to lead outside", ({ w }) => {
    const grants = grantsFor("rm build/a");
    symlinkSync(w.home, w.path("build"));
    expect(judge("rm build/a", { grants, root: w.cwd }).answer).toBe("gate");
  });
});

describe("a grant", () => {
  test("holds for its root conversation and all below, also after a restart, and for no other", async ({ w }) => {
    w.useRealDaemon();
    const id = await w.background("run", "fake", [delegate([{ ask: "npm test" }]), { ask: "npm test -- a" }]);
    const approval = await nextIn(w);
    expect((await w.run("approvals")).stdout).toContain(
      "--always also allows `npm test` with any arguments in this task",
    );
    expect((await w.json("approve", approval.id, "--always")).data).toMatchObject({ answer: "allow", granted: true });
    await w.run("wait", id);
    expect(await answersIn(w, id)).toEqual(["allow (inbox)", "allow (grant of `npm test` with any arguments)"]);
    expect((await w.run("ps")).stdout).toMatch(/fake-1 .*`npm test` with any arguments/);

    await w.run("daemon", "restart");
    expect((await w.json("send", "fake-1", [{ ask: "npm test" }])).data.denied).toBe(0);
    expect((await w.json("run", "fake", [{ ask: "npm test" }])).data.denied).toBe(1);
  });

  test("does not reach a child with a tighter mode than the job that it was given to", async ({ w }) => {
    const script = [{ ask: "npm test" }, delegate([{ ask: "npm test" }], { approve: "ask" })];
    const id = await w.background("run", "fake", script, "--approve", "edits");
    await w.run("approve", (await nextIn(w)).id, "--always");
    expect(await nextIn(w)).toMatchObject({ depth: 2, command: "npm test" });
    await w.run("cancel", id);
  });

  test("answers the like requests that already wait in its tree", async ({ w }) => {
    const asking = (ask) => delegate([{ ask }], { background: true });
    await w.background("run", "fake", [asking("npm test -- a"), asking("make all"), { ask: "npm test" }]);
    const pending = async () => (await w.json("approvals")).data.approvals;
    await expect.poll(pending).toHaveLength(3);
    await w.run("approve", (await pending()).find(({ depth }) => depth === 1).id, "--always");
    expect(await pending()).toMatchObject([{ command: "make all" }]);
  });

  test("that was not offered is refused, and the request still waits", async ({ w }) => {
    await w.background("run", "fake", [{ ask: "sudo make" }]);
    const { id } = await nextIn(w);
    expect(await w.json("approve", id, "--always")).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining("without --always") },
    });
    expect((await nextIn(w)).id).toBe(id);
  });

  test("is given to the agent as a yes for once", async ({ w }) => {
    const id = await w.background("run", "fake", [{ ask: "npm test" }, { ask: "npm test" }]);
    await w.run("approve", (await nextIn(w)).id, "--always");
    expect((await w.json("wait", id)).data.reply).toBe("allow_once;\n\nallow_once;");
  });
});
