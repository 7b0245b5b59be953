import { shellWords } from "../../../adapters/process/shell-words.ts";
import { which } from "../../../adapters/process/which.ts";
import { didYouMean } from "../../api/suggest.ts";
import { programPath } from "../../programs.ts";
import { type Command, usageError } from "../command.ts";

interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

interface Host {
  /** What to do with the text. */
  readonly where: string;
  text(serving: (front: "acp" | "mcp") => Program): string;
}

const RUN = "Run this once:";
const json = (value: object): string => JSON.stringify(value, null, 2);
const variables = ({ env }: Program): string[] => Object.entries(env).map(([name, value]) => `--env=${name}=${value}`);

function addCommand(...start: string[]): Host {
  return {
    where: RUN,
    text(serving) {
      const server = serving("mcp");
      // Gemini takes the command as its second word, and only what follows that after the dashes.
      const words =
        start[0] === "gemini"
          ? [server.command, ...variables(server), "--"]
          : [...variables(server), "--", server.command];
      return shellWords([...start, "agentctl", ...words, ...server.args]);
    },
  };
}

const HOSTS: Readonly<Record<string, Host>> = {
  claude: addCommand("claude", "mcp", "add", "--scope", "user"),
  codex: addCommand("codex", "mcp", "add"),
  gemini: addCommand("gemini", "mcp", "add", "--scope", "user"),
  opencode: {
    where: "Merge this into ~/.config/opencode/opencode.json:",
    text(serving) {
      const { command, args, env } = serving("mcp");
      return json({ mcp: { agentctl: { type: "local", command: [command, ...args], environment: env } } });
    },
  },
  zed: {
    where: "Merge this into Zed's settings.json, then start an agentctl thread in the agent panel:",
    text: (serving) => json({ agent_servers: { agentctl: { type: "custom", ...serving("acp") } } }),
  },
};

export const setup: Command = {
  name: "setup",
  args: ["HOST"],
  summary: "Print what connects an editor or agent",
  examples: Object.keys(HOSTS).map((name) => `agentctl setup ${name}`),
  async run({ args: [name = ""], output, destination: { home, configFile } }) {
    const names = Object.keys(HOSTS);
    const host = Object.hasOwn(HOSTS, name) ? HOSTS[name] : undefined;
    if (!host) throw usageError(`setup takes one of: ${names.join(", ")}.${didYouMean(name, names)}`);
    const [command, ...leading] = which("agentctl", process.env, process.cwd())
      ? ["agentctl"]
      : [process.execPath, programPath("cli")];
    const config = configFile === undefined ? [] : ["--config", configFile];
    // Some hosts hand their servers hardly any variables.
    const env: Program["env"] = process.env.AGENTCTL_HOME ? { AGENTCTL_HOME: home.state } : {};
    const text = host.text((front) => ({ command: command!, args: [...leading, front, ...config], env }));
    output.remark(host.where);
    return { data: { host: name, where: host.where, text }, text };
  },
};
