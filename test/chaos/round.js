import { setTimeout } from "node:timers/promises";
import { signal } from "../../adapters/process/sweep.ts";
import { table } from "../../adapters/process/table.ts";
import { orchestratorOver } from "../../src/api/client.ts";
import { findHome } from "../../src/home.ts";
import { dialDaemon } from "../../src/socket/reach.ts";
import { Workspace } from "../support/workspace.js";
import { judge } from "./judge.js";
import { plan } from "./plan.js";

/** The promise: within this long of the supervisor's death, no descendant is left. */
const SWEEP_TIME = 5000;

/** Runs one round, and returns the promises that it broke along with what it got to do. */
export async function round(seed) {
  const { maxChildren, roots, faults, allows, ending } = plan(seed);
  const w = new Workspace();
  const agents = { unresumable: w.agent({ resume: false }), stubborn: w.agent({ stubborn: true }) };
  w.configure({ agents, limits: { maxChildren, stopGrace: "200ms" } });
  const [clients, consents, struck, broken] = [[], new Set(), [], []];

  /** Does nothing while there is no daemon, or if it dies meanwhile. */
  async function withDaemon(work) {
    const connection = await dialDaemon({ home: findHome(w.env) });
    if (connection) await work(orchestratorOver(connection), connection.welcome.pid).catch(() => {});
    await connection?.close();
  }

  async function converse({ agent, turns }, index) {
    for (const [number, { script, background, approve, timeout }] of turns.entries()) {
      const target = number === 0 ? ["run", agent, "--name", `root${index}`] : ["send", `root${index}`];
      const client = w.start([
        ...target,
        script,
        "--approve",
        approve,
        "--timeout",
        timeout,
        "--output",
        "jsonl",
        ...(background ? ["--background"] : []),
      ]);
      clients.push(client);
      await client.done;
    }
  }

  async function killDaemon(pid, withWatchdog) {
    const doomed = await w.agentProcesses();
    if (withWatchdog) {
      signal(pid, "SIGSTOP");
      for (const entry of await table.list())
        if (entry.parent === pid && !table.variable(entry.pid, "HOME")) signal(entry.pid, "SIGKILL");
    }
    signal(pid, "SIGKILL");
    if (withWatchdog) await w.run("ps");
    const left = async () => (await w.agentProcesses()).filter((process) => doomed.includes(process));
    for (const deadline = Date.now() + SWEEP_TIME; Date.now() < deadline && (await left()).length > 0;)
      await setTimeout(20);
    if ((await left()).length > 0) broken.push(`processes outlived the daemon by ${SWEEP_TIME} ms`);
  }

  async function strike({ kind, which }, orchestrator, pid) {
    const { jobs, conversations } = await orchestrator.list();
    const one = (choices) => choices[Math.floor(which * choices.length)];
    // Each of these throws if it finds no victim, and is then not counted.
    if (kind === "cancel") await orchestrator.cancel(one(jobs).id);
    else if (kind === "close") await orchestrator.closeConversation(one(conversations).id);
    else if (kind === "kill child")
      signal(one(conversations.filter((conversation) => conversation.pid)).pid, "SIGKILL");
    else if (kind === "kill client") one(clients.filter(({ child }) => child.exitCode === null)).child.kill("SIGKILL");
    else await killDaemon(pid, kind.endsWith("watchdog"));
    struck.push(kind);
  }

  const over = new AbortController();
  async function attendInbox() {
    for (; !over.signal.aborted; await setTimeout(100)) {
      await withDaemon(async (orchestrator) => {
        for (const { id, input } of await orchestrator.approvals()) {
          if (allows(input.command)) consents.add(input.command);
          await orchestrator.answer(id, consents.has(input.command) ? "allow" : "deny");
        }
      });
    }
  }

  async function wreakHavoc() {
    for (const fault of faults) {
      await setTimeout(fault.after);
      await withDaemon((orchestrator, pid) => strike(fault, orchestrator, pid));
    }
  }

  await w.run("daemon", "start");
  const inbox = attendInbox();
  await Promise.all([...roots.map(converse), wreakHavoc()]);
  const open = (await w.json("ps")).data.jobs.map(({ id }) => id);
  if (open.length > 0) await w.run("wait", ...open, "--timeout", "60");
  over.abort();
  await inbox;

  const stored = { jobs: [], events: [] };
  await withDaemon(async (orchestrator, pid) => {
    const { jobs, conversations } = await orchestrator.list({ all: true });
    stored.jobs = jobs;
    const tops = conversations.filter(({ parent }) => parent === null);
    for (const { id } of tops)
      stored.events.push(...(await Array.fromAsync(orchestrator.events(id, { follow: false }))));
    await (ending === "close"
      ? Promise.all(tops.map(({ id }) => orchestrator.closeConversation(id)))
      : killDaemon(pid));
  });
  if ((await w.agentProcesses()).length > 0) broken.push(`processes were left after "${ending}"`);
  broken.push(...judge({ ...stored, consents, printed: clients.map(({ stdout }) => stdout), agentLog: w.log() }));
  if ((await w.run("daemon", "logs", "--lines", "9999")).stdout.includes('"level":"error"'))
    broken.push("the daemon logged a fault");

  const { violations } = await w.dispose();
  return {
    broken: [...broken, ...violations.map(({ violation }) => violation)],
    tally: [...struck, ...stored.jobs.map(({ status }) => `job ${String(status)}`)],
  };
}
