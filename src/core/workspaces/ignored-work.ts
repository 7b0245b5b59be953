import { GENERATED_NAMES } from "../../../adapters/dependencies/names.ts";
import { type GitPath, inBatches, statsOf } from "../../../adapters/git/paths.ts";
import { filesUnder } from "../../../adapters/git/present-files.ts";
import { namedBy } from "../../../adapters/process/variable-patterns.ts";
import type { PresentWork } from "./work.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

/** A file's time comes from a clock that lags by up to this many milliseconds. */
const CLOCK_LAG = 10;

const isCache = namedBy(GENERATED_NAMES.caches);

/** The ignored files and folders in which something has been written since the set-up, other than by a later one or as a cache. */
export async function ignoredWorkIn(
  { path: top, record }: OpenWorkspace,
  { first, now }: PresentWork,
): Promise<GitPath[]> {
  const isOurs = (time: number): boolean =>
    time < first.takenAt || record.commandTimes.some(([from, to]) => time >= from - CLOCK_LAG && time <= to);
  async function isWork(path: GitPath): Promise<boolean> {
    const stats = path.split("/").some(isCache) ? undefined : await statsOf(top, path);
    return stats !== undefined && ![stats.ctimeMs, stats.birthtimeMs].map(Number).every(isOurs);
  }
  const written: GitPath[] = [];
  for (const path of now.ignored.filter((one) => !one.split("/").some(isCache))) {
    const files = path.endsWith("/") ? await filesUnder(top, path.slice(0, -1)) : [path];
    if ((await inBatches(files, isWork)).includes(true)) written.push(path);
  }
  return written;
}
