import type { Command } from "../command.ts";
import { columns } from "../terminal/columns.ts";
import { sandboxRows } from "../terminal/sandbox.ts";

export const sandbox: Command = {
  name: "sandbox",
  args: ["JOB|CONVERSATION", "[PATH...]"],
  summary: "Show its sandbox, or why that refuses",
  flags: { host: { value: "HOST", repeats: true, help: "Say whether it can reach this name, name:port or URL" } },
  examples: ["agentctl sandbox claude-1", "agentctl sandbox claude-1 ~/.cargo/registry --host crates.io"],
  async run(invocation) {
    const [id, ...paths] = invocation.args;
    const data = await (await invocation.connect()).sandbox(id!, { paths, hosts: invocation.values("host") });
    return { data, text: data.answers.map(({ why }) => why).join("\n") || columns(sandboxRows(data)) };
  },
};
