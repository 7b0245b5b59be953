import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { needs, SYSTEM_PATH } from "./needs.js";

const WHO = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];

/** A repository with one commit for each set of files. Returns a function that runs git in it. */
export function repository(folder, ...commits) {
  needs("git");
  const env = { PATH: SYSTEM_PATH, HOME: folder };
  const git = (args, input) =>
    execFileSync("git", [...WHO, ...args], { cwd: folder, env, input, stdio: "pipe" })
      .toString()
      .trim();
  mkdirSync(folder, { recursive: true });
  git(["init", "--initial-branch", "main"]);
  for (const files of commits) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    }
    git(["add", "."]);
    git(["commit", "-m", "A step"]);
  }
  return git;
}

/** A sandbox's empty placeholders are removed just after its job has ended, which may be in the middle of a listing. */
function namesIn(folder, mayHaveGone) {
  try {
    return readdirSync(folder, "latin1");
  } catch (error) {
    if (mayHaveGone && error.code === "ENOENT") return [];
    throw error;
  }
}

/** Every file and link under a folder, with a character for each byte. `*` marks a file that can be run. */
export function filesIn(folder, prefix = "") {
  const at = (name) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, "latin1")]);
  const entries = namesIn(at(prefix), prefix !== "").flatMap((name) => {
    const [path, stats] = [prefix + name, lstatSync(at(prefix + name), { throwIfNoEntry: false })];
    if (name === ".git" || !stats) return [];
    if (stats.isDirectory()) return Object.entries(filesIn(folder, `${path}/`));
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(at(path), "latin1")}`]];
    return [[path, (stats.mode & 0o100 ? "*" : "") + readFileSync(at(path), "latin1")]];
  });
  return Object.fromEntries(entries);
}

/** Numbered lines, of which some are replaced: `numbered({ 2: "two" })`. */
export const numbered = (replaced = {}, length = 12) =>
  Array.from({ length }, (_, index) => `${replaced[index + 1] ?? index + 1}\n`).join("");

/** A git server that never answers. */
export async function silentRemote() {
  needs("git");
  const server = createServer((socket) => socket.on("error", () => {}).resume());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { href: `git://127.0.0.1:${server.address().port}/repo`, asked: once(server, "connection") };
}

/** A step of the scripted agent that runs a shell command to its end. */
export const shell = (command) => ({ helpers: [`(${command}) >/dev/null && echo $$`] });

export const jsonLines = (...lines) =>
  lines
    .map(
      ({ prompt, ...line }) =>
        `${JSON.stringify({ ...line, prompt: Array.isArray(prompt) ? JSON.stringify(prompt) : prompt })}\n`,
    )
    .join("");

export const COMMIT = `git ${WHO.join(" ")} commit -q`;

/** The scripted agent runs a shell command in a new conversation. Returns the job. */
export const work = async (w, command, ...flags) => (await w.json("run", "fake", [shell(command)], ...flags)).data;
