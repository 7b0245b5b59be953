import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import type { Job } from "../../api/records.ts";
import type { Connection } from "../../socket/client.ts";
import type { Welcome } from "../../socket/protocol.ts";
import { reach, reachAnyVersion } from "../../socket/reach.ts";
import type { Command, Result } from "../command.ts";
import type { Invocation } from "../invocation.ts";

const stopping = () => import("../../socket/stop-daemon.ts");

const ENDS = {
  none: "No daemon is running.",
  stopped: "Stopped the daemon.",
  killed: "Killed the daemon, which did not stop when asked. Its agents have gone.",
};

function statusOf(welcome: Welcome | undefined): object {
  return {
    running: welcome !== undefined,
    managed: welcome?.managed ?? false,
    pid: welcome?.pid ?? null,
    version: welcome?.version ?? null,
  };
}

function describe({ pid, version, managed }: Welcome): string {
  return `pid ${pid}, version ${version}${managed ? "" : ", not managed by agentctl"}`;
}

/** `stopped` is whether a daemon was running. Work on another machine runs on. */
async function stopDaemon({ destination, output }: Invocation, whenIdle = false) {
  let jobs: readonly Job[] = [];
  const stopped = await (await stopping()).stopDaemon(destination, { whenIdle, output, onJobs: (all) => (jobs = all) });
  const roots = jobs.filter(
    ({ parent, origin, settled, remote }) => parent === null && origin !== "report" && !settled && !remote,
  );
  const interrupted = [...new Set(roots.map(({ conversation }) => conversation))];
  if (interrupted.length > 0) output.warn(`Interrupted: ${interrupted.join(", ")}. Go on with: agentctl resume --all`);
  return { stopped, interrupted };
}

async function forceStop(invocation: Invocation): Promise<Result> {
  invocation.refuseInsideTree("start or stop the daemon");
  const end = await (await stopping()).forceStopDaemon(invocation.destination);
  return { data: { stopped: end !== "none", killed: end === "killed" }, text: ENDS[end] };
}

/** A daemon that was asked for stays, where one started on demand leaves when it has long had nothing to do. */
async function keep(daemon: Connection, reused: boolean): Promise<Result> {
  await daemon.control("daemon.stay").finally(() => daemon.close());
  const news = reused ? "The daemon is already running, and was reused" : "Started the daemon";
  return { data: { ...statusOf(daemon.welcome), reused }, text: `${news} (${describe(daemon.welcome)}).` };
}

async function runInForeground(invocation: Invocation): Promise<Result> {
  const { destination, output } = invocation;
  invocation.refuseInsideTree("start a daemon");
  const { startDaemon } = await import("../../daemon/start.ts");
  const daemon = await startDaemon(destination.home, { managed: false });
  if (!daemon)
    throw new AgentctlError("daemon.locked", "A daemon is already running. Add --replace to take over from it.");
  output.remark(`The daemon is running (pid ${process.pid}). SIGINT or SIGTERM stops it.`);
  return { data: { stopped: true }, error: await daemon.stopped };
}

export const daemonStart: Command = {
  name: "daemon start",
  args: [],
  summary: "Start the daemon and keep it running",
  flags: {
    foreground: { help: "Run it in this process, for a service manager" },
    replace: { help: "First stop a daemon that agentctl started" },
  },
  examples: ["agentctl daemon start", "agentctl daemon start --foreground"],
  async run(invocation) {
    if (invocation.has("replace")) await stopDaemon(invocation);
    if (invocation.has("foreground")) return runInForeground(invocation);
    const before = await reachAnyVersion(invocation.destination);
    await before?.close();
    const daemon = await reach(invocation.destination);
    return keep(daemon, daemon.welcome.pid === before?.welcome.pid);
  },
};

export const daemonStop: Command = {
  name: "daemon stop",
  args: [],
  summary: "Stop the daemon and interrupt its jobs",
  flags: { force: { help: "Kill it if it does not answer or stop" } },
  examples: ["agentctl daemon stop", "agentctl daemon stop --force"],
  async run(invocation) {
    try {
      if (invocation.has("force")) return await forceStop(invocation);
      const { stopped, interrupted } = await stopDaemon(invocation);
      return {
        data: { stopped, ...(interrupted.length > 0 && { interrupted }) },
        text: stopped ? ENDS.stopped : ENDS.none,
      };
    } catch (error) {
      return { data: { stopped: false }, error: failureOf(error) };
    }
  },
};

export const daemonRestart: Command = {
  name: "daemon restart",
  args: [],
  summary: "Stop the daemon and start it again",
  flags: { "when-idle": { help: "First wait until no job is under way" } },
  examples: ["agentctl daemon restart --when-idle"],
  async run(invocation) {
    await stopDaemon(invocation, invocation.has("when-idle"));
    return keep(await reach(invocation.destination), false);
  },
};

export const daemonStatus: Command = {
  name: "daemon status",
  args: [],
  summary: "Say whether the daemon is running",
  examples: ["agentctl daemon status --output json"],
  async run({ destination }) {
    const daemon = await reachAnyVersion(destination);
    await daemon?.close();
    return {
      data: statusOf(daemon?.welcome),
      text: daemon ? `The daemon is running (${describe(daemon.welcome)}).` : "No daemon is running.",
    };
  },
};
