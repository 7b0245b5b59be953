import { realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute } from "node:path";
import { type Environment, pathVariable, which } from "../../../adapters/process/which.ts";
import { programPath } from "../../programs.ts";
import type { Destination } from "../../socket/reach.ts";

export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

function realOrSame(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** fnm gives each shell a link of its own, which does not last. Other links stay, since they outlive an upgrade. */
const lasting = (folder: string): string => (folder.includes("fnm_multishells") ? realOrSame(folder) : folder);

/** The shell's, where agents, their `node` and the tools that they run are found. Our own Node is the last resort. */
function searchPath(env: Environment): string {
  const folders = (env[pathVariable(env)] ?? "/usr/bin:/bin").split(delimiter).filter((folder) => isAbsolute(folder));
  const node = which("node", env, "/") ? [] : [dirname(process.execPath)];
  return [...new Set([...folders.map(lasting), ...node])].join(delimiter);
}

/** This very Node, by the name that the PATH has for it, if any: Homebrew's real path ends with its next upgrade. */
function nodeOn(path: string): string {
  const found = which("node", { PATH: path }, "/");
  return found !== undefined && realOrSame(found) === realOrSame(process.execPath) ? found : process.execPath;
}

/** Without these, the server would have another config and another daemon than the shell. */
function homeVariables(env: Environment, { home }: Destination): Program["env"] {
  if (env.AGENTCTL_HOME) return { AGENTCTL_HOME: home.state };
  return Object.fromEntries(
    ["XDG_CONFIG_HOME", "XDG_STATE_HOME"].flatMap((name) => (env[name] ? [[name, env[name]]] : [])),
  );
}

/** How a program that has none of this environment starts one of our servers. */
export function serverProgram(front: "acp" | "mcp", env: Environment, destination: Destination): Program {
  const path = searchPath(env);
  const config = destination.configFile === undefined ? [] : ["--config", destination.configFile];
  return {
    command: nodeOn(path),
    args: [programPath("cli"), front, ...config],
    env: { [pathVariable(env)]: path, ...homeVariables(env, destination) },
  };
}
