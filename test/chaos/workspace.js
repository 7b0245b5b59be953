import { randomInt } from "node:crypto";
import { existsSync, globSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { signal } from "../../adapters/process/sweep.ts";
import { filesIn, repository } from "../support/repo.ts";
import { Workspace } from "../support/workspace.js";
import { mayBeInCheckout, SLEEPERS } from "./commands.js";

/** From the manual, and not from the product's own list. */
const PLACEHOLDERS = [
  "{project,state/worktrees/*}/{.claude,.codex,.gemini,.mcp.json,.agentctl.json,.agentctl-sandbox}",
];

function describeProcess(pid) {
  try {
    const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
    return { pid: Number(pid), words, cwd: readlinkSync(`/proc/${pid}/cwd`) };
  } catch {
    // It has gone, or is another user's.
    return [];
  }
}

/** Empty without /proc. Marks then tell all that the round knows. */
const allProcesses = () =>
  (existsSync("/proc") ? readdirSync("/proc") : []).filter((name) => /^\d+$/.test(name)).flatMap(describeProcess);

/** A workspace that also sees what set-ups, checks and sandboxes leave behind. */
export class ChaosWorkspace extends Workspace {
  /** A sandbox lets the scripted agent write here. */
  agentFolder = join(this.folder, "agent");
  #git;

  constructor() {
    super();
    mkdirSync(this.agentFolder);
    for (const name of Object.values(SLEEPERS)) this.env[name] = `600.${randomInt(2 ** 47)}`;
  }

  agent(options, confined) {
    const entry = super.agent(options, { env: { SCRIPTED_DIR: this.agentFolder } });
    // The start-up snapshot is in a folder that a sandbox hides.
    return confined ? { ...entry, args: entry.args.slice(-1), sandbox: { state: [this.agentFolder] } } : entry;
  }

  /** The user has staged, unstaged and untracked work. */
  makeRepository() {
    this.#git = repository(this.cwd, { staged: "old\n", unstaged: "old\n" });
    for (const name of ["staged", "unstaged", "untracked"]) this.write(name, "the user's\n");
    this.#git(["add", "staged"]);
  }

  /** All of the user's checkout but what jobs without a worktree write there. */
  checkout() {
    const files = Object.entries(filesIn(this.cwd)).filter(([name]) => !mayBeInCheckout(name));
    const inGit = this.#git && {
      HEAD: this.#git(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]),
      "the index": this.#git(["ls-files", "--stage"]),
      "the stash": this.#git(["stash", "list"]),
      ".git/config": readFileSync(this.path(".git/config"), "utf8"),
    };
    return { ...Object.fromEntries(files), ...inGit };
  }

  placeholders = () => globSync(PLACEHOLDERS, { cwd: this.folder }).toSorted();

  sleepersOf(kind) {
    const isSleeper = ({ words }) => words[0] === "sleep" && words[1] === this.env[SLEEPERS[kind]];
    return allProcesses()
      .filter(isSleeper)
      .map(({ pid }) => pid);
  }

  #unmarked() {
    const isHere = (path) => path.startsWith("/") && !relative(this.folder, path).startsWith("..");
    const ofSandboxes = allProcesses().filter(
      ({ words, cwd }) => /\b(bwrap|socat)$/.test(words[0]) && [cwd, ...words].some(isHere),
    );
    return [...ofSandboxes.map(({ pid }) => pid), ...Object.keys(SLEEPERS).flatMap((kind) => this.sleepersOf(kind))];
  }

  async agentProcesses() {
    return [...new Set([...(await super.agentProcesses()), ...this.#unmarked()])];
  }

  async dispose() {
    const faults = await super.dispose();
    for (const pid of this.#unmarked()) signal(pid, "SIGKILL");
    return faults;
  }
}
