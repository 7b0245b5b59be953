import { closeSync, openSync, writeSync } from "node:fs";
import { devNull } from "node:os";
import { failureOf } from "../../machines/failure.ts";
import type { StartReport } from "./launch.ts";
import { startDaemon } from "./start.ts";

function report(outcome: StartReport): void {
  try {
    writeSync(1, JSON.stringify(outcome));
  } catch {
    // The starter has gone. Others may be waiting for us.
  }
  closeSync(1);
  // Or the next file that we open would become stdout.
  openSync(devNull, "w");
}

const [state, configFile] = process.argv.slice(2) as [string, string];
const daemon = await startDaemon({ state, configFile }, { managed: true }).catch((error: unknown) => {
  report({ error: failureOf(error) });
  process.exit(1);
});
report({});
process.exit((await daemon?.stopped) ? 1 : 0);
