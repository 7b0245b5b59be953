import { once } from "node:events";
import { basename } from "node:path";
import { orchestratorOver } from "../../api/client.ts";
import { type Command, usageError } from "../command.ts";

/** Ctrl-C is for the vendor's program, which has the terminal. */
function ignore(): void {}

export const open: Command = {
  name: "open",
  args: ["CONVERSATION"],
  summary: "Go on in the vendor's own program",
  examples: ["agentctl open claude-1"],
  async run(invocation) {
    const {
      output,
      args: [id],
    } = invocation;
    invocation.refuseInsideTree("open a conversation");
    if (!process.stdin.isTTY) throw usageError("open needs a terminal. A script can use send.");
    const backend = await invocation.openBackend();
    const hold = await orchestratorOver(backend).attach(id!);
    try {
      const { command, args, ...place } = await backend.call("vendorProgram", { id: id!, env: { ...process.env } });
      const name = basename(command);
      output.warn(
        `${id} goes on in ${name}, under that program's own settings. agentctl's approvals${hold.conversation.sandbox ? ", sandbox" : ""} and limits do not apply there, and it records nothing.`,
      );
      process.on("SIGINT", ignore);
      const { spawnProgram } = await import("../../../adapters/process/spawn-program.ts");
      const program = spawnProgram(command, args, { ...place, stdio: "inherit" });
      const terminate = (): boolean => program.kill();
      process.on("SIGTERM", terminate);
      const [code] = (await once(program, "exit").finally(() => process.off("SIGTERM", terminate))) as [number | null];
      output.remark(`Go on with: agentctl send ${id} "…"`);
      return { data: { conversation: id, exitCode: code }, exit: code === 0 ? 0 : 1 };
    } finally {
      process.off("SIGINT", ignore);
      await hold.detach().catch(() => {});
    }
  },
};
