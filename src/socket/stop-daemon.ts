import { existsSync, readFileSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { setTimeout } from "node:timers/promises";
import { signal, sweep } from "../../adapters/process/sweep.ts";
import { type ProcessId, table } from "../../adapters/process/table.ts";
import { AgentctlError, failureOf } from "../../machines/domain/failure.ts";
import type { Job } from "../api/records.ts";
import { type DaemonRecord, daemonRecordIn, type Home, runFolder } from "../home.ts";
import { FORCE_HINT } from "./client.ts";
import { type Destination, dialDaemon, reachAnyVersion } from "./reach.ts";

/** In milliseconds. */
const TIME_FOR = {
  /** A daemon that is asked to stop may be silent for this long, */
  answer: 10_000,
  /** or for this long under `--force`. */
  forcedAnswer: 2000,
  /** Enough to take its agents down the stop ladder, at the default `stopGrace`. */
  stopping: 15_000,
  exit: 10_000,
  watchdog: 15_000,
};
const POLL = 10;

const isAlive = ({ pid, started }: ProcessId): boolean => table.get(pid)?.started === started;

/** Resolves with those that are still there after that long. */
async function survivorsOf(processes: readonly ProcessId[], millis: number): Promise<ProcessId[]> {
  const deadline = performance.now() + millis;
  while (processes.some(isAlive) && performance.now() < deadline) await setTimeout(POLL);
  return processes.filter(isAlive);
}

export interface StopOptions {
  readonly whenIdle?: boolean;
  /** Takes news of a long wait. */
  readonly output?: { remark(text: string): void; warn(text: string): void };
  /** Hears of the jobs that are under way just before the stop. */
  readonly onJobs?: (jobs: readonly Job[]) => void;
}

/** Asks the daemon to stop, and signals nothing. Returns whether one was running. */
export async function stopDaemon(
  destination: Destination,
  { whenIdle, output, onJobs }: StopOptions = {},
): Promise<boolean> {
  const daemon = await reachAnyVersion({ ...destination, timeout: 0, patience: TIME_FOR.answer });
  if (!daemon) return false;
  const { pid } = daemon.welcome;
  const running = table.get(pid);
  const slow = `The daemon (pid ${pid}) is still stopping. \`agentctl daemon stop --force\` kills it.`;
  using _ = whenIdle ? undefined : globalThis.setTimeout(() => output?.warn(slow), TIME_FOR.stopping);
  try {
    // A journal that is locked or damaged must not keep the daemon from being stopped.
    if (onJobs && !whenIdle)
      daemon.call("list", {}).then(
        ({ jobs }) => onJobs(jobs),
        () => {},
      );
    await daemon.control(whenIdle ? "daemon.stopWhenIdle" : "daemon.stop");
    if (whenIdle) output?.remark("Waiting until nothing is at work…");
    const silence = await daemon.closed;
    if (silence) throw silence;
  } catch (error) {
    // The daemon may be gone before its answer is out.
    if (failureOf(error).code !== "daemon.lost") throw error;
  } finally {
    await daemon.close();
  }
  if (running && (await survivorsOf([running], TIME_FOR.exit)).length > 0)
    throw new AgentctlError("daemon.unreachable", `The daemon (pid ${pid}) has not exited. ${FORCE_HINT}`);
  return true;
}

interface RecordedDaemon extends ProcessId {
  readonly managed: boolean;
  /** Start times compare only within one boot. */
  readonly writtenSinceBoot: boolean;
}

/** The process that the home's record names, if it still runs. */
function recordedDaemon(home: Home): RecordedDaemon | undefined {
  if (!existsSync(home.state)) return undefined;
  const file = daemonRecordIn(runFolder(home));
  try {
    const { pid, started, managed } = JSON.parse(readFileSync(file, "utf8")) as DaemonRecord;
    if (!Number.isInteger(pid) || pid <= 1 || started === undefined || !isAlive({ pid, started })) return undefined;
    return { pid, started, managed, writtenSinceBoot: statSync(file).mtimeMs > Date.now() - uptime() * 1000 };
  } catch {
    // A record that is missing or cut short names nobody.
    return undefined;
  }
}

/** What came of asking, within the time that `--force` allows. */
async function askToStop(destination: Destination): Promise<"nobody listens" | "stopping" | "stuck"> {
  try {
    const daemon = await dialDaemon({ ...destination, timeout: 0, patience: TIME_FOR.forcedAnswer });
    if (!daemon) return "nobody listens";
    const stopping = daemon.control("daemon.stop").then(() => daemon.closed);
    const tooSlow = setTimeout(TIME_FOR.stopping, "stuck" as const, { ref: false });
    const stopped = stopping.then((silence) => (silence ? "stuck" : "stopping"));
    return await Promise.race([stopped, tooSlow]).finally(() => daemon.close());
  } catch (error) {
    const { code } = failureOf(error);
    if (code === "daemon.lost") return "stopping";
    if (code === "daemon.unreachable" || code === "daemon.silent") return "stuck";
    throw error;
  }
}

/** The daemon's watchdog is among its children, and exits once it has swept the agents. */
async function kill(daemon: ProcessId): Promise<void> {
  // Frozen first, so that the daemon starts no child after the list is read.
  if (isAlive(daemon)) signal(daemon.pid, "SIGSTOP");
  const children = (await table.list()).filter(({ parent }) => parent === daemon.pid);
  if (isAlive(daemon)) signal(daemon.pid, "SIGKILL");
  const unswept = await survivorsOf([daemon, ...children], TIME_FOR.watchdog);
  // The watchdog may have died while the daemon was in no state to replace it.
  const left = unswept.length === 0 ? [] : await sweep({ mark: crypto.randomUUID(), known: unswept });
  const pids = new Set([...left, ...unswept.filter(isAlive)].map(({ pid }) => pid));
  if (pids.size > 0)
    throw new AgentctlError(
      "daemon.unreachable",
      `These processes of the daemon could not be killed: ${[...pids].join(", ")}.`,
    );
}

/** Asks first. A daemon that does not stop is killed, but only if its pid and start time are those that it recorded. */
export async function forceStopDaemon(destination: Destination): Promise<"none" | "stopped" | "killed"> {
  const daemon = recordedDaemon(destination.home);
  const answer = await askToStop(destination);
  if (answer === "nobody listens" && !daemon?.writtenSinceBoot) return "none";
  if (!daemon && answer === "stopping") return "stopped";
  if (!daemon)
    throw new AgentctlError(
      "daemon.unreachable",
      `The daemon does not answer, and ${daemonRecordIn(runFolder(destination.home))} names no running process, so none was stopped. End it by hand: \`agentctl daemon logs\` shows its pid.`,
    );
  if (!daemon.managed)
    throw new AgentctlError(
      "daemon.not_managed",
      `The daemon (pid ${daemon.pid}) is not managed by agentctl, so no process was stopped. Stop it where it was started.`,
    );
  if (answer !== "stuck" && (await survivorsOf([daemon], TIME_FOR.forcedAnswer)).length === 0) return "stopped";
  await kill(daemon);
  return "killed";
}
