import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { shortageIn, withSpareDescriptor } from "./shortage.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

/** Reading all of /proc in one go would hold up every agent's output. */
const READS_PER_TICK = 64;

function read(path: string): string {
  try {
    return withSpareDescriptor(() => readFileSync(path, "latin1"));
  } catch (error) {
    if (shortageIn(error)) throw error;
    // The process has exited, or belongs to another user.
    return "";
  }
}

function get(pid: number): ProcessEntry | undefined {
  const stat = read(`/proc/${pid}/stat`);
  // The command's name comes in parentheses and may contain any character.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z" || fields[0] === "X") return undefined;
  return { pid, parent: Number(fields[1]), leader: Number(fields[3]), started: Number(fields[19]) };
}

export const linuxTable: ProcessTable = {
  get,
  async list() {
    const entries: ProcessEntry[] = [];
    const pids = withSpareDescriptor(() => readdirSync("/proc"))
      .map(Number)
      .filter(Number.isInteger);
    for (const [index, pid] of pids.entries()) {
      if (index % READS_PER_TICK === READS_PER_TICK - 1) await setImmediate();
      const entry = get(pid);
      if (entry) entries.push(entry);
    }
    return entries;
  },
  variable(pid, name) {
    const pair = read(`/proc/${pid}/environ`)
      .split("\0")
      .find((entry) => entry.startsWith(`${name}=`));
    return pair && Buffer.from(pair.slice(name.length + 1), "latin1").toString();
  },
  command: (pid) =>
    Buffer.from(read(`/proc/${pid}/cmdline`), "latin1")
      .toString()
      .replaceAll("\0", " ")
      .trim(),
  input(pid) {
    try {
      return readlinkSync(`/proc/${pid}/fd/0`);
    } catch {
      return undefined;
    }
  },
  view: async () => linuxTable,
  startUnit: 10,
  boot: () => read("/proc/sys/kernel/random/boot_id").trim(),
};
