import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { splitLines } from "../../../adapters/wire/lines.ts";
import { logFile } from "../../daemon/log-file.ts";
import { harmless } from "../../text/safe.ts";
import type { Command } from "../command.ts";
import { wantsToFollow } from "./logs.ts";

const POLL_INTERVAL = 200;
const DEFAULT_LINES = 50;

/** Returns a function that gives the whole lines written since its last call. The file may be missing, or rotated. */
function tail(file: string): () => string[] {
  const lines: string[] = [];
  const feed = splitLines((line) => lines.push(line), Infinity);
  let position = { inode: 0, offset: 0 };
  return () => {
    let descriptor: number;
    try {
      descriptor = openSync(file, "r");
    } catch {
      return [];
    }
    const { ino, size } = fstatSync(descriptor);
    const from = ino === position.inode && size >= position.offset ? position.offset : 0;
    const bytes = Buffer.alloc(size - from);
    position = { inode: ino, offset: from + readSync(descriptor, bytes, 0, bytes.length, from) };
    closeSync(descriptor);
    feed(bytes);
    return lines.splice(0);
  };
}

export const daemonLogs: Command = {
  name: "daemon logs",
  args: [],
  summary: "Print the daemon's own log",
  flags: {
    lines: { short: "n", value: "N", help: `How many of the last lines (default ${DEFAULT_LINES})` },
    follow: { short: "f", help: "Go on until interrupted" },
  },
  examples: ["agentctl daemon logs --lines 20", "agentctl daemon logs --follow"],
  async run(invocation) {
    const { output, destination } = invocation;
    const [follow, signal] = [wantsToFollow(invocation), invocation.interruption()];
    invocation.refuseInsideTree("read the daemon's log, which covers other trees");
    const file = logFile(destination.home);
    const read = tail(file);
    const stored = read();
    const lines = stored.slice(Math.max(0, stored.length - (invocation.count("lines") ?? DEFAULT_LINES)));
    for (let fresh = lines; ; fresh = read()) {
      for (const line of fresh) {
        if (output.format === "text") process.stdout.write(`${harmless(line)}\n`);
        output.event({ type: "log", line });
      }
      if (!follow) return { data: { file, lines } };
      await setTimeout(POLL_INTERVAL, undefined, { signal });
    }
  },
};
