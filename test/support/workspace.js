import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { signal } from "../../adapters/process/sweep.ts";
import { table } from "../../adapters/process/table.ts";
import { findHome } from "../../src/home.ts";
import { stopDaemon } from "../../src/socket/stop-daemon.ts";
import { needs } from "./needs.js";
import { NODE_FLAGS } from "./snapshot.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(ROOT, "bin/agentctl.cjs");

const quote = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`;

/** A shell script that runs this command with its own arguments added. */
export const launcher = (...command) => `#!/bin/sh\nexec ${command.map(quote).join(" ")} "$@"\n`;

/** A user of one's own: a fresh HOME, a project folder, and an environment with nothing else in it. */
export class Workspace {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "agentctl-test-")));
  cwd = join(this.folder, "project");
  home = join(this.folder, "state");
  env = {
    HOME: this.folder,
    AGENTCTL_HOME: this.home,
    PATH: `${join(this.folder, "bin")}:${process.env.TEST_GIT ? `${process.env.TEST_GIT}:` : ""}/usr/bin:/bin`,
    TERM: "xterm",
  };

  constructor() {
    for (const folder of [this.cwd, this.home, join(this.folder, "bin")]) mkdirSync(folder, { mode: 0o700 });
    // Node alone, so that no agent that is installed beside it can be found by name.
    writeFileSync(join(this.folder, "bin/node"), launcher(process.execPath), { mode: 0o700 });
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

  /** An array among a command's arguments is a script. */
  words(args) {
    const words = args.map((arg) => (Array.isArray(arg) ? JSON.stringify(arg) : arg));
    // The scripted agent's own helpers use it too.
    if (words.some((word) => /\bsetsid |"helpers":true/.test(word))) needs("setsid");
    return words;
  }

  /** Starts the CLI. `terminal` gives it a pseudo-terminal, 80 columns wide. */
  start(args, { env, input, terminal, program = [process.execPath, ...NODE_FLAGS, BIN], shell = "" } = {}) {
    if (terminal) needs("script");
    const words = [...program, ...this.words(args)];
    const line = `stty cols 80 rows 50; ${shell || "exec"} ${words.map(quote).join(" ")}`;
    const inTerminal =
      process.platform === "linux"
        ? ["script", "-qec", line, "/dev/null"]
        : ["script", "-q", "/dev/null", "sh", "-c", line];
    const [command, ...rest] = terminal ? inTerminal : words;
    return this.follow(spawn(command, rest, { cwd: this.cwd, env: { ...this.env, ...env } }), input);
  }

  /** Gives a command its input, and collects what it prints. */
  follow(child, input) {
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

  async daemonPid() {
    return (await this.json("daemon", "status")).data.pid;
  }

  /** What the scripted agents have logged, or only the entries with this field. */
  log(field = "pid") {
    const file = join(this.agentFolder ?? this.folder, "agent.log");
    const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).filter((entry) => field in entry);
  }

  received = (method) => this.log("method").filter((entry) => entry.method === method);

  /** Every live process with this HOME, and the helpers that agents have logged. */
  async #survey() {
    const helpers = new Set(this.log("helper").map(({ helper }) => helper));
    const since = table.get(process.pid).started;
    const isOurs = ({ pid, started }) =>
      table.variable(pid, "HOME") === this.folder ||
      (helpers.has(pid) && started >= since && table.variable(pid, "HOME") === undefined);
    const all = (await table.list())
      .filter((entry) => entry.pid !== process.pid && isOurs(entry))
      .map(({ pid }) => pid);
    // A missing HOME would not tell a helper: any process that has just exited has none.
    return { all, ofAgents: all.filter((pid) => table.variable(pid, "AGENTCTL_MARKS") || helpers.has(pid)) };
  }

  async processes() {
    return (await this.#survey()).all;
  }

  /** The processes without the daemon and the CLI: what agents are or have started. */
  async agentProcesses() {
    return (await this.#survey()).ofAgents;
  }

  async stopDaemon() {
    await stopDaemon({ home: findHome({}, this.env.AGENTCTL_HOME || this.home) });
  }

  /** Stops the daemon, and returns what should not have been there. */
  async dispose() {
    await this.stopDaemon();
    const { all, ofAgents } = await this.#survey();
    const faults = { leftovers: ofAgents, violations: this.log("violation") };
    for (const pid of all) signal(pid, "SIGKILL");
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    return faults;
  }
}
