import { expect } from "vitest";
import { test } from "../support/test.ts";

test.for([
  ["zed", ({ agent_servers: { agentctl } }) => [agentctl.command, ...agentctl.args]],
  ["opencode", ({ mcp }) => mcp.agentctl.command],
])("the snippet for %s names a command that answers", async ([name, commandIn], { w }) => {
  const { stdout, stderr } = await w.run("setup", name);
  const hello = { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 1 } };
  const answer = await w.start([], { program: commandIn(JSON.parse(stdout)), input: JSON.stringify(hello) }).done;
  expect([answer.stdout, stdout, stderr]).toEqual(
    ['"name":"agentctl"', w.home, "Merge this"].map((part) => expect.stringContaining(part)),
  );
});

test("an unknown host is refused with the known ones", async ({ w }) => {
  expect(await w.run("setup", "cluade")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('zed. Did you mean "claude"?'),
  });
});
