// Runs under a Node for Windows, in a folder where main.js has installed the package.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

assert.equal(process.platform, "win32");
const BIN = resolve("node_modules/agentctl/bin/agentctl.cjs");
const SCRIPTED_AGENT = join(import.meta.dirname, "../../fixtures/scripted-agent/agent.js");
const PATIENCE = { timeout: 180_000 };

/** Leaves a detached process with no environment and no parent, writes down both pids, and hangs. */
const LEAVES_AN_ORPHAN = `
  const { spawnSync } = require("node:child_process");
  const start = 'const child = require("node:child_process").spawn(process.execPath, ["-e", "setInterval(() => {}, 1e6)"], { detached: true, stdio: "ignore", env: {} }); child.unref(); console.log(child.pid)';
  const orphan = Number(spawnSync(process.execPath, ["-e", start]).stdout);
  fs.writeFileSync("pids.new", JSON.stringify([process.pid, orphan]));
  fs.renameSync("pids.new", "pids");
  setInterval(() => {}, 1e6);`;

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function until({ signal }, condition) {
  while (!condition()) await setTimeout(50, undefined, { signal });
}

/** A user with a fresh home, whose daemon is stopped after the test. */
function user(context, config = {}) {
  const folder = mkdtempSync(resolve("user-"));
  const [cwd, home] = ["project", "state"].map((name) => join(folder, name));
  for (const path of [cwd, home]) mkdirSync(path);
  const agents = {
    fake: { command: process.execPath, args: [SCRIPTED_AGENT], env: { SCRIPTED_DIR: folder, SCRIPTED: "{}" } },
    orphaning: { protocol: "cli", command: process.execPath, args: ["-e", LEAVES_AN_ORPHAN] },
    ...config.agents,
  };
  writeFileSync(join(home, "config.json"), JSON.stringify({ ...config, agents, limits: { stopGrace: "1s" } }));
  const { SystemRoot, ComSpec, PATHEXT } = process.env;
  const env = {
    SystemRoot,
    ComSpec,
    PATHEXT,
    Path: join(SystemRoot, "System32"),
    USERPROFILE: folder,
    TEMP: folder,
    AGENTCTL_HOME: home,
  };
  const run = (...args) =>
    new Promise((done) =>
      execFile(process.execPath, [BIN, ...args], { cwd, env }, (error, stdout, stderr) =>
        done({ code: error?.code ?? 0, stdout, stderr }),
      ).stdin.end(),
    );
  async function json(...args) {
    const { stdout, stderr } = await run("--output", "json", ...args);
    return JSON.parse(stdout || "{}").data ?? assert.fail(stdout + stderr);
  }
  async function startOrphaning() {
    const { id } = await json("run", "orphaning", "hi", "--background");
    await until(context, () => existsSync(join(cwd, "pids")));
    const pids = JSON.parse(readFileSync(join(cwd, "pids"), "utf8"));
    assert.deepEqual(pids.map(isAlive), [true, true]);
    return { id, pids };
  }
  context.after(() => run("daemon", "stop", "--force"));
  return { cwd, run, json, startOrphaning };
}

await test("the first command starts the daemon and returns, and the next finds it", PATIENCE, async (context) => {
  const { json } = user(context);
  assert.equal((await json("run", "fake", "hi")).reply, "hi");
  const { pid } = await json("daemon", "status");
  assert.equal((await json("send", "fake-1", "again")).reply, "again");
  assert.equal((await json("daemon", "stop")).stopped, true);
  assert.equal(isAlive(pid), false);
});

await test("the demo runs its tree", PATIENCE, async (context) => {
  const { cwd, run } = user(context);
  mkdirSync(join(cwd, "src"));
  for (const name of ["src/a.js", "b.md"]) writeFileSync(join(cwd, name), "one line\n");
  const { code, stdout, stderr } = await run("demo", "--approve", "all");
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /holds 2 files[^]*demo-2 .* completed/);
});

await test("a cancel ends the agent and its orphan", PATIENCE, async (context) => {
  const { json, startOrphaning } = user(context);
  const { id, pids } = await startOrphaning();
  await json("cancel", id);
  assert.deepEqual([(await json("result", id)).status, pids.filter(isAlive)], ["cancelled", []]);
});

await test("a killed daemon takes both along, and the next one has the job", PATIENCE, async (context) => {
  const { json, startOrphaning } = user(context);
  const { id, pids } = await startOrphaning();
  process.kill((await json("daemon", "status")).pid, "SIGKILL");
  await until(context, () => !pids.some(isAlive));
  assert.equal((await json("result", id)).status, "interrupted");
});

await test("a deny rule holds for a path with backslashes, in any case", PATIENCE, async (context) => {
  const { cwd, json } = user(context, { rules: [{ kind: "edit", match: "secrets/**", action: "deny" }] });
  const asks = [String.raw`secrets\a.txt`, String.raw`SECRETS\deep\b.txt`, String.raw`open\a.txt`].map((path) => ({
    ask: { title: "Write", kind: "edit", locations: [{ path: join(cwd, path) }] },
  }));
  const { reply } = await json("run", "fake", JSON.stringify(asks), "--approve", "all");
  assert.deepEqual(reply.match(/\w+/g), ["reject_once", "reject_once", "allow_once"]);
});

await test("arguments pass through npm's .cmd unchanged", PATIENCE, async (context) => {
  const args = ["%TEMP%", "two\nlines", 'a "quote" & more', "ends in \\", "x".repeat(9000)];
  writeFileSync("echo.cjs", "process.stdout.write(JSON.stringify(process.argv.slice(2)))");
  writeFileSync("echo.cmd", '@ECHO off\r\nSET dp0=%~dp0\r\n"node"  "%dp0%\\echo.cjs" %*\r\n');
  const { json } = user(context, { agents: { echo: { protocol: "cli", command: resolve("echo.cmd"), args } } });
  assert.deepEqual(JSON.parse((await json("run", "echo", "hi")).reply), args);
});

await test("a check runs in cmd.exe with its quotes", PATIENCE, async (context) => {
  const check = `"${process.execPath}" -e "console.log('a b')" && echo both`;
  const job = await user(context).json("run", "fake", "hi", "--check", check);
  assert.equal(job.check.passed, true);
  assert.match(job.check.output, /a b\s+both/);
});

await test("an agent's command runs through the client, and can be killed", PATIENCE, async (context) => {
  const env = { SCRIPTED_DIR: mkdtempSync(resolve("agent-")), SCRIPTED: "{}" };
  const entry = { command: process.execPath, args: [SCRIPTED_AGENT], env, clientTools: ["terminal"] };
  const endless = { client: "terminal/create", command: process.execPath, args: ["-e", "setInterval(() => {}, 1e6)"] };
  const script = JSON.stringify([endless, { client: "terminal/kill" }, { terminal: "echo one && echo two" }]);
  const { reply } = await user(context, { agents: { fake: entry } }).json("run", "fake", script, "--approve", "all");
  assert.match(reply, /one\s+two/);
});
