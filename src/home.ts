import { lstatSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { replaceFile } from "../adapters/files/replace-file.ts";
import type { Environment } from "../adapters/process/which.ts";
import { AgentctlError, messageOf } from "../machines/domain/failure.ts";

/** With the socket's name, this stays under the 104 bytes that the strictest system allows. */
const MAX_RUN_FOLDER = 90;

export interface Home {
  readonly configFile: string;
  readonly state: string;
}

const homedir = (): string => process.getBuiltinModule("node:os").homedir();

export function expandPath(path: string, base = "."): string {
  return resolve(
    base,
    path.replace(/^~(?=$|[\\/])/, () => homedir()),
  );
}

export function xdgFolder(variable: string | undefined, fallback: string): string {
  return join(variable && isAbsolute(variable) ? variable : join(homedir(), fallback), "agentctl");
}

export function findHome(env: Environment, folder = env.AGENTCTL_HOME): Home {
  if (folder) return { configFile: join(expandPath(folder), "config.json"), state: expandPath(folder) };
  return {
    configFile: join(xdgFolder(env.XDG_CONFIG_HOME, ".config"), "config.json"),
    state: xdgFolder(env.XDG_STATE_HOME, ".local/state"),
  };
}

export const clonesFolder = (state: string): string => join(state, "clones");

export function createState({ state }: Home): void {
  try {
    mkdirSync(state, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new AgentctlError(
      "config.invalid",
      `Cannot create ${state}: ${messageOf(error)}. Set AGENTCTL_HOME to a folder that you can write.`,
    );
  }
}

/** Whether a folder can hold a socket, and be an entry of PATH or of an agent's list of files. */
export function suitsSocket(folder: string): boolean {
  return process.platform === "win32" || (Buffer.byteLength(folder) <= MAX_RUN_FOLDER && !/[:,]/.test(folder));
}

/** Where the daemon keeps its socket: one place for every spelling of a home, which must exist. */
export function runFolder({ state }: Home): string {
  const folder = join(realpathSync.native(state), "run");
  if (suitsSocket(folder)) return folder;
  // Not TMPDIR, which differs from one caller to the next.
  return join(ownFolder(`/tmp/agentctl-${process.getuid!()}`), digest(folder));
}

/** What the holder of a run folder says of itself, for a caller who cannot get an answer from the socket. */
export interface DaemonRecord {
  readonly pid: number;
  /** As in the process table. */
  readonly started: number | undefined;
  readonly managed: boolean;
}

export const daemonRecordIn = (folder: string): string => join(folder, "daemon.json");

export interface Address {
  readonly socket: string;
  /** Any user of Windows can take a pipe's name once it is free. So whoever listens there must prove that it knows this. */
  readonly secret?: string;
}

const pipeRecordIn = (folder: string): string => join(folder, "pipe.json");

/** For the owner of the folder, which must exist. */
export function createAddress(folder: string): Address {
  if (process.platform === "win32") {
    const pipe = { socket: String.raw`\\.\pipe\agentctl-${crypto.randomUUID()}`, secret: crypto.randomUUID() };
    replaceFile(pipeRecordIn(folder), JSON.stringify(pipe));
  }
  return addressIn(folder);
}

export function addressIn(folder: string): Address {
  if (process.platform !== "win32") return { socket: join(folder, "socket") };
  return JSON.parse(readFileSync(pipeRecordIn(folder), "utf8")) as Address;
}

/** In a shared place, another user could have made the folder first, and would then receive our callers' environments. */
function ownFolder(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.getuid!() && (stats.mode & 0o077) === 0) return folder;
  throw new AgentctlError(
    "access.denied",
    `${folder} is open to other users. Remove it, or use a shorter AGENTCTL_HOME.`,
  );
}

function digest(text: string): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text).slice(0, 24);
}

/** No shell stands between the config and a program to do this. */
export const withHome = (word: string): string => (/^~[\\/]/.test(word) ? expandPath(word) : word);
