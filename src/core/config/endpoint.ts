import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { ToolServer } from "../../../adapters/agents/adapter.ts";
import { HOST_MARKERS } from "../../../adapters/agents/presets/index.ts";
import type { Quirks } from "../../../adapters/agents/presets/preset.ts";
import { shellWords } from "../../../adapters/process/shell-words.ts";
import { withoutVariables } from "../../../adapters/process/variable-patterns.ts";
import { type Environment, pathVariable } from "../../../adapters/process/which.ts";
import { SOCKET_VARIABLE, TOKEN_VARIABLE, TOOL_NAMES } from "../../api/delegation.ts";
import { type Address, createAddress } from "../../home.ts";
import { programPath } from "../../programs.ts";
import type { AgentSpec } from "./agents.ts";

/** How a child finds its way back to its supervisor. */
export interface Endpoint extends Address {
  /** A private folder. */
  readonly folder: string;
  readonly cli: string;
}

/** Puts an `agentctl` in the folder that is this very version under this very Node, whatever the user has installed. */
export function createEndpoint(folder: string): Endpoint {
  mkdirSync(join(folder, "bin"), { recursive: true, mode: 0o700 });
  const endpoint = { folder, ...createAddress(folder), cli: programPath("cli") };
  const command = `${SOCKET_VARIABLE}=${shellWords([endpoint.socket])} exec ${shellWords([process.execPath, endpoint.cli])} "$@"`;
  // On Windows this one is for Git Bash, which does not find a `.cmd` by its bare name.
  writeFileSync(join(folder, "bin", "agentctl"), `#!/bin/sh\n${command}\n`, { mode: 0o700 });
  if (process.platform === "win32")
    writeFileSync(join(folder, "bin", "agentctl.cmd"), `@"${process.execPath}" "${endpoint.cli}" %*\r\n`);
  return endpoint;
}

function identity({ socket }: Endpoint, token: string): Record<string, string> {
  return { [SOCKET_VARIABLE]: socket, [TOKEN_VARIABLE]: token };
}

export function toolServer(endpoint: Endpoint, token: string, { toolWait }: Quirks): ToolServer {
  return {
    name: "agentctl",
    toolNames: TOOL_NAMES,
    command: process.execPath,
    args: [endpoint.cli, "mcp", ...(toolWait === undefined ? [] : [`--max-wait=${toolWait}`])],
    env: identity(endpoint, token),
  };
}

export function agentEnvironment(root: Environment, agent: AgentSpec): Environment {
  return withoutVariables({ ...withoutVariables(root, HOST_MARKERS), ...agent.env }, agent.unsetEnv);
}

export function withDelegation(env: Environment, endpoint: Endpoint, token: string): Environment {
  const path = pathVariable(env);
  const folders = [join(endpoint.folder, "bin"), env[path] || "/usr/bin:/bin"];
  return { ...env, ...identity(endpoint, token), [path]: folders.join(delimiter) };
}
