import { kernel32, withProcess } from "./kernel32.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

const QUERY_AND_WAIT = 0x1000 | 0x10_0000;
const STILL_RUNS = 0x102;
/** A file time counts tenths of a microsecond. */
const TICKS_PER_MILLISECOND = 10_000n;

function get(pid: number): ProcessEntry | undefined {
  const { GetProcessTimes, WaitForSingleObject } = kernel32();
  return withProcess(pid, QUERY_AND_WAIT, (handle) => {
    const [created, unused] = [Buffer.alloc(8), Buffer.alloc(8)];
    if (WaitForSingleObject(handle, 0) !== STILL_RUNS || !GetProcessTimes(handle, created, unused, unused, unused))
      return undefined;
    return { pid, parent: 0, leader: 0, started: Number(created.readBigUInt64LE() / TICKS_PER_MILLISECOND) };
  });
}

/** It tells only whether a process is still the same one. A job object keeps track of descendants. */
export const windowsTable: ProcessTable = {
  get,
  list: async () => [],
  variable: () => undefined,
  view: async () => windowsTable,
  startUnit: 1,
  boot: () => "",
};
