import { once } from "node:events";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { shellWords } from "../../../adapters/process/shell-words.ts";
import { messageOf } from "../../../machines/failure.ts";
import type { AgentConfig } from "../../api/orchestrator.ts";
import type { AgentInfo } from "../../api/records.ts";
import { agentNamed } from "../../api/suggest.ts";
import { type Command, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { columns } from "../terminal/columns.ts";
import { oneLine } from "../../text/safe.ts";

const allAgents = async (invocation: Invocation): Promise<AgentInfo[]> =>
  (await invocation.connect({ needsDaemon: false })).agents();

const namedAgent = async (invocation: Invocation): Promise<AgentInfo> =>
  agentNamed(invocation.args[0]!, await allAgents(invocation));

export const agentsList: Command = {
  name: "agents list",
  args: [],
  summary: "List installed and configured agents",
  examples: ["agentctl agents list"],
  async run(invocation) {
    const agents = (await allAgents(invocation)).filter(({ installed, configured }) => installed || configured);
    const rows = agents.map(({ name, protocol, installed, useFor }) => [
      name,
      protocol,
      installed ? "installed" : "missing",
      oneLine(useFor ?? "", 44),
    ]);
    const none = "No agent is installed. `agentctl agents catalog` lists those that need no config.";
    return {
      data: { agents },
      text: agents.length > 0 ? columns([["AGENT", "PROTOCOL", "STATE", "USE FOR"], ...rows]) : none,
    };
  },
};

export const agentsCatalog: Command = {
  name: "agents catalog",
  args: [],
  summary: "List every preset",
  examples: ["agentctl agents catalog"],
  async run(invocation) {
    const agents = (await allAgents(invocation)).filter(({ preset }) => preset);
    const rows = agents.map(({ name, tested, installed, command, args }) => [
      name,
      tested ?? "untested",
      installed ? "yes" : "no",
      shellWords([command, ...args]),
    ]);
    return { data: { agents }, text: columns([["AGENT", "TESTED", "HERE", "COMMAND"], ...rows]) };
  },
};

export const agentsDescribe: Command = {
  name: "agents describe",
  args: ["NAME"],
  summary: "Show how an agent is started",
  examples: ["agentctl agents describe codex"],
  async run(invocation) {
    const agent = await namedAgent(invocation);
    const { name, protocol, format, command, args, path, preset, tested, install, asks, takes, model, effort, useFor } =
      agent;
    const fields = {
      name,
      protocol: format ? `${protocol} (${format})` : protocol,
      command: shellWords([command, ...args]),
      found: path ?? `nowhere${install ? `; install it with: ${install}` : ""}`,
      preset: preset ? (tested ? `tested with ${tested}` : "untested") : null,
      approvals: asks ? "the mode governs it" : "no mode governs it",
      takes: takes.join(", "),
      model,
      effort,
      "use for": useFor,
    };
    return {
      data: agent,
      text: columns(Object.entries(fields).flatMap(([label, value]) => (value ? [[label, value]] : []))),
    };
  },
};

async function edit(
  invocation: Invocation,
  entry: object | undefined,
): Promise<{ readonly name: string; readonly file: string }> {
  invocation.refuseInsideTree("change the config");
  const { configFile, home } = invocation.destination;
  const [file, name] = [configFile ?? home.configFile, invocation.args[0]!];
  const { administration } = invocation;
  await (entry ? administration.addAgent(name, entry as AgentConfig) : administration.removeAgent(name));
  return { name, file };
}

export const agentsAdd: Command = {
  name: "agents add",
  args: ["NAME", "COMMAND..."],
  summary: "Add an agent to the config",
  flags: {
    protocol: { value: "PROTOCOL", help: "acp, scv or cli (required)" },
    format: { value: "FORMAT", help: "For cli: claude, codex, gemini or text (default)" },
    "use-for": { value: "TEXT", help: "Tells delegating agents when to choose it" },
  },
  examples: [
    "agentctl agents add mine --protocol acp -- node /opt/agent.js",
    "agentctl agents add local --protocol cli -- ollama run qwen3",
  ],
  async run(invocation) {
    const [, command, ...args] = invocation.args as [string, string, ...string[]];
    const protocol = invocation.value("protocol");
    if (protocol === undefined)
      throw usageError("Say how to talk to it: --protocol acp, scv or cli. With cli, any command will do.");
    // An agent starts in its conversation's directory, where a path relative to this one would lead nowhere.
    const anchored = (word: string): string =>
      !word.startsWith("-") && (word.includes("/") || (word !== command && word.includes("."))) && existsSync(word)
        ? resolve(word)
        : word;
    const entry = {
      protocol,
      format: invocation.value("format"),
      command: anchored(command),
      args: args.map(anchored),
      useFor: invocation.value("use-for"),
    };
    const data = await edit(invocation, entry);
    return { data, text: `Added ${data.name} to ${data.file}. Check it with: agentctl agents test ${data.name}` };
  },
};

export const agentsRemove: Command = {
  name: "agents remove",
  args: ["NAME"],
  summary: "Remove an agent from the config",
  examples: ["agentctl agents remove mine"],
  async run(invocation) {
    const data = await edit(invocation, undefined);
    return { data, text: `Removed ${data.name} from ${data.file}. Its jobs can still be read.` };
  },
};

export const agentsInstall: Command = {
  name: "agents install",
  args: ["NAME"],
  summary: "Show how to install a preset's agent",
  flags: { yes: { short: "y", help: "Run the command, instead of only showing it" } },
  examples: ["agentctl agents install codex --yes"],
  async run(invocation) {
    const { name, install, command, path } = await namedAgent(invocation);
    if (install === null)
      throw usageError(`agentctl has no recipe for ${name}. Install "${command}" as its makers describe.`);
    const plan = { name, command: install, ran: false };
    const present = path === null ? "" : `${name} is already at ${path}. `;
    if (!invocation.has("yes"))
      return { data: plan, text: `${present}This would run:\n  ${install}\nAdd --yes to run it.` };

    invocation.refuseInsideTree("install agents");
    invocation.output.remark(`Running: ${install}`);
    const [program, ...args] = install.split(" ");
    const { spawn } = await import("node:child_process");
    const installer = spawn(program!, args, { stdio: ["ignore", 2, 2], shell: process.platform === "win32" });
    const [ending] = await once(installer, "exit").catch((error: unknown) => [messageOf(error)]);
    if (ending === 0) return { data: { ...plan, ran: true }, text: `Installed ${name}.` };
    return {
      data: { ...plan, ran: true },
      error: { code: "agent.failed", message: `\`${install}\` failed (${ending}). Mend that, or run it yourself.` },
    };
  },
};
