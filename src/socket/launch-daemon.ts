import { spawn } from "node:child_process";
import { AgentctlError, errorOf, type Failure } from "../../machines/domain/failure.ts";
import { createState, type Home } from "../home.ts";
import { programPath } from "../programs.ts";

/** The daemon outlives its starter and serves other callers, so it gets none of the starter's secrets or marks. */
const KEPT = ["HOME", "USERPROFILE", "SystemRoot", "ComSpec", "TEMP", "PATH", "NODE_PATH", "XDG_STATE_HOME"];
/** Where the user keeps roles. */
const VENDORS_HOMES = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"];

/** Left to itself, V8 lets its space for new objects grow to 128 MB under steady work, and never gives it back. */
const NODE_FLAGS = ["--max-semi-space-size=16"];

/** The one line that the daemon writes on its stdout. */
export interface StartReport {
  readonly error?: Failure;
}

/** Resolves when a daemon listens: the one that this starts, or one that won the race. */
export async function launchDaemon(home: Home): Promise<void> {
  createState(home);
  const daemon = spawn(process.execPath, [...NODE_FLAGS, programPath("daemon"), home.state, home.configFile], {
    cwd: "/",
    env: Object.fromEntries([...KEPT, ...VENDORS_HOMES].map((name) => [name, process.env[name]])),
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  daemon.on("error", () => {}).unref();
  let report = "";
  // Not to the end, since on Windows a process cannot close its stdout.
  for await (const text of daemon.stdout.setEncoding("utf8")) if ((report += text as string).endsWith("\n")) break;
  if (report === "") {
    const way = "Run `agentctl daemon start --foreground` to see why.";
    throw new AgentctlError("daemon.unreachable", `The daemon died as it started. Nothing was changed. ${way}`);
  }
  const { error } = JSON.parse(report) as StartReport;
  if (error) throw errorOf(error);
}
