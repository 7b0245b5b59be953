import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import { COMMANDS } from "../../src/cli/commands/index.ts";
import { Secrets } from "../../src/core/secrets/secrets.ts";
import { StreamRedactor } from "../../src/core/secrets/stream-redactor.ts";
import { test } from "../support/pair.ts";

const SECRET = "plain-looking-words";
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? join(entry.parentPath, entry.name) : [],
  );

test("however a credential is cut into chunks, it is hidden, and no other text is lost", async () => {
  const parts = fc.array(fc.constantFrom(SECRET, "plain", "p", " ", "plain-looking-word", "é"), { maxLength: 8 });
  const property = fc.property(
    parts,
    fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 200, maxLength: 200 }),
    (words, sizes) => {
      const [secrets, whole] = [new Secrets(), words.join("")];
      let shown = "";
      const veil = new StreamRedactor(secrets, ({ text }) => (shown += text));
      secrets.add(SECRET);
      veil.begin();
      for (let at = 0; at < whole.length;)
        veil.pass({ type: "message", messageId: "m", text: whole.slice(at, (at += sizes.pop())) });
      veil.end();
      expect(shown).toBe(whole.replaceAll(SECRET, "[credential]"));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a planted credential is in no output of any command, and in no file but its own", async ({ w, host }) => {
  const printed = [];
  const used = new Set();
  async function use(args, options = { input: "" }) {
    const { code, stdout, stderr } = await w.start(args, options).done;
    used.add(args[0]).add(args.slice(0, 2).join(" "));
    printed.push(stdout, stderr);
    return { code, stdout };
  }
  const { command, args, env } = w.agent();
  const settings = Object.entries(env).flatMap((pair) => ["--env", pair.join("=")]);
  await use(
    [
      "agents",
      "add",
      "keyed",
      "--protocol",
      "acp",
      "--credential-stdin",
      "--credential-as",
      "KEY",
      ...settings,
      "--",
      command,
      ...args,
    ],
    { input: `${SECRET}\n` },
  );
  const halves = [{ say: SECRET.slice(0, 9) }, { cost: 1 }, { say: SECRET.slice(9) }];
  const config = JSON.parse(readFileSync(join(w.home, "config.json"), "utf8"));
  const tool = {
    update: { sessionUpdate: "tool_call", toolCallId: "1", title: SECRET, rawOutput: { [SECRET]: SECRET } },
  };
  const script = [
    { env: ["KEY"] },
    ...halves,
    tool,
    { ask: `echo ${SECRET}` },
    { form: `Is it ${SECRET}?` },
    { exit: 1, stderr: SECRET },
  ];
  const id = (await use(["run", "keyed", script, "--background"])).stdout.trim();
  await expect.poll(async () => (await use(["approvals"])).stdout).toContain("echo [credential]");
  const approval = (await w.json("approvals")).data.approvals[0].id;
  printed.push(
    ...(await w.processes()).map((pid) =>
      process.platform === "linux" ? readFileSync(`/proc/${pid}/cmdline`, "utf8") : "",
    ),
  );
  for (const line of ["ps", `approve ${approval}`, `deny ${approval}`]) await use(line.split(" "));
  await expect.poll(async () => (await use(["approvals"])).stdout).toContain("Is it [credential]?");
  await use(["answer", (await w.json("approvals")).data.questions[0].id, "yes"]);
  expect((await use(["wait", id])).stdout).toContain('{"KEY":"[credential]"}[credential]');
  await use(["run", "far", `the token is ${host.token}`]);
  w.write("receipt.json", (await use(["receipt", id])).stdout);

  w.write("jobs.jsonl", JSON.stringify({ agent: "keyed", prompt: JSON.stringify([{ env: ["KEY"] }]) }));
  expect((await use(["batch", "jobs.jsonl"])).stdout).toContain("[credential]");

  const lines = `worker|init --check true|status|resume keyed-1|chat|open keyed-1|completion bash|send keyed-1 hi|result ${id}|logs keyed-1|export keyed-1|search credential|verify receipt.json|top|doctor|demo|simulate --runs 1|setup zed
    |web --port 0|web status|web stop|tokens create t|tokens list|tokens revoke t|trust|plugins list|rules scan|rules list|rules audit|rules adopt 0
    |rules reject 0 --reason no|rules reopen 0|rules rollback 0 0|agents list|agents catalog|agents describe keyed|agents install keyed|agents test far
    |plan jobs.jsonl --agent keyed|land keyed-1|pr keyed-1|review keyed|sandbox keyed-1|diff keyed-1|apply keyed-1|undo keyed-1|update keyed-1|discard keyed-1|cancel keyed-1|close keyed-1|rm far-1|gc --older-than 1d|daemon start|daemon status|daemon logs|acp|mcp|scv`;
  for (const line of lines.split(/\s*\|/))
    await use([...line.split(" "), ...(/^(acp|mcp|scv)/.test(line) ? [] : ["--output", "json"])]);
  const holding = (secret) => filesIn(w.home).filter((file) => readFileSync(file).includes(secret));
  expect([holding(SECRET), holding(host.token)]).toEqual([
    [config.agents.keyed.credential.file],
    [config.agents.far.credential.file],
  ]);
  expect(statSync(config.agents.keyed.credential.file).mode & 0o777).toBe(0o600);
  expect(filesIn(host.home).filter((file) => readFileSync(file).includes(host.token))).toEqual([]);

  for (const line of ["daemon restart", "daemon stop", "agents remove keyed"]) await use(line.split(" "));
  expect(COMMANDS.map(({ name }) => name).filter((name) => !used.has(name))).toEqual([]);
  expect([printed.filter((text) => text.includes(SECRET) || text.includes(host.token)), holding(SECRET)]).toEqual([
    [],
    [],
  ]);
});

test("a credential in the caller's environment is kept nowhere, and a remote one reaches no child", async ({ w }) => {
  const remote = { protocol: "remote", url: "http://127.0.0.1:9", credential: { env: "FAR" } };
  w.configure({ agents: { remote, fake: w.agent({}, { credential: { env: "MINE", as: "KEY" } }) } });
  expect(await w.json("run", "fake", "hi")).toMatchObject({
    code: 2,
    error: { message: expect.stringContaining("MINE, which is not set") },
  });
  const { stdout } = await w.start(["run", "fake", [{ env: ["KEY", "FAR"] }]], {
    env: { MINE: SECRET, FAR: "another-one" },
  }).done;
  expect(stdout).toBe('{"KEY":"[credential]","FAR":null}\n');
  expect(filesIn(w.home).filter((file) => readFileSync(file).includes(SECRET))).toEqual([]);
});

test("agents add refuses a setting that looks like a credential, and does not repeat it", async ({ w }) => {
  const add = (setting) => w.run("agents", "add", "mine", "--protocol", "cli", "--env", setting, "--", "cat");
  for (const setting of [`API_KEY=${SECRET}`, `X=sk-${SECRET}`, SECRET])
    expect(await add(setting)).toMatchObject({ code: 2, stderr: expect.not.stringContaining(SECRET) });
  expect((await add("MAX_TOKENS=100000000")).code).toBe(0);
});
