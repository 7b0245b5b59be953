import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { decodeText } from "../../../adapters/files/decode-text.ts";
import type { AgentConfig } from "../../api/orchestrator.ts";
import { AGENT_SETTINGS, type AgentSettings } from "../../api/settings.ts";
import { type Command, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { readSettings, flagsFor } from "../setting-flags.ts";
import { accessFrom, TEMPORAL_FLAGS } from "../temporal-flags.ts";

function targetOf(invocation: Invocation): { readonly name: string; readonly file: string } {
  invocation.refuseInsideTree("change the config");
  const { configFile, home } = invocation.destination;
  return { name: invocation.args[0]!, file: configFile ?? home.configFile };
}

function programOf([command, ...args]: readonly string[]): Pick<AgentConfig, "command" | "args"> {
  // An agent starts in its conversation's directory, where a path relative to this one would lead nowhere.
  const anchored = (word: string): string =>
    !word.startsWith("-") && (word.includes("/") || (word !== command && word.includes("."))) && existsSync(word)
      ? resolve(word)
      : word;
  return command === undefined ? {} : { command: anchored(command), args: args.map(anchored) };
}

function settingOf(pair: string): [string, string] {
  const [, name, value] = /^(\w+)=(.*)$/s.exec(pair) ?? [];
  // Not quoted, since it may be a secret that was meant for another flag.
  if (name === undefined) throw usageError("--env takes NAME=VALUE.");
  return [name, value!];
}

function entryOf(invocation: Invocation): AgentConfig {
  const [protocol, variable, as] = ["protocol", "credential-env", "credential-as"].map((flag) =>
    invocation.value(flag),
  );
  const base = invocation.value("extends");
  if (protocol === undefined && base === undefined)
    throw usageError(
      "Say how to talk to it: --protocol acp, scv, cli, remote or temporal. With cli, any command will do. For a role of another agent, give --extends.",
    );
  const remote = protocol === "remote" || protocol === "temporal";
  if (!remote && base === undefined && invocation.args.length === 1)
    throw usageError("COMMAND is missing. Put it last, after --.");
  const settings = invocation.values("env")?.map(settingOf);
  return {
    extends: base,
    protocol: protocol as AgentConfig["protocol"],
    format: invocation.value("format") as AgentConfig["format"],
    ...programOf(invocation.args.slice(1)),
    env: settings && Object.fromEntries(settings),
    url: invocation.value("url"),
    address: invocation.value("temporal"),
    pool: invocation.value("pool"),
    [protocol === "temporal" ? "agent" : "remoteAgent"]: invocation.value("remote-agent"),
    cwd: remote ? invocation.value("cwd") : undefined,
    ...accessFrom(invocation),
    publicKey: invocation.value("key"),
    credential: (variable ?? as) === undefined ? undefined : { env: variable, as },
    approve: invocation.value("approve") as AgentConfig["approve"],
    ...readSettings<AgentSettings>(invocation, AGENT_SETTINGS),
    systemPrompt: invocation.value("system-prompt"),
    useFor: invocation.value("use-for"),
  };
}

async function credentialOnStdin(): Promise<string> {
  if (process.stdin.isTTY)
    throw usageError("--credential-stdin reads a pipe or a file, since a terminal would show the credential.");
  const { buffer } = await import("node:stream/consumers");
  return decodeText(await buffer(process.stdin)) ?? "";
}

export const agentsAdd: Command = {
  name: "agents add",
  args: ["NAME", "[COMMAND...]"],
  summary: "Add an agent to the config",
  flags: {
    protocol: { value: "PROTOCOL", help: "acp, scv, cli, remote or temporal" },
    extends: { value: "AGENT", help: "Or make it a role of this preset or entry" },
    approve: { value: "MODE", help: "The loosest mode that it ever runs under" },
    ...flagsFor(AGENT_SETTINGS),
    "system-prompt": { value: "TEXT", help: "Added to the agent's own" },
    format: { value: "FORMAT", help: "For cli: claude, codex, gemini or text (default)" },
    "use-for": { value: "TEXT", help: "Tells delegating agents when to choose it" },
    env: { value: "NAME=VALUE", repeats: true, help: "A variable for it that is no secret" },
    "credential-stdin": { help: "Read a credential, and store it for you alone" },
    "credential-env": { value: "NAME", help: "Or take it from this variable at each run" },
    "credential-as": { value: "NAME", help: "The variable in which a local agent gets it" },
    url: { value: "URL", help: "For remote: its host. --cwd is then the host's" },
    "remote-agent": { value: "AGENT", help: "Its name at the host (default: NAME)" },
    key: { value: "PUBLIC", help: "The host's signing key (default: ask the host)" },
    temporal: { value: "ADDRESS", help: "For temporal: its HOST:PORT" },
    pool: { value: "NAME", help: "The pool that its jobs go to" },
    ...TEMPORAL_FLAGS,
  },
  examples: [
    "agentctl agents add reviewer --extends claude --approve reads",
    "agentctl agents add mine --protocol acp -- node /opt/agent.js",
    "agentctl agents add local --protocol cli -- ollama run qwen3",
    "agentctl agents add big --protocol remote --url $URL --credential-env TOKEN",
    "agentctl agents add claude --protocol temporal --temporal $ADDRESS --pool ci",
  ],
  async run(invocation) {
    const data = targetOf(invocation);
    const entry = entryOf(invocation);
    const credential = invocation.has("credential-stdin") ? await credentialOnStdin() : undefined;
    const { url, publicKey } = await invocation.administration.addAgent(data.name, entry, { credential });
    if (publicKey) invocation.output.remark(`Pinned the host's key: ${publicKey}`);
    else if (url)
      invocation.output.warn(
        `${url} gave no key to pin, so its jobs will carry no receipt of the host's. Check the URL and the token, and add it again.`,
      );
    return {
      data: { ...data, publicKey },
      text: `Added ${data.name} to ${data.file}. Check it with: agentctl agents test ${data.name}`,
    };
  },
};

export const agentsRemove: Command = {
  name: "agents remove",
  args: ["NAME"],
  summary: "Remove an agent from the config",
  examples: ["agentctl agents remove mine"],
  async run(invocation) {
    const data = targetOf(invocation);
    await invocation.administration.removeAgent(data.name);
    return { data, text: `Removed ${data.name} from ${data.file}. Its jobs can still be read.` };
  },
};
