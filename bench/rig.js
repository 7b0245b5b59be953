import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "agentctl";
import { BIN, ROOT, Workspace } from "../test/support/workspace.js";

export const AGENT = join(ROOT, "bench/agent.cjs");
export const ACPX = join(ROOT, "fixtures/acpx/node_modules/acpx/dist");

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
export const median = (values) => percentile(values, 0.5);

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Runs the contenders in turn, round after round, so that a noisy moment hits them alike. The first round only warms up. */
export async function race(rounds, contenders) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) {
      const sample = await measure(round);
      if (round > 0 && sample !== undefined) samples[name].push(sample);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values.flat())]));
}

const status = (pid, field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
export const residentMib = (pid) => status(pid, "VmRSS") / 1024;
export const peakMib = (pid) => status(pid, "VmHWM") / 1024;
export const descriptors = (pid) => readdirSync(`/proc/${pid}/fd`).length;
export const cpuMillis = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + Number(readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8").split(" ")[0]) / 1e6,
    0,
  );
export const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
export const isAgent = (pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0")[1] === AGENT;

/** A user of one's own, with each contender as a function. These resolve with the milliseconds from spawn to exit. */
export class Rig extends Workspace {
  constructor() {
    super();
    const config = { agents: { bench: { command: process.execPath, args: [AGENT] } }, limits: { maxChildren: 256 } };
    writeFileSync(join(this.home, "config.json"), JSON.stringify(config));
  }

  spawn = (args) => spawn(process.execPath, args, { cwd: this.cwd, env: this.env });

  /** `expected` must be in the output, so that a contender which failed cannot look fast. */
  async node(args, expected = "", onOutput = () => {}) {
    const began = performance.now();
    const child = this.spawn(args);
    let [seen, complaint] = [expected === "", ""];
    child.stdin.end();
    child.stdout.on("data", (bytes) => {
      onOutput(bytes);
      seen ||= bytes.includes(expected);
    });
    child.stderr.on("data", (bytes) => (complaint += bytes));
    const [code] = await once(child, "close");
    if (code !== 0 || !seen) throw new Error(`${args.join(" ")} exited with ${code}: ${complaint}`);
    return performance.now() - began;
  }

  floor = (prompt, ...rest) => this.node([join(ROOT, "bench/floor.cjs"), prompt], ...rest);
  ours = (args, ...rest) => this.node([BIN, ...args], ...rest);
  // Always with --agent: its built-in names would download real agents.
  acpx = (args, ...rest) =>
    this.node([join(ACPX, "cli.js"), "--agent", `${process.execPath} ${AGENT}`, ...args], ...rest);

  async connect() {
    await this.ours(["daemon", "start"]);
    return connect({ home: this.home });
  }

  async converse(agents, prompt = "ping") {
    return (await (await agents.run({ agent: "bench", prompt, cwd: this.cwd })).wait()).conversation;
  }

  [Symbol.asyncDispose] = () => this.dispose();
}

export async function turn(agents, conversation, prompt = "ping") {
  const { status: outcome } = await (await agents.send(conversation, { prompt })).wait();
  if (outcome !== "completed") throw new Error(`A turn ended as ${outcome}.`);
}

/** Returns a function to feed with output. It adds to `delays` how long each timestamp took to get here. */
export function clocking(delays) {
  return (output) => {
    const now = process.hrtime.bigint();
    for (const [, sent] of String(output).matchAll(/@(\d+);/g)) delays.push(Number(now - BigInt(sent)) / 1e6);
  };
}
