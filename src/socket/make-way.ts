import { readFileSync } from "node:fs";
import { VERSION } from "../../adapters/wire/version.ts";
import { AgentctlError, failureOf } from "../../machines/domain/failure.ts";
import { ownFile } from "../programs.ts";
import type { Connection } from "./client.ts";
import { otherVersion, type WayMade, type WebStatus } from "./protocol.ts";

const RESTART =
  "`agentctl daemon restart --when-idle` replaces it once its jobs have ended. To use both versions, give each its own AGENTCTL_HOME.";

/** Such a daemon has no `daemon.makeWay`, and does not tell which of its agents could resume. */
async function askFirstRelease(daemon: Connection): Promise<WayMade> {
  const { jobs, conversations } = await daemon.call("list", {});
  const held = conversations.find(({ pid, attached }) => pid !== null || attached);
  if (jobs.some(({ settled }) => !settled)) return { busy: "jobs are under way" };
  if (held) return { busy: `the agent of ${held.id} still runs` };
  if (((await daemon.control("web.status")) as WebStatus).running)
    return { busy: "it serves the page or the HTTP API" };
  await daemon.control("daemon.stopWhenIdle");
  return { busy: null };
}

async function askToLeave(daemon: Connection): Promise<void> {
  const { version, inside, managed } = daemon.welcome;
  const installed = (JSON.parse(readFileSync(ownFile("#build"), "utf8")) as { version: string }).version;
  const refusal = (way: string): AgentctlError => otherVersion(VERSION, version, way);
  // The daemon that this program starts would not be of its version either.
  if (installed !== VERSION) throw refusal("agentctl was replaced while this program ran, so start the program again.");
  if (inside) throw refusal("It supervises this tree, so use its own agentctl, or ask the user to restart it.");
  if (!managed) throw refusal("agentctl does not manage it, so restart it with this version where it was started.");
  const { busy } = await ("protocol" in daemon.welcome
    ? askFirstRelease(daemon)
    : (daemon.control("daemon.makeWay") as Promise<WayMade>));
  if (busy !== null) throw refusal(`It was left running, because ${busy}. ${RESTART}`);
}

/** Has a daemon of another version stop, if nothing is lost by that. Otherwise throws, with the way out. */
export async function makeWay(daemon: Connection): Promise<void> {
  try {
    await askToLeave(daemon);
    const silence = await daemon.closed;
    if (silence) throw silence;
  } catch (error) {
    // Another command may have asked first.
    if (failureOf(error).code !== "daemon.lost") throw error;
  } finally {
    await daemon.close();
  }
}
