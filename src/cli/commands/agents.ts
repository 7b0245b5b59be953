import { once } from "node:events";
import { shellWords } from "../../../adapters/process/shell-words.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { describePrice, isFree } from "../../../machines/domain/money.ts";
import { governanceOf } from "../../api/governance.ts";
import type { AgentInfo } from "../../api/records.ts";
import { AGENT_SETTINGS, pickSettings } from "../../api/settings.ts";
import { agentNamed } from "../../api/suggest.ts";
import { oneLine } from "../../text/safe.ts";
import { type Command, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { columns } from "../terminal/columns.ts";

const allAgents = async (invocation: Invocation): Promise<AgentInfo[]> =>
  (await invocation.connect({ needsDaemon: false })).agents();

const namedAgent = async (invocation: Invocation): Promise<AgentInfo> =>
  agentNamed(invocation.args[0]!, await allAgents(invocation));

export const agentsList: Command = {
  name: "agents list",
  args: [],
  summary: "List installed and configured agents",
  flags: { free: { help: "Only those whose price is zero" } },
  examples: ["agentctl agents list"],
  async run(invocation) {
    const free = invocation.has("free");
    const agents = (await allAgents(invocation)).filter(({ installed, configured, price }) =>
      free ? price && isFree(price) : installed || configured,
    );
    const rows = agents.map(({ name, protocol, installed, useFor, price }) => [
      name,
      protocol,
      installed ? "installed" : "missing",
      oneLine([price && `(${describePrice(price)})`, useFor].filter(Boolean).join(" "), 44),
    ]);
    const none = free
      ? 'No agent has a "price" of zero in the config.'
      : "No agent is installed. `agentctl agents catalog` lists those that need no config.";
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
    const { name, protocol, format, command, args, path, preset, tested, install, takes, useFor } = agent;
    const fields = {
      name,
      extends: agent.extends,
      protocol: format ? `${protocol} (${format})` : protocol,
      command: shellWords([command, ...args]),
      found: path ?? `nowhere${install ? `; install it with: ${install}` : ""}`,
      preset: preset ? (tested ? `tested with ${tested}` : "untested") : null,
      approvals: governanceOf(agent),
      "at most": agent.approve,
      takes: takes.join(", "),
      ...pickSettings(AGENT_SETTINGS, agent),
      price: agent.price && describePrice(agent.price),
      "use for": useFor,
    };
    return {
      data: agent,
      text: columns(Object.entries(fields).flatMap(([label, value]) => (value ? [[label, value]] : []))),
    };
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
    const { spawnProgram } = await import("../../../adapters/process/spawn-program.ts");
    const installer = spawnProgram(program!, args, { stdio: ["ignore", 2, 2] });
    const [ending] = await once(installer, "exit").catch((error: unknown) => [messageOf(error)]);
    if (ending === 0) return { data: { ...plan, ran: true }, text: `Installed ${name}.` };
    return {
      data: { ...plan, ran: true },
      error: { code: "agent.failed", message: `\`${install}\` failed (${ending}). Mend that, or run it yourself.` },
    };
  },
};
