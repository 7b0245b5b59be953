import { linuxTable } from "./table-linux.ts";
import { psTable } from "./table-ps.ts";

/** A pid alone proves nothing, because the system reuses it. */
export interface ProcessId {
  readonly pid: number;
  /** The start time, in the platform's own unit. */
  readonly started: number;
}

export interface ProcessEntry extends ProcessId {
  readonly parent: number;
  /** Its session on Linux, its process group elsewhere: either way the pid of the leader. */
  readonly leader: number;
}

export interface ProcessTable {
  /** Live processes. A zombie counts as dead. */
  list(): Promise<ProcessEntry[]>;
  get(pid: number): ProcessEntry | undefined;
  /** One variable of a process's environment. The rest is never kept. */
  variable(pid: number, name: string): string | undefined;
  /** Start times compare only within one boot. */
  boot(): string;
}

/** Windows has no sessions and shows no environments, so there `taskkill` follows parent links instead. */
const noTable: ProcessTable = { list: async () => [], get: () => undefined, variable: () => undefined, boot: () => "" };

export const table: ProcessTable =
  process.platform === "linux" ? linuxTable : process.platform === "win32" ? noTable : psTable;

/** The process itself, then its parent, and so on up. */
export function* lineage(pid: number): Generator<ProcessEntry> {
  for (let entry = table.get(pid); entry; entry = entry.parent > 1 ? table.get(entry.parent) : undefined) yield entry;
}
