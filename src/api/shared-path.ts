import { readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { expandPath } from "../home.ts";

/** These name a different file in each process. */
const PER_PROCESS = /^\/(proc|dev\/(fd|stdin|stdout|stderr|tty))(\/|$)/;
const MAX_LINKS = 40;

function linkTarget(path: string): string | undefined {
  try {
    return resolve(realpathSync.native(dirname(path)), readlinkSync(path));
  } catch {
    return undefined;
  }
}

/** Whether the path, or a link anywhere along it, leads through a place that is this process's own. */
function dependsOnProcess(path: string, linksLeft = MAX_LINKS): boolean {
  if (PER_PROCESS.test(path)) return true;
  for (
    let [head, rest] = [path, ""];
    head !== dirname(head);
    [head, rest] = [dirname(head), join(basename(head), rest)]
  ) {
    const target = linkTarget(head);
    if (target !== undefined)
      return (
        linksLeft > 0 &&
        (dependsOnProcess(dirname(head), linksLeft - 1) || dependsOnProcess(join(target, rest), linksLeft - 1))
      );
  }
  return false;
}

function plainFileBehind(path: string): string | undefined {
  try {
    const real = realpathSync.native(path);
    const [given, found] = [statSync(path), statSync(real)];
    return found.isFile() && found.ino === given.ino && found.dev === given.dev && !PER_PROCESS.test(real)
      ? real
      : undefined;
  } catch {
    return undefined;
  }
}

/**
 * A path by which a supervisor can read the caller's file, now and later. `/dev/stdin` would be the daemon's own stdin.
 * An ordinary link stays as it is, since paths in the file are relative to where the link lies.
 */
export function sharedPath(given: string): string {
  const path = expandPath(given);
  if (!dependsOnProcess(path)) return path;
  const file = plainFileBehind(path);
  if (file !== undefined) return file;
  throw new AgentctlError(
    "config.invalid",
    `${given}: is no plain file that agentctl could read again later, as it must. Save it as a file, and give that path.`,
  );
}
