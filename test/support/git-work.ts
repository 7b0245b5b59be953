import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { numbered, repository, shell } from "./repo.ts";

/** The user runs a line in the shell. */
export const sh = (w, line, cwd = w.cwd) =>
  execFileSync("sh", ["-ec", line], { cwd, env: w.env, stdio: "pipe" }).toString().trim();

export const read = (w, name) => readFileSync(w.path(name), "utf8");

/** A repository with the numbered files `a` and `b`, and a user whom git knows. */
export function project(w, files = {}) {
  const git = repository(w.cwd, { a: numbered(), b: numbered(), ...files });
  w.write("../.gitconfig", "[user]\nname = User\nemail = user@example.invalid\n");
  return git;
}

/** A shell command that replaces one of the numbered lines. */
export const edit = (file, line, text) => `sed -i 's/^${line}\\(\\r\\?\\)$/${text}\\1/' ${file}`;

/** The scripted agent runs a shell command in its next turn. Returns the job. */
export const goOn = async (w, command, ...flags) => (await w.json("send", "fake-1", [shell(command)], ...flags)).data;

/** The lines that a patch adds and removes. */
export const linesOf = (patch) => patch.match(/^[+-](?![+-]{2} ).*/gm) ?? [];

export const diffOf = async (w, id = "fake-1") => linesOf((await w.json("diff", id)).data.patch);

/** All that belongs to the user in their repository, but for our branches. */
export const usersRepository = (w) => ({
  refs: sh(w, "git for-each-ref | grep -v refs/heads/agentctl/; git stash list; git ls-files --stage"),
  config: readFileSync(join(w.cwd, ".git/config"), "utf8"),
  history: sh(w, "git fsck --no-dangling 2>&1; git log --format=%s"),
});
