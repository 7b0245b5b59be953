import { readdirSync } from "node:fs";
import { describe, expect } from "vitest";
import { table } from "../../adapters/process/table.ts";
import { test } from "../support/sandbox.ts";

const WAIT = "touch began; sleep 600";
const HOLDERS = {
  "an agent": [[{ sh: WAIT }]],
  "an agent in a worktree": [[{ sh: WAIT }], "--worktree"],
  "a check": ["hi", "--check", WAIT],
  "a set-up": ["hi", "--worktree"],
};

const placeholdersIn = (w) =>
  readdirSync(w.folder, { recursive: true }).filter((path) => /\/(\.agentctl-sandbox|\.claude)$/.test(path));

describe.for(["the daemon", "the daemon and its watchdog"])("after a SIGKILL to %s", (victims) => {
  test.for(Object.keys(HOLDERS))("the placeholders of %s go", async (holder, { w }) => {
    w.repository();
    if (holder === "a set-up") w.configure({ worktree: { setup: WAIT } });
    const { worktree } = (await w.json("run", "fake", ...HOLDERS[holder], "--sandbox", "--background")).data;
    await expect.poll(() => readdirSync(worktree?.path ?? w.cwd)).toContain("began");
    expect(placeholdersIn(w)).not.toEqual([]);

    const daemon = await w.daemonPid();
    // Frozen, it cannot replace its watchdog.
    process.kill(daemon, "SIGSTOP");
    const watchdog = (await table.list()).find(
      ({ pid, parent }) => parent === daemon && table.variable(pid, "AGENTCTL_WATCHDOG"),
    );
    if (victims !== "the daemon") process.kill(watchdog.pid, "SIGKILL");
    process.kill(daemon, "SIGKILL");
    await expect.poll(() => [table.get(daemon), table.get(watchdog.pid)]).toEqual([undefined, undefined]);
    if (victims !== "the daemon") await w.run("ps");
    expect(placeholdersIn(w)).toEqual([]);
  });
});
