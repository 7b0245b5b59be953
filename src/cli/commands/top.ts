import { orchestratorOver } from "../../api/client.ts";
import { reach, reachAnyVersion, requireOwnVersion } from "../../socket/reach.ts";
import { type Command, usageError } from "../command.ts";

export const top: Command = {
  name: "top",
  args: [],
  summary: "Watch and steer the trees, live",
  examples: ["agentctl top"],
  async run(invocation) {
    const { destination, output } = invocation;
    if (!process.stdin.isTTY || !process.stdout.isTTY || output.format !== "text")
      throw usageError("top needs a terminal. `agentctl ps` prints the same once.");
    const { runTop } = await import("../top/terminal.ts");
    // It waits for a daemon that was stopped, where starting one would undo the stop.
    const reconnect = async () => {
      const daemon = await reachAnyVersion(destination);
      return daemon && orchestratorOver(await requireOwnVersion(daemon));
    };
    await runTop(orchestratorOver(await reach(destination)), reconnect, invocation.interruption());
    return {};
  },
};
