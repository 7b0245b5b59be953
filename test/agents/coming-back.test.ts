import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { filesIn, repository } from "../support/repo.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { PATIENCE, withRealAgents } from "./setup.ts";

const LIMIT = { status: 429, error: { type: "insufficient_quota", code: "insufficient_quota" } };
const FIRST_HALF = [{ shell: "echo first > one" }, { shell: "cat one" }];
const SECOND_HALF = [{ shell: "cat one" }, { shell: "echo second > two" }, { say: "Finished." }];
const PAIRS = [
  ["claude", "codex"],
  ["codex", "claude"],
];
/** One of the requests to the agent's model has this. */
function expectTold({ requests }, agent, pattern) {
  const own = requests.filter(({ url }) => url.includes(agent === "claude" ? "messages" : "responses"));
  expect(
    own.some((request) => pattern.test(JSON.stringify(request))),
    `${agent} was told ${pattern}`,
  ).toBe(true);
}

test("Claude and Codex each wait out a limit in mid-task, with no process, and finish", async ({ w }) => {
  const model = await withRealAgents(w, { "agentctl limit": SECOND_HALF, "write both": [...FIRST_HALF, LIMIT] });
  repository(w.cwd, { a: "" });
  await w.run(
    "run",
    "claude,codex",
    "write both",
    "--approve",
    "all",
    "--on-limit",
    "wait",
    "--check",
    "cat one two",
    "--background",
  );
  await expect.poll(async () => (await w.run("ps")).stdout.match(/end of its usage limit/g)?.length, PATIENCE).toBe(2);
  await expect.poll(() => w.agentProcesses(), PATIENCE).toEqual([]);
  const { data } = await w.json("wait", "claude-1", "codex-1");
  expect(data.jobs).toMatchObject(Array(2).fill({ status: "completed", check: { passed: true, rounds: 1 } }));
  for (const agent of ["claude", "codex"]) expectTold(model, agent, /echo first > one.*agentctl limit/);
});

test.for(PAIRS)(
  "%s hands an unattended task to %s, whose model sees the task and the diff",
  async ([from, to], { w }) => {
    needsSandbox();
    const outside = { shell: `touch ${w.cwd}/outside` };
    const model = await withRealAgents(w, {
      "agentctl hand-over": [outside, ...SECOND_HALF],
      "write both": [...FIRST_HALF, LIMIT],
    });
    repository(w.cwd, { a: "" });
    await w.run("run", from, "write both", "--unattended", "--on-limit", to, "--check", "cat one two", "--background");
    expect((await w.json("wait", "--all")).data.jobs).toMatchObject([
      { outcome: { status: "completed" }, handedTo: `${to}-1` },
    ]);
    expectTold(model, to, /was told:\\nwrite both.*> \+first/);
    await w.run("apply", `${from}-1`);
    expect(filesIn(w.cwd)).toEqual({ a: "", one: "first\n", two: "second\n" });
  },
);

test.for(PAIRS)(
  "a tree of %s and %s is killed with the daemon, and finishes after resume --all",
  async ([lead, child], { w }) => {
    const reached = Promise.withResolvers();
    const model = await withRealAgents(w, {
      'began: "lead the work"': [
        { tool: "agent", input: { session: `${child}-1`, resume: true, prompt: "Go on." } },
        { say: "All done." },
      ],
      'began: "write both"': SECOND_HALF,
      "lead the work": [{ tool: "agent", input: { agent: child, prompt: "write both" } }],
      "write both": [...FIRST_HALF, () => (reached.resolve(), new Promise(() => {}))],
    });
    await w.background("run", lead, "lead the work", "--approve", "all");
    await reached.promise;
    process.kill(await w.daemonPid(), "SIGKILL");
    await expect.poll(() => w.agentProcesses(), PATIENCE).toEqual([]);
    expect((await w.json("resume", "--all")).data.jobs).toMatchObject([{ status: "completed", reply: "All done." }]);
    expect(filesIn(w.cwd)).toEqual({ one: "first\n", two: "second\n" });
    expectTold(model, lead, /session \w+-1\): interrupted/);
  },
);

test("an unattended task is started, looked at and applied, in three commands", async ({ w }) => {
  needsSandbox();
  await withRealAgents(w, {
    "upgrade to Node 24": [
      { shell: "echo 24 > .nvmrc" },
      { tool: "agent", input: { agent: "codex", prompt: "review it" } },
      { say: "Upgraded." },
    ],
    "review it": [{ shell: "git diff" }, { say: "Looks right." }],
  });
  repository(w.cwd, { ".nvmrc": "22\n", "package.json": '{"scripts": {"test": "grep 24 .nvmrc"}}' });
  w.env.PATH += `:${join(process.execPath, "..")}`;
  await w.run(
    "run",
    "claude",
    "upgrade to Node 24, and have codex review it",
    "--unattended",
    "--check",
    "npm test",
    "--background",
  );
  await expect
    .poll(async () => (await w.run("status")).stdout, PATIENCE)
    .toMatch(/^Done\n[^]*1 file \+1 -1, check passed[^]*agentctl apply claude-1/);
  await w.run("apply", "claude-1");
  expect(filesIn(w.cwd)[".nvmrc"]).toBe("24\n");
});

const MODULES = join(ROOT, "fixtures/real-agents/node_modules");
const OWN_PROGRAMS = {
  claude: () => {
    const binary = readdirSync(join(MODULES, "@anthropic-ai")).find((name) => name.startsWith("claude-agent-sdk-"));
    return [join(MODULES, "@anthropic-ai", binary, "claude"), "--output-format", "json", "-p"];
  },
  codex: () => ["codex", "exec", "--json", "--skip-git-repo-check"],
};

test.for(["claude", "codex"])("a session that was begun in %s's own program is imported", async (agent, { w }) => {
  const model = await withRealAgents(w, { "remember the number": [{ say: "It is 4711." }] });
  const [program, ...args] = OWN_PROGRAMS[agent]();
  const running = promisify(execFile)(program, [...args, "remember the number"], { cwd: w.cwd, env: w.env });
  running.child.stdin.end();
  const [, session] = /"(?:session|thread)_id":"([^"]+)"/.exec((await running).stdout);
  expect((await w.json("run", agent, "which number?", "--import", session)).code).toBe(0);
  expectTold(model, agent, /It is 4711.*which number/);
});

test.for(PAIRS)("%s is killed with the daemon, and hands its worktree over to %s", async ([from, to], { w }) => {
  const reached = Promise.withResolvers();
  const model = await withRealAgents(w, {
    "agentctl hand-over": SECOND_HALF,
    "write both": [...FIRST_HALF, () => (reached.resolve(), new Promise(() => {}))],
  });
  repository(w.cwd, { a: "" });
  await w.background("run", from, "write both", "--approve", "all", "--worktree");
  await reached.promise;
  process.kill(await w.daemonPid(), "SIGKILL");
  await expect.poll(() => w.agentProcesses(), PATIENCE).toEqual([]);
  expect((await w.json("send", `${from}-1`, "--to", to, "--apply")).code).toBe(0);
  expectTold(model, to, /was told:\\nwrite both.*> \+first/);
  expect(filesIn(w.cwd)).toEqual({ a: "", one: "first\n", two: "second\n" });
});
