import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { MIB } from "../../adapters/files/read-file.ts";
import { gitVersion, OLDEST_GIT } from "../../adapters/git/version.ts";
import { inspectJournal } from "../../adapters/journal/open.ts";
import { freeBytes, FULL_BELOW_BYTES } from "../../adapters/journal/reserve.ts";
import { backendFor } from "../../adapters/sandbox/backends.ts";
import { VERSION } from "../../adapters/wire/version.ts";
import { failureOf, messageOf } from "../../machines/domain/failure.ts";
import { type Diagnostic, fail, pass, skip } from "../api/diagnostic.ts";
import { governanceOf } from "../api/governance.ts";
import { describeAgents } from "../core/config/agents.ts";
import { type Config, loadConfig } from "../core/config/load.ts";
import type { Home } from "../home.ts";
import { storageOf } from "../host/storage.ts";
import { type Destination, reachAnyVersion } from "../socket/reach.ts";

async function examineDaemon(destination: Destination): Promise<Diagnostic> {
  try {
    const daemon = await reachAnyVersion(destination);
    await daemon?.close();
    if (!daemon) return pass("daemon", "not running; it starts on demand");
    const { pid, version } = daemon.welcome;
    if (version === VERSION) return pass("daemon", `running, pid ${pid}`);
    return fail("daemon", `it is version ${version}, and this is ${VERSION}`, "agentctl daemon restart --when-idle");
  } catch (error) {
    return fail("daemon", messageOf(error), "agentctl daemon stop --force");
  }
}

function examineJournal(home: Home): Diagnostic {
  try {
    const file = existsSync(home.state) ? storageOf(home).journal : undefined;
    // Before the inspection, which needs some room itself.
    const free = file === undefined ? Infinity : freeBytes(dirname(file));
    if (free < FULL_BELOW_BYTES) {
      const problem = `the disk that holds ${file} is full, with ${(free / MIB).toFixed(1)} MiB free`;
      return fail("journal", problem, "free some disk space, for instance with `agentctl gc --older-than 30d`");
    }
    if (file === undefined || !existsSync(file)) return pass("journal", `none yet; it will be in ${home.state}`);
    const { mode, size } = statSync(file);
    if (process.platform !== "win32" && mode & 0o077)
      return fail("journal", `other users can read ${file}`, `chmod 600 ${file}*`);
    return pass("journal", `${file}, format ${inspectJournal(file)}, ${Math.ceil(size / 1024)} KiB`);
  } catch (error) {
    const { code, message } = failureOf(error);
    return fail(
      "journal",
      message,
      code === "journal.too_new" ? "upgrade agentctl" : "`agentctl daemon stop`, then do as it says",
    );
  }
}

function examineAgents(config: Config): Diagnostic[] {
  const agents = describeAgents(config, process.env, process.cwd()).filter(
    ({ installed, configured }) => installed || configured,
  );
  if (agents.length === 0)
    return [
      fail(
        "agents",
        "none is installed",
        "`agentctl agents install claude`, or another from `agentctl agents catalog`",
      ),
    ];
  return agents.map((agent) => {
    const { name, path, command, install, madeToAsk } = agent;
    return path === null
      ? fail(
          `agent ${name}`,
          `there is no program "${command}"`,
          install ?? `install it, correct its command, or \`agentctl agents remove ${name}\``,
        )
      : pass(`agent ${name}`, madeToAsk ? path : `${path}; ${governanceOf(agent)}`);
  });
}

async function examineGit(): Promise<Diagnostic> {
  const found = await gitVersion({ env: process.env }).catch(() => undefined);
  if (!found) return skip("git", "it is not on the PATH, so there are no worktrees and no record of changes");
  return found.isTooOld
    ? fail("git", `it is version ${found.version}, which is too old`, `install git ${OLDEST_GIT} or later`)
    : pass("git", found.version);
}

/** Its absence is a failure only for a config that asks for it. */
async function examineSandbox(config: Config | undefined): Promise<Diagnostic> {
  try {
    const backend = await backendFor(process.platform);
    const { program, whyNoNesting, hasOverlays } = await backend.probe(process.env.PATH ?? "");
    const [cause, fix] = whyNoNesting?.split("\n") ?? [];
    if (fix)
      return fail(
        "sandbox",
        `Codex's own sandbox cannot start inside ours, so it must ask for every command: ${cause}`,
        fix,
      );
    const use = config?.sandbox.enabled ? "every tree is confined" : "--sandbox turns it on";
    return pass("sandbox", `${program}; ${use}${hasOverlays ? "" : "; with no overlays, its caches start empty"}`);
  } catch (error) {
    const [cause, fix] = messageOf(error)
      .replace(/^The sandbox cannot be had, so nothing was started: /, "")
      .split("\n");
    return config?.sandbox.enabled
      ? fail("sandbox", cause!, fix)
      : { ...skip("sandbox", `--sandbox would be refused: ${cause}`), fix };
  }
}

/** `doctor` starts no agent, so it cannot tell whether one is signed in. `agents test` can. */
export async function* examine(destination: Destination): AsyncGenerator<Diagnostic> {
  const { home, configFile } = destination;
  // An older Node would not have got this far: the launcher says what it needs.
  yield pass("node", `${process.version}, ${process.execPath}`);
  let config: Config | undefined;
  try {
    config = loadConfig({ file: home.configFile, inline: {} }, configFile ?? null, process.cwd());
    yield pass(
      "config",
      [existsSync(config.file!) ? config.file : `none at ${config.file}, and none is needed`, ...config.notices].join(
        "\n",
      ),
    );
  } catch (error) {
    yield fail("config", messageOf(error), "correct the config");
  }
  yield await examineDaemon(destination);
  yield examineJournal(home);
  yield await examineGit();
  yield await examineSandbox(config);
  yield* config ? examineAgents(config) : [skip("agents", "they depend on the config")];
}
