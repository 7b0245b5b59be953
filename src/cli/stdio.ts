import { PacedOutput } from "../../adapters/wire/paced-output.ts";
import { orchestratorOver } from "../api/client.ts";
import type { Stdio } from "../fronts/front.ts";
import { type Destination, reach } from "../socket/reach.ts";
import { type Result, usageError } from "./command.ts";
import type { Invocation } from "./invocation.ts";

const STALLED =
  "The client has stopped reading, so it was dropped. Its work goes on, and `agentctl logs` has all of it.";

interface Serving extends Pick<Destination, "mcp"> {
  /** How long to go on after the input has ended. Default: for as long as the client reads. */
  readonly lastWords?: number;
}

/** Gives stdin and stdout to a protocol. SIGINT and SIGTERM count as the end of the input. */
export async function serveStdio(
  invocation: Invocation,
  serve: (stdio: Stdio) => Promise<void>,
  { mcp, lastWords }: Serving = {},
): Promise<Result> {
  const { output, destination } = invocation;
  if (output.format !== "text") throw usageError("This command speaks a protocol on stdout, so it takes no --output.");
  const outlet = new PacedOutput(process.stdout);
  invocation.interruption().addEventListener("abort", () => process.stdin.destroy());
  // A write that nobody reads would keep the process alive for ever.
  void outlet.stalled.then(() => {
    output.warn(STALLED);
    process.exit(1);
  });
  if (lastWords !== undefined)
    for (const ending of ["end", "close"])
      process.stdin.on(ending, () => setTimeout(() => process.exit(), lastWords).unref());

  await serve({
    input: process.stdin,
    output: outlet,
    connect: async () => orchestratorOver(await reach({ ...destination, mcp })),
    warn: (text) => output.warn(text),
  }).finally(() => outlet.room(1));
  return {};
}
