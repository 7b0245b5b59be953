import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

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

/** A step of the scripted agent that runs a shell command to its end. */
export const shell = (command) => ({ helpers: [`(${command}) >/dev/null && echo $$`] });

export const jsonLines = (...lines) =>
  lines
    .map(
      ({ prompt, ...line }) =>
        `${JSON.stringify({ ...line, prompt: Array.isArray(prompt) ? JSON.stringify(prompt) : prompt })}\n`,
    )
    .join("");
