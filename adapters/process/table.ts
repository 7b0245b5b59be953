import { linuxTable } from "./table-linux.ts";
import { psTable } from "./table-ps.ts";
import { windowsTable } from "./table-windows.ts";

/** A pid alone proves nothing, because the system reuses it. */
export interface ProcessId {
  readonly pid: number;
  /** The start time, in the platform's own unit. */
  readonly started: number;
}

export interface ProcessEntry extends ProcessId {
  readonly parent: number;
  /** The process's session on Linux, its process group elsewhere: either way the pid of the leader. */
  readonly leader: number;
}

/** A read throws if descriptors or memory have run out, so that no live process is taken for one that has exited. */
export interface ProcessView {
  /** Live processes. A zombie counts as dead. */
  list(): Promise<ProcessEntry[]>;
  get(pid: number): ProcessEntry | undefined;
  /** One variable of a process's environment. The rest is never kept. */
  variable(pid: number, name: string): string | undefined;
  /** A process's program and arguments, where those can be seen. */
  command?(pid: number): string | undefined;
  /** A process's stdin, in a form that is equal for processes that share one. Undefined where stdin cannot be seen. */
  input?(pid: number): string | undefined;
}

/** Its own `get` and `variable` may block, which suits a command and no daemon. */
export interface ProcessTable extends ProcessView {
  /** A view whose reads do not block. It may be of one moment, and know no variables but these. */
  view(...variables: string[]): Promise<ProcessView>;
  /** Start times compare only within one boot. */
  boot(): string;
  /** How many milliseconds one unit of a start time is. */
  readonly startUnit: number;
}

export const table: ProcessTable =
  process.platform === "linux" ? linuxTable : process.platform === "win32" ? windowsTable : psTable("/bin/ps");

export function same(a: ProcessId, b: ProcessId): boolean {
  return a.pid === b.pid && a.started === b.started;
}

/** The ancestor at the other end of a server's stdin. Wrappers such as npx lie between, and share that stdin. */
export function clientOf(view: ProcessView, pid: number): ProcessId | undefined {
  const input = view.input?.(pid);
  const client = lineage(view, pid)
    .drop(1)
    .find((entry) => input === undefined || view.input!(entry.pid) !== input);
  return client && { pid: client.pid, started: client.started };
}

/** The process itself, then its parent, and so on up. */
export function* lineage(view: ProcessView, pid: number): Generator<ProcessEntry> {
  for (let entry = view.get(pid); entry; entry = entry.parent > 1 ? view.get(entry.parent) : undefined) yield entry;
}
