import { orchestratorOver } from "../../api/client.ts";
import { serveMcp } from "../../fronts/mcp/server.ts";
import { reach } from "../../socket/reach.ts";
import { type Command, usageError } from "../command.ts";

export const mcp: Command = {
  name: "mcp",
  args: [],
  summary: "Serve the delegation tools over MCP",
  examples: ["agentctl mcp"],
  async run({ destination, output }) {
    if (output.format !== "text") throw usageError("mcp speaks MCP on stdout, so it takes no --output.");
    await serveMcp({
      input: process.stdin,
      output: process.stdout,
      connect: async () => orchestratorOver(await reach(destination)),
    });
    return {};
  },
};
