import { join } from "node:path";
import { describe, expect } from "vitest";
import { answersIn, nextIn } from "../support/inbox.ts";
import { repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { withRealAgents, writeHome } from "./setup.ts";

describe("a PermissionRequest hook that allows", () => {
  async function withHook(w) {
    await withRealAgents(w, {
      "do both": [{ shell: "touch ran" }, { call: "Write", input: { file_path: w.path("written"), content: "x" } }],
    });
    const answer = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } };
    const hooks = [{ type: "command", command: `echo '${JSON.stringify(answer)}'` }];
    writeHome(w, ".claude/settings.json", { hooks: { PermissionRequest: [{ hooks }] } });
  }

  test("does not answer before a person does", async ({ w }) => {
    await withHook(w);
    const id = await w.background("run", "claude", "do both");
    const first = await nextIn(w);
    expect(first.command).toBe("touch ran");
    await w.run("deny", first.id);
    const second = await nextIn(w);
    expect([second.kind, w.has("ran"), w.has("written")]).toEqual(["edit", false, false]);
    await w.run("approve", second.id);
    await w.run("wait", id);
    expect([w.has("ran"), w.has("written"), (await answersIn(w, id)).length]).toEqual([false, true, 2]);
  });

  test.for([[[]], [["--sandbox"]]])("leaves each call to the mode, with %j", async ([flags], { w }) => {
    await withHook(w);
    const { data } = await w.json("run", "claude", "do both", "--approve", "all", ...flags);
    expect([w.has("ran"), w.has("written"), await answersIn(w, data.id)]).toEqual([
      true,
      true,
      ["allow (mode all)", "allow (mode all)"],
    ]);
  });

  test("does not let the one-shot CLI write", async ({ w }) => {
    await withHook(w);
    const command = join(
      ROOT,
      `fixtures/real-agents/node_modules/@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`,
    );
    writeHome(w, "state/config.json", { agents: { once: { extends: "claude-cli", command } } });
    const { error } = await w.json("run", "once", "do both");
    expect([w.has("ran"), w.has("written"), error?.code]).toEqual([false, false, "approval.denied"]);
  });
});

test("under reads, Claude is told the project's CLAUDE.md", async ({ w }) => {
  const { requests } = await withRealAgents(w, {});
  repository(w.cwd, { "CLAUDE.md": "Indent with three spaces." });
  await w.run("run", "claude", "hello", "--approve", "reads");
  expect(JSON.stringify(requests)).toContain("Indent with three spaces.");
});

test("a slash command's inline command runs under all, and no longer once the mode is tighter", async ({ w }) => {
  const { requests } = await withRealAgents(w, { "run it": [{ shell: "ls" }] });
  w.write("a-file-to-list");
  writeHome(w, ".claude/commands/list.md", "Here: !`ls`");
  writeHome(w, ".claude/commands/mark.md", "---\nallowed-tools: Bash(touch:*)\n---\nHere: !`touch marked`");
  expect((await w.json("run", "claude", "/list", "--approve", "all", "--name", "talk")).ok).toBe(true);
  expect(JSON.stringify(requests)).toContain("Here: a-file-to-list");
  expect(await answersIn(w, (await w.json("send", "talk", "run it")).data.id)).toEqual(["allow (mode all)"]);
  const { error } = await w.json("send", "talk", "/mark", "--approve", "reads");
  expect([w.has("marked"), error?.message]).toEqual([false, expect.stringContaining("only under --approve all")]);
});
