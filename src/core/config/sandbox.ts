import { dirname, resolve } from "node:path";
import type { Project } from "./project.ts";
import type { ConfigFile } from "./schema.ts";

type Layer = Pick<ConfigFile, "sandbox">;

export interface SandboxConfig {
  readonly enabled: boolean;
  readonly write: readonly string[];
  readonly read: readonly string[];
  readonly hide: readonly string[];
  /** Those of a project that is not trusted. */
  readonly hideInProject: readonly string[];
  readonly hosts: readonly string[];
  readonly env: readonly string[];
}

/** The keys that only a trusted project may set. */
export function widensSandbox({ enabled, write, read, hosts, env }: ConfigFile["sandbox"] = {}): string[] {
  const set = {
    enabled: enabled === false,
    write: write?.length,
    read: read?.length,
    hosts: hosts?.length,
    env: env?.length,
  };
  return Object.entries(set).flatMap(([key, widens]) => (widens ? `sandbox.${key}` : []));
}

/** The lists add up. A project's paths are from its own file. */
export function sandboxConfigOf(user: Layer, project: Project | undefined, inline: Layer): SandboxConfig {
  const own = project?.settings.sandbox ?? {};
  const trusted = project?.trust === "trusted";
  const inProject = (key: "write" | "read" | "hide"): string[] =>
    (own[key] ?? []).map((path) => (path.startsWith("~") ? path : resolve(dirname(project!.file), path)));
  const listed = (key: "write" | "read" | "hide" | "hosts" | "env"): string[] => [
    ...(user.sandbox?.[key] ?? []),
    ...(trusted ? (key === "hosts" || key === "env" ? (own[key] ?? []) : inProject(key)) : []),
    ...(inline.sandbox?.[key] ?? []),
  ];
  return {
    enabled:
      own.enabled || (inline.sandbox?.enabled ?? (trusted ? own.enabled : undefined) ?? user.sandbox?.enabled ?? false),
    write: listed("write"),
    read: listed("read"),
    hide: listed("hide"),
    hideInProject: trusted ? [] : inProject("hide"),
    hosts: listed("hosts"),
    env: listed("env"),
  };
}
