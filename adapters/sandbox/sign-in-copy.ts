// An agent saves its sign-in by a rename, which a mount of that file would refuse, and a renewal that is not saved signs the
// user out. So the sandbox gets a copy, and each side's changes are carried to the other.
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  watch,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { MIB } from "../files/read-file.ts";
import { replaceFile } from "../files/replace-file.ts";

/** Undefined unless the file is whole. The copy is the agent's, who could make it a link or a pipe. */
function readSignIn(file: string): string | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    const text = stats.isFile() && stats.size <= MIB ? readFileSync(descriptor, "utf8") : "";
    return typeof JSON.parse(text) === "object" ? text : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Keeps a copy of the file in the folder. Returns a function that carries a last change, and ends that. */
export function keepSignInCopy(file: string, folder: string): () => void {
  const [original, copy] = [existsSync(file) ? realpathSync.native(file) : file, join(folder, basename(file))];
  let shared: string | undefined;

  function carry(): void {
    const [outside, inside] = [readSignIn(original), readSignIn(copy)];
    // Without an original the user is signed out, and an agent is not to choose an account for them.
    if (outside === undefined) return;
    if (outside !== shared) {
      // The draft lies where the agent cannot put a link in its place.
      writeFileSync(`${folder}.draft`, outside, { mode: 0o600 });
      renameSync(`${folder}.draft`, copy);
      shared = outside;
    } else if (inside !== undefined && inside !== shared) {
      replaceFile(original, inside);
      shared = inside;
    }
  }
  function carryIfPossible(): void {
    try {
      carry();
    } catch {
      // The next change, or the end, tries again.
    }
  }

  carry();
  const ended = new AbortController();
  try {
    for (const path of [original, copy])
      watch(
        dirname(path),
        { signal: ended.signal, persistent: false },
        (_, name) => name === basename(path) && carryIfPossible(),
      ).on("error", () => {});
  } catch (error) {
    ended.abort();
    throw error;
  }
  return () => {
    ended.abort();
    carryIfPossible();
  };
}
