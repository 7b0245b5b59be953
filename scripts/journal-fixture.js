// Usage: node scripts/journal-fixture.js, after `npm run build`, when a migration has been added.
// Stores a journal in the newest format in fixtures/journals, along with what it reads as today.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";
import { MIGRATIONS } from "../adapters/journal/schema.ts";
import { ROOT, Workspace } from "../test/support/workspace.js";

const target = join(ROOT, `fixtures/journals/format-${MIGRATIONS.length}`);
if (existsSync(`${target}.db`)) throw new Error(`${target}.db exists. A stored journal is never made again.`);

const w = new Workspace();
w.configure();
const diff = { type: "diff", path: "/notes", oldText: "old", newText: "new" };
const inner = [
  { update: { sessionUpdate: "tool_call", toolCallId: "1", title: "Edit", kind: "edit", content: [diff] } },
  { ask: "make" },
  { cost: 0.25 },
];
await w.run(
  "-C",
  "/",
  "run",
  "fake",
  [{ say: "ünïcode\0" }, { tool: "agent", agent: "fake", prompt: inner, background: true }],
  "--budget",
  "5",
  "--model",
  "large",
);
await w.run("send", "fake-1", [{ say: "partial" }, { exit: 3, stderr: "out of memory" }]);
await w.run("-C", "/", "run", "fake", "hello", "--name", "named", "--close");
await w.run("rm", (await w.json("-C", "/", "run", "fake", "removed")).data.conversation);

// The daemon dies with one job at a question and another queued behind it.
await w.background("-C", "/", "run", "fake", [{ say: "so far" }, { ask: "deploy" }]);
await w.background("send", "fake-4", "queued");
while ((await w.json("approvals")).data.approvals.length === 0) await setTimeout(10);
const before = { events: {}, nextHandle: "fake-5" };
for (const id of ["fake-1", "named", "fake-4"]) before.events[id] = (await w.json("logs", id)).data.events;
process.kill(await w.daemonPid(), "SIGKILL");
while ((await w.processes()).length > 0) await setTimeout(10);

const database = new DatabaseSync(join(w.home, "journal.db"), { readOnly: true });
database.prepare("VACUUM INTO ?").run(`${target}.db`);
database.close();

// Recovery stamps what it ends with the time at which it runs.
const { jobs, conversations } = (await w.json("ps", "--all")).data;
const listing = {
  jobs: jobs.map((job) => (job.status === "interrupted" ? { ...job, endedAt: undefined } : job)),
  conversations: conversations.map((conversation) => ({ ...conversation, updatedAt: undefined })),
};
writeFileSync(`${target}.json`, JSON.stringify({ ...before, listing }));
await w.dispose();
