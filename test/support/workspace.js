import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { signal } from "../../adapters/process/sweep.ts";
import { table } from "../../adapters/process/table.ts";
import { daemonStop } from "../../src/cli/commands/daemon.ts";
import { findHome } from "../../src/home.ts";
import { NODE_FLAGS } from "./snapshot.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(ROOT, "bin/agentctl.cjs");

const quote = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`;

/** A user of one's own: a fresh HOME, a project folder, and an environment with nothing else in it. */
export class Workspace {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "agentctl-test-")));
  cwd = join(this.folder, "project");
  home = join(this.folder, "state");
  env = {
    HOME: this.folder,
    AGENTCTL_HOME: this.home,
    PATH: `${join(this.folder, "bin")}:/usr/bin:/bin`,
    TERM: "xterm",
  };

  constructor() {
    for (const folder of [this.cwd, this.home, join(this.folder, "bin")]) mkdirSync(folder, { mode: 0o700 });
    // Node alone, so that no agent that is installed beside it can be found by name.
    writeFileSync(join(this.folder, "bin/node"), `#!/bin/sh\nexec ${quote(process.execPath)} "$@"\n`, { mode: 0o700 });
  }

  /** A config entry for the scripted agent. See fixtures/scripted-agent/agent.js for the options. */
  agent(options = {}, entry = {}) {
    const env = { HOME: this.folder, SCRIPTED_DIR: this.folder, SCRIPTED: JSON.stringify(options), ...entry.env };
    const args = [...NODE_FLAGS, join(ROOT, "fixtures/scripted-agent/agent.js")];
    return { command: process.execPath, args, ...entry, env };
  }

  configure({ agents, limits, ...rest } = {}) {
    const config = { agents: { fake: this.agent(), ...agents }, limits: { stopGrace: "1s", ...limits }, ...rest };
    writeFileSync(join(this.home, "config.json"), JSON.stringify(config));
    return config;
  }

  path = (name) => join(this.cwd, name);
  has = (name) => existsSync(this.path(name));

  write(name, content = "") {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Starts the CLI. An array among the arguments is a script. `terminal` gives it a pseudo-terminal, 80 columns wide. */
  start(args, { env, input, terminal, program = [process.execPath, ...NODE_FLAGS, BIN], shell = "" } = {}) {
    const words = [...program, ...args.map((arg) => (Array.isArray(arg) ? JSON.stringify(arg) : arg))];
    const line = `stty cols 80 rows 50; ${shell || "exec"} ${words.map(quote).join(" ")}`;
    const inTerminal =
      process.platform === "linux"
        ? ["script", "-qec", line, "/dev/null"]
        : ["script", "-q", "/dev/null", "sh", "-c", line];
    const [command, ...rest] = terminal ? inTerminal : words;
    const child = spawn(command, rest, { cwd: this.cwd, env: { ...this.env, ...env } });
    child.stdin.on("error", () => {});
    if (input !== undefined) child.stdin.end(input);

    const run = { child, stdout: "", stderr: "", type: (keys) => child.stdin.write(keys) };
    for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (run[name] += text));
    run.done = once(child, "close").then(([code]) => ({ code, stdout: run.stdout, stderr: run.stderr }));
    return run;
  }

  run = (...args) => this.start(args).done;

  async json(...args) {
    const { code, stdout, stderr } = await this.run("--output", "json", ...args);
    return { code, stderr, ...JSON.parse(stdout) };
  }

  /** Starts a background job and returns its id. */
  background = async (...args) => (await this.json(...args, "--background")).data.id;
  daemonPid = async () => (await this.json("daemon", "status")).data.pid;

  /** What the scripted agents have logged, or only the entries with this field. */
  log(field = "pid") {
    const file = join(this.folder, "agent.log");
    const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).filter((entry) => field in entry);
  }

  received = (method) => this.log("method").filter((entry) => entry.method === method);

  /** Every live process with this HOME, and the helpers that agents have logged. */
  async processes() {
    const helpers = new Set(this.log("helper").map(({ helper }) => helper));
    const since = table.get(process.pid).started;
    const isOurs = ({ pid, started }) =>
      table.variable(pid, "HOME") === this.folder ||
      (helpers.has(pid) && started >= since && table.variable(pid, "HOME") === undefined);
    return (await table.list()).filter((entry) => entry.pid !== process.pid && isOurs(entry)).map(({ pid }) => pid);
  }

  /** The same without the daemon and the CLI: what agents are or have started. */
  async agentProcesses() {
    const pids = await this.processes();
    // A missing HOME would not tell a helper: any process that has just exited has none.
    const helpers = new Set(this.log("helper").map(({ helper }) => helper));
    return pids.filter((pid) => table.variable(pid, "AGENTCTL_MARKS") || helpers.has(pid));
  }

  /** Stops the daemon, and returns what should not have been there. */
  async dispose() {
    // The command itself, without the start of one more Node for each test.
    await daemonStop.run({ destination: { home: findHome({}, this.env.AGENTCTL_HOME || this.home) } });
    const faults = { leftovers: await this.agentProcesses(), violations: this.log("violation") };
    for (const pid of await this.processes()) signal(pid, "SIGKILL");
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    return faults;
  }
}
