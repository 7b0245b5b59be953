import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { describeRequest } from "../../adapters/agents/acp/permission.ts";
import { codexRights } from "../../adapters/agents/presets/codex-rights.ts";
import { summarize } from "../../src/core/jobs/asking/approval.ts";
import { test } from "../support/in-process.ts";
import { nextIn } from "../support/inbox.ts";
import { judge } from "../support/ruling.ts";

const rules = [
  { kind: "execute", match: "npm test", action: "allow" },
  ...["read", "edit"].map((kind) => ({ kind, match: "**", action: "allow" })),
];
const answersTo = (asked) => ["reads", "ask", "edits"].map((approve) => judge(asked, { approve, rules }).answer);

describe("no rule and no mode but `all` allows", () => {
  test.for([
    ["a read with no path", "read", {}],
    ["a read whose path is in an unknown field", "read", { target: "/etc/passwd" }],
    ["an unknown field beside a known path", "read", { path: "a", also: ["/etc/passwd"] }],
    ["a path that is no text", "read", { path: { of: "/etc/passwd" } }],
    ["an input that is no object", "search", "/etc"],
    ["a second path that leaves", "edit", { file_path: "a", destination: "/etc/passwd" }],
    ["a command with an environment", "execute", { command: "npm test", env: { NODE_OPTIONS: "-r ./x" } }],
  ])("%s", ([, kind, rawInput]) => {
    expect(answersTo(describeRequest({ title: "Look", kind, rawInput }))).toEqual(["deny", "gate", "gate"]);
  });

  test("the rights that Codex asks for beside a command, which the question names", () => {
    const additionalPermissions = { network: { enabled: true }, fileSystem: { write: ["/home/me"] } };
    const call = { title: "Run", kind: "execute", rawInput: { command: "npm test", additionalPermissions } };
    const asked = describeRequest(call, { extraRights: codexRights });
    expect(answersTo(asked)).toEqual(["deny", "gate", "gate"]);
    expect(summarize(asked)).toBe("npm test (with network access, and write access to /home/me)");
    expect(judge(asked, { approve: "all", rules: [{ kind: "fetch", action: "deny" }] }).answer).toBe("deny");
  });
});

test("a request is not judged by what an earlier call with its id has left", async ({ w }) => {
  const update = (sessionUpdate, more) => ({ update: { sessionUpdate, toolCallId: "a", ...more } });
  const read = update("tool_call", { title: "Read", kind: "read", locations: [{ path: w.path("notes") }] });
  const again = { ask: { toolCallId: "a", title: "Wipe" } };
  const script = [read, update("tool_call_update", { status: "completed" }), again];
  const reused = [read, update("tool_call", { title: "Wipe" }), again];
  expect((await w.json("run", "fake", [...script, ...reused])).data.reply).toBe("reject_once;reject_once;");
});

describe("a question shows", () => {
  async function shownFor(w, ask) {
    await w.background("run", "fake", [{ ask }]);
    await nextIn(w);
    return (await w.run("approvals")).stdout.replaceAll(/^ {4}/gm, "");
  }
  const edit = (path, oldText) => ({
    title: "Edit",
    kind: "edit",
    content: [{ type: "diff", path, oldText, newText: "new" }],
  });

  test.for(["\n", "\r\n"])("an edit at its line, with those around it, where lines end in %j", async (end, { w }) => {
    const file = w.write("a.txt", ["1", "2", "3", "4", "five", "6", "7", "8", "9", ""].join(end));
    expect(await shownFor(w, edit(file, "five"))).toContain("a.txt:5\n  2\n  3\n  4\n- five\n+ new\n  6\n  7\n  8\n");
  });

  test("that a write would replace a file", async ({ w }) => {
    expect(await shownFor(w, edit(w.write("a.txt", "1\n2\n"), null))).toContain("a.txt (overwrites its 2 lines)");
  });

  test("nothing of a file outside the tree's directory", async ({ w }) => {
    writeFileSync(join(w.folder, "outside"), "private\nfive\n");
    expect(await shownFor(w, edit(join(w.folder, "outside"), "five"))).not.toContain("private");
  });

  test("a plan, whole", async ({ w }) => {
    const plan = Array.from({ length: 60 }, (_, index) => `${index + 1}. ${"A step. ".repeat(60)}Done.`).join("\n");
    expect(await shownFor(w, { title: "Ready?", kind: "switch_mode", rawInput: { plan } })).toContain(plan);
  });
});

test("read commands can be turned off, by the user or by a project", async ({ w }) => {
  const denied = async () => (await w.json("run", "fake", [{ ask: "ls" }])).data.denied;
  expect(await denied()).toBe(0);
  w.write(".agentctl.json", '{"readCommands": false}');
  expect(await denied()).toBe(1);
  w.write(".agentctl.json", '{"readCommands": true}');
  w.configure({ readCommands: false });
  expect(await denied()).toBe(1);
});
