import { execFile } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { promisify } from "node:util";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { which } from "../process/which.ts";

/** Without this, root cannot be itself in a namespace further in, which Codex's own sandbox needs. */
const NESTING = process.getuid?.() === 0 ? ["--cap-add", "CAP_SETFCAP"] : [];

export const ISOLATION = [
  "--unshare-all",
  "--unshare-user",
  "--die-with-parent",
  "--new-session",
  "--cap-drop",
  "ALL",
  ...NESTING,
];

const PROBE_TIMEOUT = 10_000;
const INSTALL = "Run `apt install bubblewrap socat`, or the same with dnf or pacman.";

/** Settings of the kernel that forbid user namespaces, each with its value that does so and the fix. */
const SETTINGS = [
  [
    "kernel/apparmor_restrict_unprivileged_userns",
    "1",
    "AppArmor restricts user namespaces, as on Ubuntu 24.04. Give bwrap a profile that allows `userns`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
  ],
  ["kernel/unprivileged_userns_clone", "0", "Run `sudo sysctl kernel.unprivileged_userns_clone=1`."],
  ["user/max_user_namespaces", "0", "Run `sudo sysctl user.max_user_namespaces=15000`."],
] as const;
const IN_A_CONTAINER =
  "It needs user namespaces and a /proc of its own. In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";

const unavailable = (cause: string, fix: string): AgentctlError =>
  new AgentctlError("sandbox.unavailable", `The sandbox cannot be had, so nothing was started: ${cause}.\n${fix}`);

export type Programs = Readonly<Record<"bwrap" | "socat", string>>;

export function findPrograms(searchPath: string): Programs {
  function find(name: keyof Programs): string {
    const command = which(name, { PATH: searchPath }, "/");
    if (command === undefined) throw unavailable(`${name} is not on the PATH`, INSTALL);
    return realpathSync.native(command);
  }
  return { bwrap: find("bwrap"), socat: find("socat") };
}

function fixFor(complaint: string): string {
  if (complaint.includes("Unknown option")) return "Upgrade bubblewrap to a version that has --bind-fd, such as 0.10.";
  const holds = ([name, value]: (typeof SETTINGS)[number]): boolean =>
    existsSync(`/proc/sys/${name}`) && readFileSync(`/proc/sys/${name}`, "utf8").trim() === value;
  return SETTINGS.find(holds)?.[2] ?? IN_A_CONTAINER;
}

const working = new Set<string>();

/** Starts an empty sandbox, unless this program has done that before. */
export async function probeBubblewrap(searchPath: string): Promise<string> {
  const command = findPrograms(searchPath).bwrap;
  if (working.has(command)) return command;
  const mounts = ["--ro-bind-fd", "3", "/", "--dev", "/dev", "--proc", "/proc"];
  const args = ["-c", 'exec "$@" 3</', "sh", command, ...ISOLATION, ...mounts, "/bin/sh", "-c", ":"];
  try {
    await promisify(execFile)("/bin/sh", args, { env: {}, cwd: "/", timeout: PROBE_TIMEOUT });
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr?.trim() || "it did not start a sandbox";
    throw unavailable(`${command} says "${complaint.split("\n")[0]}"`, fixFor(complaint));
  }
  working.add(command);
  return command;
}
