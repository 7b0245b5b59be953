import { setTimeout } from "node:timers/promises";
import { table } from "../../../adapters/process/table.ts";
import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import type { Connection } from "../../socket/client.ts";
import type { Welcome } from "../../socket/protocol.ts";
import { reach, reachRunning } from "../../socket/reach.ts";
import type { Command, Result } from "../command.ts";
import type { Invocation } from "../invocation.ts";

const EXIT_WAIT = { checks: 1000, interval: 10 };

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

/** The daemon is asked, never signalled, so a stale pid can do no harm. Returns whether one was running. */
async function stopDaemon({ destination, output }: Invocation, whenIdle = false): Promise<boolean> {
  const daemon = await reachRunning(destination);
  if (!daemon) return false;
  const { pid } = daemon.welcome;
  const started = table.get(pid)?.started;
  try {
    await daemon.control(whenIdle ? "daemon.stopWhenIdle" : "daemon.stop");
    if (whenIdle) output.remark("Waiting until nothing is at work…");
    await daemon.closed;
  } catch (error) {
    // It may be gone before its answer is out.
    if (failureOf(error).code !== "daemon.lost") throw error;
  } finally {
    await daemon.close();
  }
  for (
    let check = 0;
    check < EXIT_WAIT.checks && started !== undefined && table.get(pid)?.started === started;
    check++
  ) {
    await setTimeout(EXIT_WAIT.interval);
  }
  return true;
}

/** One that was asked for stays, where one started on demand leaves when it has long had nothing to do. */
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
    const running = await reachRunning(invocation.destination);
    return keep(running ?? (await reach(invocation.destination)), running !== undefined);
  },
};

export const daemonStop: Command = {
  name: "daemon stop",
  args: [],
  summary: "Stop the daemon and interrupt its jobs",
  examples: ["agentctl daemon stop"],
  async run(invocation) {
    try {
      const stopped = await stopDaemon(invocation);
      return { data: { stopped }, text: stopped ? "Stopped the daemon." : "No daemon is running." };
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
    const daemon = await reachRunning(destination);
    await daemon?.close();
    return {
      data: statusOf(daemon?.welcome),
      text: daemon ? `The daemon is running (${describe(daemon.welcome)}).` : "No daemon is running.",
    };
  },
};
