import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { detachedProcess, test } from "../support/sandbox.ts";

const withTools = (w) => w.configure({ agents: { fake: w.agent({}, { clientTools: ["terminal", "files"] }) } });
const FLAGS = ["--sandbox", "--approve", "all"];

test("what agentctl does for an agent is confined as the agent is", async ({ w }) => {
  withTools(w);
  const [key, outside] = [w.plant(".ssh/id_ed25519", "the private key"), join(w.folder, "outside")];
  const hook = join(w.cwd, ".git/hooks/pre-commit");
  w.repository();
  const writes = [outside, hook, w.path("written")].map((path) => ({
    client: "fs/write_text_file",
    path,
    content: "x",
  }));
  const script = [
    { terminal: `cat ${key}; touch ${outside} ${hook} ran` },
    { client: "fs/read_text_file", path: key },
    ...writes,
  ];
  expect((await w.json("run", "fake", script, ...FLAGS)).data.status).toBe("completed");
  expect([w.has("ran"), w.has("written"), existsSync(outside), existsSync(hook)]).toEqual([true, true, false, false]);
  expect(JSON.stringify(w.log("called"))).not.toContain("the private key");
});

test("its terminals share a temporary folder, can delegate, and leave nothing running", async ({ w }) => {
  withTools(w);
  const lingerer = detachedProcess();
  const lines = [`echo shared > /tmp/note; ${lingerer.command}`, "cat /tmp/note", "agentctl run fake below"];
  const { data } = await w.json(
    "run",
    "fake",
    lines.map((terminal) => ({ terminal })),
    ...FLAGS,
  );
  expect(data.reply).toMatch(/shared\n;[^]*below/);
  await expect.poll(lingerer.isAlive).toBe(false);
});

test("the sandbox still notices that a file which it protects was replaced", async ({ w }) => {
  withTools(w);
  w.repository({ ".envrc": "" });
  const id = await w.background("run", "fake", [{ terminal: "touch up; sleep 600" }], ...FLAGS);
  await expect.poll(() => w.has("up")).toBe(true);
  w.replace("project/.envrc", "mine");
  expect((await w.json("wait", id)).error.code).toBe("sandbox.lifted");
});
