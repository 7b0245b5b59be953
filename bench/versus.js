// Rows in which agentctl, acpx and the floor do the same work.
import { once } from "node:events";
import { join } from "node:path";
import { addressIn, findHome, runFolder } from "../src/home.ts";
import { BIN, ROOT } from "../test/support/workspace.js";
import { ACPX, AGENT, childrenOf, clocking, isAgent, race, residentMib, timed, turn } from "./rig.js";
import { figure, row } from "./table.js";

const JSONL = ["--output", "jsonl"];
const against = (label, ours, base, acpx, limit) =>
  row(
    label,
    {
      ours: `${figure(ours)} ms, ${figure(ours / base)} ×`,
      acpx: acpx && `${figure(acpx)} ms, ${figure(acpx / base)} ×`,
      floor: `${figure(base)} ms`,
    },
    `${limit} × floor`,
    ours <= limit * base,
  );

const nearScript = (label, ours, script, acpx) =>
  row(
    label,
    { ours: `${figure(ours)} ms`, acpx: acpx && `${figure(acpx)} ms`, floor: `${figure(script)} ms (a script)` },
    "floor + 15 ms",
    ours <= script + 15,
  );

const socketOf = (rig) => addressIn(runFolder(findHome(rig.env))).socket;

async function listTools(rig, program = [BIN, "mcp"]) {
  const began = performance.now();
  const server = rig.spawn(program);
  const ask = (id, method) =>
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params: {} })}\n`) &&
    once(server.stdout, "data");
  await ask(1, "initialize");
  if (!String(await ask(2, "tools/list")).includes("bench")) throw new Error("The tools do not offer the agent.");
  const measured = { millis: performance.now() - began, mib: residentMib(server.pid) };
  await once(server.stdin.end() && server, "close");
  return measured;
}

export const VERSUS = {
  async *run(rig) {
    await rig.ours(["daemon", "start"]);
    const warm = await race(31, {
      ours: () => rig.ours(["run", "bench", "ping"], "pong"),
      floor: () => rig.floor("ping", "pong"),
      acpx: (round) => (round % 5 === 0 ? rig.acpx(["exec", "ping"], "pong") : undefined),
    });
    yield against("`run` of one short turn, daemon up", warm.ours, warm.floor, warm.acpx, 1.15);
    const cold = await race(15, {
      ours: () => rig.ours(["daemon", "stop"]).then(() => rig.ours(["run", "bench", "ping"], "pong")),
      floor: () => rig.floor("ping", "pong"),
    });
    yield against("The same with no daemon yet", cold.ours, cold.floor, undefined, 2);
  },

  async *send(rig) {
    await rig.ours(["run", "bench", "ping"]);
    await rig.acpx(["sessions", "new"]);
    const socket = socketOf(rig);
    const { ours, least, acpx } = await race(31, {
      ours: () => rig.ours(["send", "bench-1", "ping"], "pong"),
      least: () => rig.node([join(ROOT, "bench/send-floor.cjs"), socket, "bench-1", "ping"], "pong"),
      acpx: (round) => (round % 5 === 0 ? rig.acpx(["prompt", "ping"], "pong") : undefined),
    });
    yield nearScript("`send` to a live conversation", ours, least, acpx);
  },

  async *library(rig) {
    await using agents = await rig.connect();
    const conversation = await rig.converse(agents);
    // acpx finds its sessions by the HOME of this process, and passes that on.
    const home = process.env.HOME;
    process.env.HOME = rig.folder;
    const { createSharedAcpRuntime, createAgentRegistry } = await import(join(ACPX, "runtime.js"));
    const agentRegistry = createAgentRegistry({ overrides: { bench: `${process.execPath} ${AGENT}` } });
    const runtime = createSharedAcpRuntime({ cwd: rig.cwd, agentRegistry, permissionMode: "deny-all" });
    const handle = await runtime.ensureSession({ sessionKey: "bench", agent: "bench", mode: "persistent" });
    async function theirTurn(round) {
      const { status } = await runtime.startTurn({ handle, text: "ping", mode: "prompt", requestId: `turn-${round}` })
        .result;
      if (status !== "completed") throw new Error(`A turn of acpx ended as ${status}.`);
    }
    const { ours, acpx } = await race(300, {
      ours: () => timed(() => turn(agents, conversation)),
      acpx: (round) => (round % 50 === 0 ? timed(() => theirTurn(round)) : undefined),
    });
    await runtime.shutdown();
    process.env.HOME = home;
    yield row("`send` through the library", { ours: `${figure(ours)} ms`, acpx: `${figure(acpx)} ms` });
  },

  async *chunks(rig) {
    const [prompt, chunk] = ["flood 100000", "x".repeat(64)];
    const { ours, floor, acpx } = await race(7, {
      ours: () => rig.ours(["run", "bench", prompt, ...JSONL], chunk),
      floor: () => rig.floor(prompt, chunk),
      acpx: (round) => (round === 4 ? rig.acpx(["--format", "json", "exec", prompt], chunk) : undefined),
    });
    yield against("100,000 chunks of 64 bytes, stored and printed as jsonl", ours, floor, acpx, 1.25);
  },

  async *chunkDelay(rig) {
    const delays = (contender, args) => async () => {
      const found = [];
      await contender(args, "@", clocking(found));
      // The last line of agentctl's repeats them all, as the reply.
      return found.slice(0, 200);
    };
    const { floor, acpx, ...ours } = await race(4, {
      1: delays(rig.ours, ["run", "bench", "ticks 200", ...JSONL]),
      3: delays(rig.ours, ["run", "bench", "below below ticks 200", ...JSONL]),
      floor: delays(rig.floor, "ticks 200"),
      acpx: delays(rig.acpx, ["--format", "json", "exec", "ticks 200"]),
    });
    for (const [depth, limit] of [
      [1, 0.7],
      [3, 1.5],
    ]) {
      const figures = {
        ours: `${figure(ours[depth])} ms`,
        acpx: depth === 1 && `${figure(acpx)} ms`,
        floor: `${figure(floor)} ms`,
      };
      yield row(
        `Chunk latency, median, at depth ${depth}`,
        figures,
        `floor + ${limit} ms`,
        ours[depth] <= floor + limit,
      );
    }
  },

  async *memory(rig) {
    const total = async () =>
      (await rig.processes()).filter((pid) => !isAgent(pid)).reduce((sum, pid) => sum + residentMib(pid), 0);
    for (let count = 0; count < 20; count++) await rig.ours(["run", "bench", "ping"]);
    // The watchdog has no environment to be found by.
    const watchdog = childrenOf(await rig.daemonPid()).find((pid) => !isAgent(pid));
    const ours = (await total()) + residentMib(watchdog);
    await rig.ours(["daemon", "stop"]);
    for (let count = 0; count < 20; count++) {
      await rig.acpx(["sessions", "new", "--name", `s${count}`]);
      await rig.acpx(["prompt", "--session", `s${count}`, "ping"], "pong");
    }
    const acpx = await total();
    const figures = { ours: `${figure(ours)} MiB, 1/${figure(acpx / ours)}`, acpx: `${figure(acpx)} MiB` };
    yield row("Memory of its own processes, 20 idle conversations", figures, "1/12 of acpx", acpx >= 12 * ours);
  },

  async *mcp(rig) {
    await rig.ours(["daemon", "start"]);
    const script = [join(ROOT, "bench/mcp-floor.cjs"), socketOf(rig)];
    const { ours, least } = await race(31, {
      ours: async () => (await listTools(rig)).millis,
      least: async () => (await listTools(rig, script)).millis,
    });
    yield nearScript("`agentctl mcp`, start to `tools/list`", ours, least);
    const idle = rig.spawn([rig.write("idle.cjs", 'process.stdin.resume(); console.log("up")')]);
    await once(idle.stdout, "data");
    yield row("Memory of one `agentctl mcp`", {
      ours: `${figure((await listTools(rig)).mib)} MiB`,
      floor: `${figure(residentMib(idle.pid))} MiB (bare Node)`,
    });
    idle.kill();
  },
};
