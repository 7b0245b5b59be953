import { chmodSync, existsSync } from "node:fs";
import { expect } from "vitest";
import { test } from "../support/sandbox.ts";

test("a plan's agents, its check and the commit hooks are confined, and know their task", async ({ w }) => {
  const escape = `! touch ${w.cwd}/escaped-$AGENTCTL_TASK 2>/dev/null || true`;
  w.configure({ agents: { fake: w.agent({ replies: { "": [{ sh: 'echo "$AGENTCTL_TASK" > new' }] } }) } });
  const git = w.repository({ "TODO.md": "- [ ] T7 Write it\n", ".gitignore": ".env\nescaped-*\n" });
  w.write(".env", "KEY=private\n");
  const hook = `#!/bin/sh\n${escape}\necho "Seen: $AGENTCTL_TASK $(cat ${w.cwd}/.env 2>/dev/null)" >> "$1"\n`;
  chmodSync(w.write(".git/hooks/commit-msg", hook), 0o755);
  const { error } = await w.json("plan", "TODO.md", "--agent", "fake", "--check", `! touch ${w.folder}/state/escaped`);
  expect([
    error,
    git(["show", "agentctl/todo:new"]),
    git(["log", "-1", "--format=%(trailers:key=Seen)", "agentctl/todo"]),
  ]).toEqual([undefined, "T7", "Seen: T7"]);
  expect(existsSync(w.path("escaped-T7"))).toBe(false);
});
