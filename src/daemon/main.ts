import { closeSync, openSync, writeSync } from "node:fs";
import { devNull } from "node:os";
import { failureOf } from "../../machines/domain/failure.ts";
import type { StartReport } from "../socket/launch-daemon.ts";
import { startDaemon } from "./start.ts";

function report(outcome: StartReport): void {
  try {
    writeSync(1, `${JSON.stringify(outcome)}\n`);
  } catch {
    // The starter has gone. Others may be waiting for us.
  }
  closeSync(1);
  // Or the next file that we open would become stdout.
  openSync(devNull, "w");
}

async function main([state = "", configFile = ""]: readonly string[]): Promise<number> {
  try {
    const daemon = await startDaemon({ state, configFile }, { managed: true });
    report({});
    return (await daemon?.stopped) ? 1 : 0;
  } catch (error) {
    report({ error: failureOf(error) });
    return 1;
  }
}

void main(process.argv.slice(2)).then((code) => process.exit(code));
