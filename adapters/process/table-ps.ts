import { shortageIn } from "./shortage.ts";
import type { ProcessEntry, ProcessTable, ProcessView } from "./table.ts";

const COLUMNS = ["-ww", "-o", "pid=,ppid=,pgid=,stat=,lstart=,command="];
const LINE = /^ *(\d+) +(\d+) +(\d+) +([^Z\s]\S*) +(\w+ \w+ +\d+ [\d:]+ \d+) *(.*)$/gm;
const OPTIONS = { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" }, maxBuffer: Infinity } as const;

/** Not imported, or every command would pay for loading this module, on Linux too. */
const processes = () => process.getBuiltinModule("node:child_process");

function parse(output: string): Map<number, { readonly entry: ProcessEntry; readonly command: string }> {
  const rows = output.matchAll(LINE).map(([, pid, parent, leader, , date, command]) => {
    const entry = {
      pid: Number(pid),
      parent: Number(parent),
      leader: Number(leader),
      started: Date.parse(`${date} UTC`),
    };
    return [entry.pid, { entry, command: command!.trimEnd() }] as const;
  });
  return new Map(rows);
}

/** -E appends the environment to the arguments. Those are cut off, or a `grep` for our mark would pass for ours. */
function viewOf(plain: string, withEnvironments: string, variables: readonly string[]): ProcessView {
  const [rows, values] = [parse(plain), new Map<string, string | undefined>()];
  for (const [pid, { command }] of parse(withEnvironments)) {
    const words = rows.get(pid)?.command;
    const environment = words !== undefined && command.startsWith(words) ? command.slice(words.length) : "";
    // A copy, since a slice would keep the whole output alive.
    for (const name of variables)
      values.set(`${pid} ${name}`, structuredClone(new RegExp(` ${name}=(.*?)(?= \\w+=|$)`).exec(environment)?.[1]));
  }
  const entries = new Map([...rows].map(([pid, { entry }]) => [pid, entry]));
  return {
    command: (pid) => rows.get(pid)?.command,
    list: async () => [...entries.values()],
    get: (pid) => entries.get(pid),
    variable: (pid, name) => values.get(`${pid} ${name}`),
  };
}

/** For macOS, which has no /proc. It shows no environment of Apple's own programs, such as `zsh`. */
export function psTable(program: string): ProcessTable {
  function readOne(pid: number, ...flags: string[]): string {
    const { error, stdout } = processes().spawnSync(program, [...flags, "-p", String(pid), ...COLUMNS], OPTIONS);
    if (error && shortageIn(error)) throw error;
    return stdout ?? "";
  }

  const readAll = (flags: string): Promise<string> =>
    new Promise((resolve, reject) =>
      processes().execFile(program, [flags, ...COLUMNS], OPTIONS, (error, output) =>
        shortageIn(error) ? reject(error) : resolve(output),
      ),
    );

  async function view(...variables: string[]): Promise<ProcessView> {
    const [plain, withEnvironments] = await Promise.all([readAll("-A"), variables.length > 0 ? readAll("-AE") : ""]);
    return viewOf(plain, withEnvironments, variables);
  }

  return {
    view,
    list: async () => (await view()).list(),
    get: (pid) => viewOf(readOne(pid), "", []).get(pid),
    variable: (pid, name) => viewOf(readOne(pid), readOne(pid, "-E"), [name]).variable(pid, name),
    startUnit: 1,
    // These start times are dates, which do not repeat after a reboot.
    boot: () => "",
  };
}
