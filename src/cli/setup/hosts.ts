import { dirname } from "node:path";
import { shellWords } from "../../../adapters/process/shell-words.ts";
import type { Program } from "./server-program.ts";

export interface Machine {
  readonly windows: boolean;
  readonly codexConfig: string;
  /** The folder of our plugin, which is its own marketplace. */
  readonly plugin: string;
}

interface Instructions {
  /** What to do with the text. */
  readonly where: string;
  readonly text: string;
}

interface Host {
  readonly front: "acp" | "mcp";
  connect(server: Program, machine: Machine): Instructions;
}

const RUN = "Run this once:";
const json = (value: object): string => JSON.stringify(value, null, 2);
const variables = ({ env }: Program): string[] => Object.entries(env).map(([name, value]) => `--env=${name}=${value}`);

/** PowerShell takes typographic quotes for plain ones, and keeps a bare `--` for itself. */
const powerShellWord = (word: string): string =>
  /^[a-z]+$/.test(word) ? word : `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;

function commands(lines: readonly (readonly string[])[], { windows }: Machine): Instructions {
  return windows
    ? {
        where: "Run this once in PowerShell:",
        text: lines.map((words) => words.map(powerShellWord).join(" ")).join("; "),
      }
    : { where: RUN, text: lines.map((words) => shellWords(words)).join(" && ") };
}

const command = (words: readonly string[], machine: Machine): Instructions => commands([words], machine);

const pluginFor = (program: string, install: string): Host => ({
  front: "mcp",
  connect: (_, machine) =>
    commands(
      [
        [program, "plugin", "marketplace", "add", machine.plugin],
        [program, "plugin", install, "agentctl@agentctl"],
      ],
      machine,
    ),
});

/** JSON's escapes are TOML's too, which has one more character that needs one. */
const tomlString = (text: string): string => JSON.stringify(text).replaceAll("\x7f", String.raw`\u007f`);

/** Unless a server is required, Codex waits only a second for it. */
function codexTable({ command: program, args, env }: Program): string {
  const entries = Object.entries(env).map(([name, value]) => `${name} = ${tomlString(value)}`);
  return [
    "[mcp_servers.agentctl]",
    `command = ${tomlString(program)}`,
    `args = [${args.map(tomlString).join(", ")}]`,
    `env = { ${entries.join(", ")} }`,
    "required = true",
  ].join("\n");
}

/** `codex mcp add` cannot say `required`, so the table is appended. A second one of that name would break the file. */
function connectCodex(server: Program, { windows, codexConfig }: Machine): Instructions {
  const table = codexTable(server);
  if (windows) return { where: `Put this into ${codexConfig}, in place of any such table:`, text: table };
  const steps = [
    shellWords(["mkdir", "-p", dirname(codexConfig)]),
    "codex mcp remove agentctl >/dev/null",
    `${shellWords(["printf", String.raw`%s\n`, `\n${table}`])} >> ${shellWords([codexConfig])}`,
  ];
  return { where: RUN, text: steps.join(" && ") };
}

const ADD = ["mcp", "add", "--scope", "user", "agentctl"];

export const HOSTS: Readonly<Record<string, Host>> = {
  claude: {
    front: "mcp",
    connect: (server, machine) =>
      command(["claude", ...ADD, ...variables(server), "--", server.command, ...server.args], machine),
  },
  "claude-plugin": pluginFor("claude", "install"),
  codex: { front: "mcp", connect: connectCodex },
  "codex-plugin": pluginFor("codex", "add"),
  gemini: {
    front: "mcp",
    // Gemini takes the command as its second word, and only what follows that after the dashes.
    connect: (server, machine) =>
      command(["gemini", ...ADD, server.command, ...variables(server), "--", ...server.args], machine),
  },
  opencode: {
    front: "mcp",
    connect: ({ command: program, args, env }) => ({
      where: "Merge this into ~/.config/opencode/opencode.json:",
      text: json({ mcp: { agentctl: { type: "local", command: [program, ...args], environment: env } } }),
    }),
  },
  zed: {
    front: "acp",
    connect: (server) => ({
      where: "Merge this into Zed's settings.json, then start an agentctl thread in the agent panel:",
      text: json({ agent_servers: { agentctl: { type: "custom", ...server } } }),
    }),
  },
};
