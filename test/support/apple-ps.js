// Prints Linux's processes as Apple's `ps` would, for the flags that agentctl passes. Usage: apple-ps.js LOG FLAG...
import { appendFileSync, readdirSync, readFileSync, readlinkSync } from "node:fs";

const [log, ...flags] = process.argv.slice(2);
appendFileSync(log, `${flags.join(" ")}\n`);
if (flags.slice(-3).join(" ") !== "-ww -o pid=,ppid=,pgid=,stat=,lstart=,command=")
  throw new Error(`Not known: ${flags.join(" ")}`);

const TICKS_PER_SECOND = 100;
const boot = Number(/^btime (\d+)/m.exec(readFileSync("/proc/stat", "utf8"))[1]);
const wordsOf = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0").filter(Boolean);

/** As strftime's `%c`: `Tue Dec  1 09:05:00 2026`. */
function startDate(ticks) {
  const [weekday, day, month, year, time] = new Date((boot + ticks / TICKS_PER_SECOND) * 1000)
    .toUTCString()
    .split(/,? /);
  return `${weekday} ${month} ${String(Number(day)).padStart(2)} ${time} ${year}`;
}

/** The kernel hides that of the system's programs, which here are all but this Node. Only our own variables are passed on. */
function environmentOf(pid) {
  if (readlinkSync(`/proc/${pid}/exe`) !== process.execPath) return [];
  return [
    "TERM=xterm",
    ...wordsOf(pid, "environ").filter((entry) => entry.startsWith("AGENTCTL_MARKS=")),
    "NAME=two words",
  ];
}

function lineOf(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [state, parent, group, session, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const shown = flags.some((flag) => /^-A?E$/.test(flag)) && state !== "Z" ? environmentOf(pid) : [];
  const command = state === "Z" ? "<defunct>" : [...wordsOf(pid, "cmdline"), ...shown].join(" ");
  const ids = [pid, parent, group].map((id) => id.padStart(5)).join(" ");
  const status = (state + (session === pid ? "s" : "")).padEnd(4);
  return `${ids} ${status} ${startDate(Number(rest[15]))}     ${command.replaceAll("\n", "\\012")}\n`;
}

const pids = flags.includes("-p") ? [flags[flags.indexOf("-p") + 1]] : readdirSync("/proc").filter(Number);
const lines = pids.flatMap((pid) => {
  try {
    return lineOf(pid);
  } catch {
    // That process has just ended, or is the kernel's.
    return [];
  }
});
process.stdout.write(lines.join(""));
