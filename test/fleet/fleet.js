import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { freePort } from "../support/free-port.js";
import { ROOT, Workspace } from "../support/workspace.js";
import { TEMPORAL } from "./install.js";

/** With this in its environment, agentctl finds Temporal's packages. */
export const PEERS = { NODE_PATH: join(ROOT, "fixtures/temporal/node_modules") };

/** `temporal server start-dev` on loopback, with a database file. */
export class Server {
  folder = mkdtempSync(join(tmpdir(), "agentctl-temporal-"));
  #env = { HOME: this.folder, TEMPORAL_VERSION_CHECK_DISABLED: "1" };

  async start() {
    this.port ??= await freePort();
    this.address = `127.0.0.1:${this.port}`;
    const where = ["--ip", "127.0.0.1", "--port", String(this.port), "--db-filename", join(this.folder, "temporal.db")];
    this.child = spawn(TEMPORAL, ["server", "start-dev", "--headless", ...where], {
      env: this.#env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    let said = "";
    this.child.stderr.on("data", (text) => (said += text));
    while (!(await this.cli("operator", "namespace", "describe", "-n", "default").catch(() => false))) {
      if (this.child.exitCode !== null) throw new Error(`Temporal did not start: ${said}`);
      await setTimeout(50);
    }
    return this;
  }

  async cli(...args) {
    const options = { env: this.#env, maxBuffer: Infinity };
    const { stdout } = await promisify(execFile)(TEMPORAL, [...args, "--address", this.address, "-o", "json"], options);
    return stdout.trim() === "" ? {} : JSON.parse(stdout);
  }

  async kill() {
    if (this.child.kill("SIGKILL")) await once(this.child, "exit");
  }

  async dispose() {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** A machine of its own, with the scripted agent, that can serve a pool. */
export class Machine extends Workspace {
  constructor() {
    super();
    Object.assign(this.env, PEERS);
    this.configure();
  }

  /** Resolves once it polls. */
  async serve(address, pool, capacity, ...flags) {
    const args = ["worker", "--temporal", address, "--pool", pool, "--capacity", String(capacity), ...flags];
    const run = (this.worker = this.start(args, { program: this.program }));
    const ended = run.done.then(() => true);
    while (!run.stderr.includes("Directories"))
      if (await Promise.race([ended, once(run.child.stderr, "data").then(() => false)])) throw new Error(run.stderr);
    this.name = /^(\S+) serves/m.exec(run.stderr)[1];
    return this;
  }

  stop(signal) {
    this.worker?.child.kill(signal);
    return this.worker?.done;
  }

  prompts = () => this.received("session/prompt").map(({ params }) => params.prompt[0].text);
}
