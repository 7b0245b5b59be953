// A mount can protect only what exists. So while a sandbox lasts, empty placeholders take the names that it must not create.
// Git overlooks empty folders. Several supervisors may share a checkout, so the count of holders is kept there too.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

/** Has an empty folder for each holder, and for each placeholder that was made beside it. */
export const REGISTER = ".agentctl-sandbox";

const MADE = "made-";
const HOLDER = /^holder-(\d+)-/;
/** A placeholder that is a file has at most this text. */
const PLACEHOLDER_TEXT = /^(\.\/\n)?$/;

export const newHolderIn = (folder: string): string =>
  join(folder, REGISTER, `holder-${process.pid}-${crypto.randomUUID()}`);

/** Keeps the placeholders in the holder's folder there until it is released. */
export function hold(holder: string): void {
  mkdirSync(dirname(holder), { recursive: true });
  if (!lstatSync(dirname(holder)).isDirectory()) throw new Error(`${dirname(holder)} is a link; remove it`);
  mkdirSync(holder);
}

/** Call after `hold`. Without `text` it makes a folder. */
export function makePlaceholder(path: string, text: string | undefined): void {
  if (lstatSync(path, { throwIfNoEntry: false })) return;
  mkdirSync(join(dirname(path), REGISTER, MADE + basename(path)), { recursive: true });
  if (text === undefined) mkdirSync(path);
  else writeFileSync(path, text, { flag: "wx" });
}

/** An agent can forge the register, so this also looks at the folder itself. */
export function isPlaceholder(path: string): boolean {
  const wasMade = existsSync(join(dirname(path), REGISTER, MADE + basename(path)));
  return (
    wasMade && lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true && readdirSync(path).length === 0
  );
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

function attempt(removal: () => void): void {
  try {
    removal();
  } catch {
    // It is gone, or someone has put something of their own there.
  }
}

function removeIfUnused(path: string): void {
  const stats = lstatSync(path);
  if (stats.isDirectory()) rmdirSync(path);
  else if (stats.isFile() && stats.size < 4 && PLACEHOLDER_TEXT.test(readFileSync(path, "utf8"))) unlinkSync(path);
}

/** The last holder takes the placeholders away, also those that a supervisor has left as it died. Never throws. */
export function release(holder: string): void {
  const register = dirname(holder);
  attempt(() => rmdirSync(holder));
  attempt(() => {
    if (!lstatSync(register).isDirectory()) return;
    const entries = readdirSync(register);
    if (entries.some((name) => HOLDER.test(name) && isAlive(Number(HOLDER.exec(name)![1])))) return;
    for (const name of entries) {
      if (name.startsWith(MADE)) attempt(() => removeIfUnused(join(dirname(register), name.slice(MADE.length))));
      rmdirSync(join(register, name));
    }
    rmdirSync(register);
  });
}
