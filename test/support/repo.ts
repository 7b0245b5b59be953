import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";

const WHO = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];

/** A repository with one commit for each set of files. Returns a function that runs git in it. */
export function repository(folder, ...commits) {
  const env = { PATH: "/usr/bin:/bin", HOME: folder };
  const git = (args, input) =>
    execFileSync("git", [...WHO, ...args], { cwd: folder, env, input, stdio: "pipe" })
      .toString()
      .trim();
  mkdirSync(folder, { recursive: true });
  git(["init", "--initial-branch", "main"]);
  for (const files of commits) {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    git(["add", "."]);
    git(["commit", "-m", "A step"]);
  }
  return git;
}

/** A git server that never answers. */
export async function silentRemote() {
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
