import { spawn } from "node:child_process";
import { AgentctlError, errorOf, type Failure } from "../../machines/domain/failure.ts";
import { createState, type Home } from "../home.ts";
import { programPath } from "../programs.ts";

/** The daemon outlives its starter and serves other callers, so it gets none of the starter's secrets or marks. */
const KEPT = ["HOME", "USERPROFILE", "SystemRoot", "PATH", "NODE_PATH", "XDG_STATE_HOME"];

/** What the daemon writes on its stdout before it closes that. */
export interface StartReport {
  readonly error?: Failure;
}

/** Resolves when a daemon listens: the one that this starts, or one that won the race. */
export async function launchDaemon(home: Home): Promise<void> {
  createState(home);
  const daemon = spawn(process.execPath, [programPath("daemon"), home.state, home.configFile], {
    cwd: "/",
    env: Object.fromEntries(KEPT.map((name) => [name, process.env[name]])),
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  daemon.on("error", () => {}).unref();
  const report = (await daemon.stdout.setEncoding("utf8").toArray()).join("");
  if (report === "") {
    const way = "Run `agentctl daemon start --foreground` to see why.";
    throw new AgentctlError("daemon.unreachable", `The daemon died as it started. Nothing was changed. ${way}`);
  }
  const { error } = JSON.parse(report) as StartReport;
  if (error) throw errorOf(error);
}
