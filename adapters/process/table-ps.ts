import { shortageIn } from "./shortage.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

const COLUMNS = ["-o", "pid=,ppid=,pgid=,stat=,lstart="];
const OPTIONS = { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" }, maxBuffer: Infinity } as const;

/** Not imported, or every command would pay for loading this module, on Linux too. */
const processes = () => process.getBuiltinModule("node:child_process");

function ps(...args: string[]): string {
  const { error, stdout } = processes().spawnSync("/bin/ps", args, OPTIONS);
  if (error && shortageIn(error)) throw error;
  return stdout ?? "";
}

function parse(output: string): ProcessEntry[] {
  return output.split("\n").flatMap((line) => {
    const [pid, parent, leader, state, ...date] = line.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      leader: Number(leader),
      started: Date.parse(`${date.join(" ")} UTC`),
    };
  });
}

/** For macOS, which has no /proc. */
export const psTable: ProcessTable = {
  list: () =>
    new Promise((resolve, reject) =>
      processes().execFile("/bin/ps", ["-A", ...COLUMNS], OPTIONS, (error, out) =>
        shortageIn(error) ? reject(error) : resolve(parse(out)),
      ),
    ),
  get: (pid) => parse(ps("-p", String(pid), ...COLUMNS))[0],
  variable(pid, name) {
    // -E appends the environment to the arguments. Cut those off, or a `grep` for our marker would pass for ours.
    const command = ["-ww", "-p", String(pid), "-o", "command="];
    const environment = ps("-E", ...command).slice(ps(...command).trimEnd().length);
    return new RegExp(` ${name}=(.*?)(?= \\w+=|\\n|$)`).exec(environment)?.[1];
  },
  // These start times are dates, which do not repeat after a reboot.
  boot: () => "",
};
