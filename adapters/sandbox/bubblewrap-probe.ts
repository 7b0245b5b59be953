import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { which } from "../process/which.ts";
import type { SandboxSupport } from "./backend.ts";
import { madeIn, overlayArgs, removeLayers } from "./cache-layers.ts";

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

const NO_NESTING =
  "On Ubuntu 25.04 and later, AppArmor's profile bwrap-userns-restrict does that. Give bwrap a profile that allows `userns` in its place.";

/** Undefined if the command succeeds. It has `/` as its descriptor 3. */
async function complaintOf(...words: string[]): Promise<string | undefined> {
  try {
    const args = ["-c", 'exec "$@" 3</', "sh", ...words];
    await promisify(execFile)("/bin/sh", args, { env: {}, cwd: "/", timeout: PROBE_TIMEOUT });
    return undefined;
  } catch (error) {
    return (error as { stderr?: string }).stderr?.trim().split("\n")[0] || "it did not start a sandbox";
  }
}

async function probe(program: string): Promise<SandboxSupport> {
  const outer = [program, ...ISOLATION, "--ro-bind-fd", "3", "/", "--dev", "/dev", "--proc", "/proc"];
  const inner = [program, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/"];
  const nothing = ["/bin/sh", "-c", ":"];
  const [complaint, nested, overlay] = await Promise.all([
    complaintOf(...outer, ...nothing),
    complaintOf(...outer, ...inner, ...nothing),
    complaintOf(...outer, "--overlay-src", "/dev/shm", "--tmp-overlay", "/tmp", ...nothing),
  ]);
  if (complaint !== undefined) throw unavailable(`${program} says "${complaint}"`, fixFor(complaint));
  const whyNoNesting = nested && `a second bubblewrap inside the first says "${nested}".\n${NO_NESTING}`;
  return { program, whyNoNesting, hasOverlays: overlay === undefined };
}

const working = new Map<string, SandboxSupport>();

/** Starts empty sandboxes, unless this program has done that before. */
export async function probeBubblewrap(searchPath: string): Promise<SandboxSupport> {
  const program = findPrograms(searchPath).bwrap;
  if (!working.has(program)) working.set(program, await probe(program));
  return working.get(program)!;
}

const takingWrites = new Map<number, Promise<boolean>>();

/** Not every file system can take an overlay's writes. That of a container, which is an overlay itself, cannot. */
export function takesOverlayWrites(program: string, folder: string): Promise<boolean> {
  async function attempt(): Promise<boolean> {
    const trial = mkdtempSync(join(folder, "trial-"));
    const layers = { written: join(trial, "upper"), read: [], shared: "" };
    const mounts = ["--ro-bind", "/", "/", ...overlayArgs(layers, madeIn(trial, "lower"), true)];
    const complaint = await complaintOf(program, ...ISOLATION, ...mounts, "/bin/sh", "-c", ":");
    await removeLayers(trial);
    return complaint === undefined;
  }
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { dev } = statSync(folder);
  if (!takingWrites.has(dev)) takingWrites.set(dev, attempt());
  return takingWrites.get(dev)!;
}
