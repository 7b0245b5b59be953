// Whether what a manager has installed in one folder is what the lockfile in another asks for. Undefined if it has left no word.
import { hash } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { bytesIn, jsonIn, textIn } from "./project-files.ts";

export type Judge = (project: string, installedIn: string) => boolean | undefined;

interface NpmLock {
  readonly packages: Record<string, Partial<Record<string, unknown>> | null>;
}

export const isAsNpmLocked: Judge = (project, installedIn) => {
  const lock = jsonIn<NpmLock>(project, "npm-shrinkwrap.json") ?? jsonIn<NpmLock>(project, "package-lock.json");
  const installed = jsonIn<NpmLock>(installedIn, "node_modules/.package-lock.json")?.packages;
  if (!lock?.packages || !installed) return undefined;
  return Object.entries(lock.packages).every(([path, wanted]) => {
    if (!wanted || !path.includes("node_modules/")) return true;
    const there = installed[path];
    if (!there) return Boolean(wanted.optional ?? wanted.devOptional ?? wanted.peer ?? wanted.extraneous);
    const differs = (key: string): boolean => key in wanted && key in there && wanted[key] !== there[key];
    // A link in a package's place is the user's own `npm link`.
    return Boolean(there.link) || !["version", "integrity"].some(differs);
  });
};

/** A document before the last one locks pnpm itself. */
const lastDocumentOf = (text: string | undefined): string | undefined => text?.split(/^---$/m).at(-1)!.trim();

export const isAsPnpmLocked: Judge = (project, installedIn) => {
  const wanted = lastDocumentOf(textIn(project, "pnpm-lock.yaml"));
  const installed = lastDocumentOf(textIn(installedIn, "node_modules/.pnpm/lock.yaml"));
  return wanted && installed ? wanted === installed : undefined;
};

export const isAsYarnLocked: Judge = (project, installedIn) => {
  const lock = textIn(project, "yarn.lock");
  const installed = jsonIn<{ lockfileEntries: Record<string, string> }>(installedIn, "node_modules/.yarn-integrity");
  if (lock === undefined || !installed?.lockfileEntries) return undefined;
  const present = new Set(Object.values(installed.lockfileEntries));
  return [...lock.matchAll(/^ {2}resolved "?([^"\n]+)/gm)].every(([, resolved]) => present.has(resolved!));
};

/** Yarn's state has a hash of the lockfile, salted with the version of the state's format. */
const STATE_FORMATS = [1, 2, 3, 4, 5];
const LARGEST_STATE = 256 * 1024 * 1024;

export const isAsBerryLocked: Judge = (project, installedIn) => {
  const [lock, packed] = [bytesIn(project, "yarn.lock"), bytesIn(installedIn, ".yarn/install-state.gz")];
  if (!lock || !packed) return undefined;
  try {
    const state = gunzipSync(packed, { maxOutputLength: LARGEST_STATE });
    return STATE_FORMATS.some((format) => state.includes(hash("sha512", `${format}${lock.toString()}`)));
  } catch {
    return false;
  }
};
