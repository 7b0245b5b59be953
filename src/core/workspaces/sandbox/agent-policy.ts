// A job's policy with what its agent needs: its own state, its program, its model and its MCP servers.
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import type { AgentHome, Place } from "../../../../adapters/agents/presets/needs.ts";
import { readText } from "../../../../adapters/files/jsonc.ts";
import { MIB } from "../../../../adapters/files/read-file.ts";
import { which } from "../../../../adapters/process/which.ts";
import { hostAndPortOf } from "../../../../adapters/registries/registries.ts";
import { isRecord } from "../../../../adapters/wire/message.ts";
import { hasCommand, hasUrl } from "../../../../machines/domain/mcp-server.ts";
import {
  covers,
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  ruleFor,
  type SandboxPolicy,
  writableIn,
} from "../../../../machines/domain/sandbox.ts";
import type { AgentSpec } from "../../config/agents.ts";
import { configuredServers } from "../../mcp-servers/for-agent.ts";
import { realPath, realPathIfUsable } from "../../policy/paths.ts";
import { fromConfig, homeOf } from "./listed-paths.ts";
import { linksTo, rulesAt, showing, toRead } from "./path-rules.ts";
import { homeRules } from "./system-rules.ts";
import { besidePrograms, linksIn, toolchainsOf } from "./toolchains.ts";

const SCRIPT = /\.([cm]?[jt]s|py|rb|sh)$/;

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

function rulesOfHome({ path, keeps, signIn, scratch, settings = [] }: AgentHome): PathRule[] {
  const at = (name: string, access: PathRule["access"], extra: Partial<PathRule>): PathRule[] =>
    rulesAt([join(path, name)], access, "agent").map((rule) => ({ ...rule, ...extra }));
  const placeholderOf = (name: string) => (name.endsWith("/") ? "folder" : undefined);
  const takesEntries = keeps !== undefined || scratch !== undefined || isFolder(path);
  return [
    ...at(".", "read", takesEntries ? { scratch: scratch ?? [], signIn, placeholder: keeps && "folder" } : {}),
    ...settings.flatMap((name) =>
      at(name, "read", { why: "settings", placeholder: placeholderOf(name) ?? { text: "" } }),
    ),
    ...(keeps ?? []).flatMap((name) => at(name, "write", { placeholder: placeholderOf(name) })),
  ];
}

/** `name:port` for a URL. */
export function hostOf(named: string): string[] {
  if (!named.includes("://")) return [named];
  const url = URL.parse(named);
  return url?.hostname ? [hostAndPortOf(url)] : [];
}

const foldersAbove = (path: string): string[] =>
  path === dirname(path) ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/** A script needs what lies beside it, and the packages above it. Any other argument shows by itself. */
function programFiles({ command, args }: Pick<AgentSpec, "command" | "args">, { env, cwd }: Place): string[] {
  const scripts = [which(command, env, cwd), ...args.filter((arg) => SCRIPT.test(arg))].flatMap((path) => {
    const real = path?.startsWith("/") && realPathIfUsable(path, "/");
    if (!real) return [];
    const packages = foldersAbove(real).flatMap((folder) => [
      join(folder, "node_modules"),
      join(folder, "package.json"),
    ]);
    return [path!, dirname(real), ...besidePrograms(dirname(real), homeOf(env)), ...packages];
  });
  return [...scripts, ...args];
}

/** Settings are often links into a folder of dotfiles. */
function linkedFrom({ path, settings = [] }: AgentHome): string[] {
  const folders = [path, ...settings.filter((name) => name.endsWith("/")).map((name) => join(path, name))];
  return folders.flatMap(linksIn);
}

const checkoutsIn = (paths: PathRules): string[] =>
  paths.filter(({ why }) => why === "checkout" || why === "directory").map(({ path }) => path);

const MAX_COPIED_BYTES = 64 * MIB;

/** The text of the agent's files of which a sandbox has a copy, by their paths. */
export function copiesFor({ paths }: SandboxPolicy, { needs }: AgentSpec, place: Place): Record<string, string> {
  const isOwnProject = (path: string): boolean => checkoutsIn(paths).some((top) => covers(top, path));
  const copies = (needs?.homes(place) ?? []).flatMap(({ path, copy }) => {
    if (!copy || !existsSync(path)) return [];
    const content: unknown = parse(readText(path, { maxBytes: MAX_COPIED_BYTES }));
    return [[path, JSON.stringify(copy(isRecord(content) ? content : {}, isOwnProject))] as const];
  });
  return Object.fromEntries(copies);
}

/** `place` has the agent's environment before the sandbox closes it. */
export function agentPolicyOf(policy: SandboxPolicy, agent: AgentSpec, place: Place): SandboxPolicy {
  const [{ paths, hosts }, { needs, entry }] = [policy, agent];
  const checkouts = checkoutsIn(paths);
  const homes = needs?.homes(place).filter(({ copy }) => !copy) ?? [];
  const state = (entry.sandbox?.state ?? []).map((path) => fromConfig(path, place.env, "/"));
  const ownWritable = writableIn([...homes.flatMap(rulesOfHome), ...rulesAt(state, "write", "agent")]);
  const bounds = {
    writable: [...writableIn(paths), ...ownWritable, ...checkouts],
    closed: [realPath(homeOf(place.env), "/"), ...checkouts],
  };
  const isAllowed = ({ path }: PathRule): boolean => ruleFor(paths, path).why !== "hide";
  const withHomes = (rules: PathRules, homes: readonly AgentHome[] = []): PathRules =>
    overlay(rules, homes.flatMap(rulesOfHome).filter(isAllowed));
  // An editor's servers are not among these, since an agent can pose as an editor.
  const { servers } = configuredServers(agent, { ...place, sandbox: { paths, hosts } });
  const reads = needs?.reads?.(place) ?? [];
  const programs = [agent, ...servers.filter(hasCommand)].flatMap((program) => programFiles(program, place));
  const wanted = [
    ...toRead([...programs, ...(agent.env.PATH ? toolchainsOf(place.env, bounds) : [])], "toolchain", bounds),
    ...toRead([...homes.flatMap(linkedFrom), ...reads, ...reads.flatMap(linksIn)], "agent", bounds),
    ...linksTo([...homes.map(({ path }) => path), ...state], "agent"),
  ];
  // Its entry may give it another home than the user's.
  const ownHome = homeRules(place.env).filter(({ path }) => ruleFor(paths, path).why === "system");
  const own = withHomes(showing(overlay(paths, ownHome), wanted), homes);
  const mayRead = (file: string): boolean => isVisible(ruleFor(own, realPathIfUsable(file, "/") ?? "/"));
  const written = rulesAt(state, "write", "agent").filter(
    (rule) => isAllowed(rule) && ruleFor(paths, rule.path).why !== "agentctl",
  );
  const urls = servers.filter(hasUrl).map(({ url }) => url);
  const needed = [...(needs?.hosts?.(place) ?? []), ...(entry.sandbox?.hosts ?? []), ...urls].flatMap((named) =>
    named ? hostOf(named) : [],
  );
  return {
    ...policy,
    paths: overlay(withHomes(own, needs?.madeHomes?.(place, mayRead)), written),
    hosts: [...new Set([...needed, ...hosts])],
  };
}
