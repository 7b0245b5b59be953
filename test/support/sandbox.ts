import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
// The scripted agent compiles its schema at its first start, which it could not do in a sandbox.
import "../../fixtures/scripted-agent/schema.js";
import { needs, needsThat, whyNoSandbox } from "./needs.js";
import { repository } from "./repo.ts";
import { NODE_FLAGS } from "./snapshot.js";
import { testIn } from "./test.ts";
import { BIN, ROOT, Workspace } from "./workspace.js";

const NOBODY = 65_534;
const isRoot = process.getuid?.() === 0;

const obstacle = await whyNoSandbox();
export const hasBubblewrap = obstacle === undefined;
export const needsSandbox = () => needsThat(hasBubblewrap, `needs a sandbox, and ${obstacle}`);

/** A folder that others cannot enter, such as root's home, is replaced by one that has only what is needed of it. */
function wayInto(needed) {
  const above = (path) => (path === "/" ? [] : [...above(dirname(path)), path]);
  const barred = (path) => above(path).find((folder) => (statSync(folder).mode & 0o005) !== 0o005);
  const folders = [...new Set(needed.flatMap((path) => barred(path) ?? []))];
  return [
    ...folders.flatMap((folder) => ["--perms", "755", "--tmpfs", folder]),
    ...needed.filter(barred).flatMap((path) => [
      ...above(path)
        .slice(0, -1)
        .flatMap((folder) => ["--dir", folder]),
      "--bind",
      path,
      path,
    ]),
  ];
}

/** Its scripted agent keeps its files in a folder that a sandbox lets it write. */
export class SandboxWorkspace extends Workspace {
  agentFolder = join(this.folder, "agent");

  constructor() {
    super();
    mkdirSync(this.agentFolder);
  }

  agent(options = {}, entry = {}) {
    const base = super.agent(options, entry);
    const sandbox = { state: [this.agentFolder], ...entry.sandbox };
    return { ...base, sandbox, env: { ...base.env, SCRIPTED_DIR: this.agentFolder } };
  }

  /** A file in the user's home. */
  plant(name, content = "") {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), content);
    return join(this.folder, name);
  }

  /** As an editor saves it. */
  replace(name, content) {
    renameSync(this.plant(`${name}.draft`, content), join(this.folder, name));
  }

  /** Makes the project a repository. Returns a function that runs git in it, whoever owns it. */
  repository(files = { "a.txt": "a\n" }) {
    const git = repository(this.cwd, files);
    return (args) => git(["-c", `safe.directory=${this.cwd}`, ...args]);
  }

  /** What each shell command of the scripted agents has printed, after `failed: ` unless it succeeded. */
  outputs = () => this.log("sh").map(({ code, output }) => (code === 0 ? "" : "failed: ") + output.trim());
}

/** Every command is run by `nobody`, who owns the workspace. */
class OrdinaryUsersWorkspace extends SandboxWorkspace {
  start(args, options = {}) {
    // A process that is starting or stopping may take files away meanwhile.
    spawnSync("chown", ["-hR", `${NOBODY}:${NOBODY}`, this.folder]);
    const needed = [dirname(dirname(process.execPath)), realpathSync(ROOT)];
    const user = [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", "--inh-caps=-all"];
    const cli = [process.execPath, ...NODE_FLAGS, BIN];
    const program = ["bwrap", "--dev-bind", "/", "/", ...wayInto(needed), "setpriv", ...user, ...cli];
    return super.start(args, { program, ...options });
  }
}

export const test = testIn(SandboxWorkspace, needsSandbox);

/** Declares the tests for root and for an ordinary user. Only root can be both. */
export function asEachUser(declare) {
  const asRoot = testIn(SandboxWorkspace, () => (needsSandbox(), needsThat(isRoot, "needs root")));
  const asNobody = testIn(OrdinaryUsersWorkspace, () => (needsSandbox(), needs("setpriv")));
  describe("as root", () => declare(asRoot));
  describe("as an ordinary user", () => declare(isRoot ? asNobody : test));
}

/** Has the scripted agent run these shell commands in a sandbox. */
export const confined = (w, commands, ...flags) =>
  w.json(
    "run",
    "fake",
    commands.map((sh) => ({ sh })),
    "--sandbox",
    ...flags,
  );

export const REFUSED = expect.stringMatching(/^failed: [^]*Read-only file system/);

/** A server of the test's own, which counts its visits. */
export async function webServer(address = "127.0.0.1") {
  const server = createServer((request, response) => (site.visits.push(request.url), response.end("served")));
  const site = { visits: [] };
  await once(server.listen(0, address), "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  return Object.assign(site, { port: server.address().port, host: `${address}:${server.address().port}` });
}

/** A shell command that asks for a page through the proxy, and prints its body or the status of a refusal. */
export function viaProxy(url) {
  needs("curl");
  return `curl -sS --fail --noproxy '' ${url}`;
}

/** A process that neither a mark nor a parent gives away. `isAlive` finds it by its argument. */
export function detachedProcess() {
  needs("setsid");
  const seconds = `${600 + Math.random()}`;
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  const pids = () => readdirSync("/proc").filter((pid) => commandOf(pid) === `/bin/sleep\0${seconds}\0`);
  onTestFinished(() => pids().forEach((pid) => process.kill(Number(pid), "SIGKILL")));
  return {
    command: `(setsid env -i /bin/sleep ${seconds} </dev/null >/dev/null 2>&1 &)`,
    isAlive: () => pids().length > 0,
  };
}
