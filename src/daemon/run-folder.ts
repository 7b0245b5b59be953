import { mkdirSync, rmSync } from "node:fs";
import * as Effect from "effect/Effect";
import { replaceFile } from "../../adapters/files/replace-file.ts";
import { table } from "../../adapters/process/table.ts";
import { type DaemonRecord, daemonRecordIn, type Home, runFolder } from "../home.ts";
import { trySync } from "../host/typed-failure.ts";

/** An empty run folder with this daemon's record. Only the holder of the lock may clear away a dead daemon's socket. */
export const acquireRunFolder = Effect.fnUntraced(function* (home: Home, managed: boolean) {
  const path = yield* trySync(() => runFolder(home));
  const remove = (): void => rmSync(path, { recursive: true, force: true });
  let owned = true;
  yield* Effect.addFinalizer(() => Effect.ignore(trySync(() => owned && remove())));
  yield* trySync(() => {
    remove();
    mkdirSync(path, { recursive: true, mode: 0o700 });
    const record: DaemonRecord = { pid: process.pid, started: table.get(process.pid)?.started, managed };
    replaceFile(daemonRecordIn(path), JSON.stringify(record));
  });
  /** Leaves the folder alone from now on, since the next daemon may have it. */
  const disown = (): void => void (owned = false);
  return { path, disown };
});
