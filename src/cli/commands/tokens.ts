import type { TokenInfo } from "../../api/records.ts";
import type { Command } from "../command.ts";
import { columns } from "../terminal/columns.ts";

const table = (tokens: readonly TokenInfo[]): string =>
  columns([
    ["TOKEN", "AGENTS", "DIRECTORIES"],
    ...tokens.map(({ name, agents, directories, sandbox }) => [
      name,
      agents.join(", "),
      directories.join(", ") + (sandbox ? " (in a sandbox)" : ""),
    ]),
  ]);

export const tokensCreate: Command = {
  name: "tokens create",
  args: ["NAME"],
  summary: "Let another agentctl start jobs here",
  flags: {
    agent: { value: "AGENT", repeats: true, help: "May be started (default: all that are installed)" },
    dir: { value: "DIR", repeats: true, help: "May be worked in (default: this directory)" },
    sandbox: { help: "Confine all of its jobs, asked for or not" },
  },
  examples: ["agentctl tokens create laptop --agent claude --agent codex --dir ~/work"],
  async run(invocation) {
    const scope = {
      agents: invocation.values("agent")?.flatMap((names) => names.split(",")),
      directories: invocation.values("dir"),
      sandbox: invocation.has("sandbox") || undefined,
    };
    const data = await (await invocation.connect()).createToken(invocation.args[0]!, scope);
    invocation.output.remark(
      `This token may start ${data.agents.join(", ")} in ${data.directories.join(", ")}${data.sandbox ? ", in a sandbox" : ""}, once \`agentctl web\` listens. It is shown only now.`,
    );
    return { data, text: data.token };
  },
};

export const tokensList: Command = {
  name: "tokens list",
  args: [],
  summary: "List tokens and what each may use",
  examples: ["agentctl tokens list"],
  async run(invocation) {
    const tokens = await (await invocation.connect()).tokens();
    return { data: { tokens }, text: tokens.length > 0 ? table(tokens) : "There are no tokens." };
  },
};

export const tokensRevoke: Command = {
  name: "tokens revoke",
  args: ["NAME"],
  summary: "Stop taking a token",
  examples: ["agentctl tokens revoke laptop"],
  async run(invocation) {
    const data = await (await invocation.connect()).revokeToken(invocation.args[0]!);
    return { data, text: `Revoked ${data.name}. Jobs that it has started run on until you cancel them.` };
  },
};
