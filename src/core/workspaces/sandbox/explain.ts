// The sandbox in words: for its agent, and for a user who wonders why something was refused.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import type { JobSettings } from "../../../../adapters/journal/jobs.ts";
import {
  type Access,
  covers,
  isLoopback,
  type PathRules,
  ruleFor,
  type RuleReason,
  type SandboxPolicy,
  splitHost,
} from "../../../../machines/domain/sandbox.ts";

const listing = (key: string, value: string): string => `"sandbox": {"${key}": [${JSON.stringify(value)}]}`;
/** Only what exists can be listed for writing. */
const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));
const RUNS_LATER = "which would later run outside the sandbox. No key allows that, so make the change yourself";

/** Never all of the home. */
function wayToWrite(path: string): string {
  const folder = nearestExisting(path);
  if (!covers(folder, homedir())) return `In the config, ${listing("write", folder)} would allow it`;
  if (path === folder) return "List a narrower place";
  const entry = join(folder, relative(folder, path).split("/")[0]!);
  return `Create ${entry}. Then, in the config, ${listing("write", entry)} would allow it`;
}

const wayToRead = (path: string): string => `In the config, ${listing("read", path)} would show it`;

/** What follows "cannot be written, " or "is hidden, ". `ruled` is the path of the rule that holds. */
type Reason = (path: string, ruled: string, access: Access) => string;

const outside: Reason = (path, _, access) =>
  access === "hidden" && existsSync(path)
    ? `since the sandbox shows only what the work needs. ${wayToRead(path)}`
    : `since it is outside the agent's directory. ${wayToWrite(path)}`;

const REASONS: Readonly<Record<RuleReason, Reason>> = {
  system: outside,
  toolchain: outside,
  home: (path) => `since the sandbox has an empty home of its own. ${wayToRead(path)}`,
  cache: (_, ruled) => `since the sandbox has its own copy of ${ruled}. ${wayToWrite(ruled)}`,
  checkout: (path, ruled, access) =>
    access === "hidden"
      ? `since the agent works in a worktree of ${ruled}. In the config, "worktree": {"copy": [${JSON.stringify(relative(ruled, path))}]} would copy an ignored file there`
      : outside(path, ruled, access),
  ignored: (_, ruled) => `since git ignores ${ruled}, which may therefore be private. ${wayToRead(ruled)}`,
  read: (_, ruled) => `since it is listed only for reading. In the config, ${listing("write", ruled)} would allow it`,
  temporary: (path) => `since the sandbox has a temporary folder of its own. ${wayToRead(path)}`,
  mode: () => "since the approval mode lets the agent only read. --approve edits or all would allow it",
  git: () =>
    "since no sandbox writes the repository of your own checkout. With --worktree, the agent has one of its own",
  settings: () => `since it holds settings or hooks, ${RUNS_LATER}`,
  keys: (_, ruled) => `since ${ruled} holds the keys of the system or of another agent. ${wayToRead(ruled)}`,
  agentctl: () => "since it is agentctl's own. No key allows that",
  agent: (_, ruled) =>
    `since ${ruled} is the agent's own, of which it writes only what it needs. In its entry, ${listing("state", ruled)} would allow more`,
  hide: (_, ruled) => `since "sandbox.hide" lists ${ruled}`,
  directory: () => "since its parent cannot write there",
  write: () => "since its parent cannot write there",
};

/** `rules` are the job's before its mode is applied, so that the mode can be named. */
export function explainPath(rules: PathRules, sandboxed: JobSettings["sandboxed"], path: string) {
  const rule = ruleFor(rules, path);
  const byMode = rule.access === "write" && sandboxed === "reads" && rule.why !== "agent";
  const [access, why] = byMode ? (["read", "mode"] as const) : [rule.access, rule.why];
  const state = { write: "can be written", read: "cannot be written", hidden: "is hidden", private: "is hidden" }[
    access
  ];
  return {
    access,
    text: access === "write" ? `${path} ${state}.` : `${path} ${state}, ${REASONS[why](path, rule.path, access)}.`,
  };
}

const wayToReach = (host: string): string =>
  `--host ${host} would allow it, or in the config ${listing("hosts", host)}.`;

export function hostRefusal(host: string): string {
  return `The sandbox does not list ${host}, and nobody has allowed it. ${wayToReach(host)}`;
}

export function localAddressRefusal(host: string, [address]: readonly string[]): string {
  return `The sandbox has refused ${host}, since that name leads to this machine or its own network. If that is meant, list the address: ${listing("hosts", address!)}.`;
}

export function explainUnlistedHost(host: string): string {
  const way = wayToReach(host);
  return isLoopback(splitHost(host).host)
    ? `${host} is out of reach, since the sandbox has a loopback of its own. ${way}`
    : `${host} is not listed, so a connection is put to you as a request. ${way}`;
}

const NO_COMMITS =
  "So is `.git`: git can read, but not stage, stash or commit. Leave your changes in the files. Commits need a worktree, which the user gets with --worktree.";

export function instructionFor({ paths, hosts }: SandboxPolicy, inWorkspace: boolean): string {
  const writable = paths.filter(({ access, why }) => access === "write" && (why === "directory" || why === "write"));
  return [
    "[agentctl sandbox] You and all that you start run in a sandbox, which no approval lifts.",
    `You can write only in ${[...writable.map(({ path }) => path), "and a private $HOME and $TMPDIR, which are not kept"].join(", ")}.`,
    "The settings of agents are read-only.",
    ...(inWorkspace ? [] : [NO_COMMITS]),
    "The user's other files and variables are hidden, and so are files that git ignores, but for dependencies and build products.",
    "Empty folders with the names of such settings are placeholders: leave them alone.",
    `The network is reached through HTTP_PROXY. ${hosts.length > 0 ? `It lists ${hosts.join(", ")}. ` : ""}A host that is not listed waits for the user to allow it, and localhost is your own.`,
    "If the task needs what is refused, say so instead of working around it.",
  ].join(" ");
}
