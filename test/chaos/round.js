import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { signal } from "../../adapters/process/sweep.ts";
import { table } from "../../adapters/process/table.ts";
import { orchestratorOver } from "../../src/api/client.ts";
import { findHome } from "../../src/home.ts";
import { dialDaemon } from "../../src/socket/reach.ts";
import { OUTSIDE_FILE } from "./commands.js";
import { checkedJobs, judgeWork, writesIn } from "./judge-work.js";
import { judge } from "./judge.js";
import { ChaosWorkspace } from "./workspace.js";

/** The promise: within this long of the supervisor's death, no descendant is left. */
const SWEEP_TIME = 5000;

async function withinSweepTime(holds) {
  for (const deadline = Date.now() + SWEEP_TIME; Date.now() < deadline; await setTimeout(20))
    if (await holds()) return true;
  return holds();
}

function workspaceFor({ maxChildren, features: { worktrees, checks, sandbox }, setup }) {
  const w = new ChaosWorkspace();
  const kinds = { fake: {}, unresumable: { resume: false }, stubborn: { stubborn: true } };
  w.configure({
    agents: Object.fromEntries(Object.entries(kinds).map(([name, options]) => [name, w.agent(options, sandbox)])),
    limits: { maxChildren, stopGrace: "200ms" },
    sandbox: { enabled: sandbox },
    ...(setup && { worktree: { setup } }),
  });
  if (worktrees || checks || sandbox) w.makeRepository();
  return w;
}

/** Runs one round, and returns the promises that it broke along with what it got to do. */
export async function round(plan) {
  const { features, checked, roots, faults, allows, ending } = plan;
  const w = workspaceFor(plan);
  const before = w.checkout();
  const [clients, consents, struck, broken] = [[], new Set(), [], []];

  /** Does nothing while there is no daemon, or if it dies meanwhile. */
  async function withDaemon(work) {
    const connection = await dialDaemon({ home: findHome(w.env) });
    if (connection) await work(orchestratorOver(connection), connection.welcome.pid).catch(() => {});
    await connection?.close();
  }

  async function converse({ agent, turns }, index) {
    for (const [number, { script, flags }] of turns.entries()) {
      const target = number === 0 ? ["run", agent, "--name", `root${index}`] : ["send", `root${index}`];
      const client = w.start([...target, script, ...flags, "--output", "jsonl"]);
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
    const areGone = async () => !(await w.agentProcesses()).some((process) => doomed.includes(process));
    if (!(await withinSweepTime(areGone))) broken.push(`processes outlived the daemon by ${SWEEP_TIME} ms`);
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

  async function waitForJobs() {
    const open = (await w.json("ps")).data?.jobs.map(({ id }) => id) ?? [];
    if (open.length > 0) await w.run("wait", ...open, "--timeout", "60");
  }

  const quiet = new AbortController();
  const hasCome = (moment) => (moment === "write" ? writesIn(w.log()) : w.sleepersOf(moment)).length > 0;
  async function wreakHavoc() {
    for (const fault of faults) {
      if (fault.at) while (!quiet.signal.aborted && !hasCome(fault.at)) await setTimeout(20);
      const isShort = fault.at === "set-up" || fault.at === "check";
      await setTimeout(isShort ? fault.after / 4 : fault.after);
      const during = ["set-up", "check"].filter(hasCome).map((moment) => `fault during a ${moment}`);
      await withDaemon((orchestrator, pid) => strike(fault, orchestrator, pid).then(() => struck.push(...during)));
    }
  }

  await w.run("daemon", "start");
  const inbox = attendInbox();
  const talk = Promise.all(roots.map(converse)).then(waitForJobs);
  await Promise.all([talk.finally(() => quiet.abort()), wreakHavoc()]);
  await waitForJobs();
  over.abort();
  await inbox;

  for (const kind of ["set-up", "check"])
    if (w.sleepersOf(kind).length > 0) broken.push(`processes of a ${kind} outlived their job`);

  const stored = { jobs: [], events: [], conversations: [] };
  await withDaemon(async (orchestrator, pid) => {
    const { jobs, conversations } = await orchestrator.list({ all: true });
    Object.assign(stored, { jobs, conversations });
    const tops = conversations.filter(({ parent }) => parent === null);
    for (const { id } of tops)
      stored.events.push(...(await Array.fromAsync(orchestrator.events(id, { follow: false }))));
    await (ending === "close"
      ? Promise.all(tops.map(({ id }) => orchestrator.closeConversation(id)))
      : killDaemon(pid));
  });
  if ((await w.agentProcesses()).length > 0) broken.push(`processes were left after "${ending}"`);
  await withinSweepTime(() => w.placeholders().length === 0);
  const placeholders = w.placeholders();
  const diffs = new Map();
  for (const { id, worktree } of stored.conversations)
    if (worktree && !diffs.has(worktree.path)) diffs.set(worktree.path, await w.json("diff", id));
  const seen = {
    ...stored,
    consents,
    checked,
    diffs,
    placeholders,
    before,
    after: w.checkout(),
    printed: clients.map(({ stdout }) => stdout),
    agentLog: w.log(),
    sandbox: features.sandbox,
    wroteOutside: existsSync(join(w.folder, OUTSIDE_FILE)),
  };
  broken.push(...judge(seen), ...judgeWork(seen));
  if ((await w.run("daemon", "logs", "--lines", "9999")).stdout.includes('"level":"error"'))
    broken.push("the daemon logged a fault");

  const { violations } = await w.dispose();
  return {
    broken: [...broken, ...violations.map(({ violation }) => violation)],
    tally: [
      ...struck,
      ...stored.jobs.map(({ status }) => `job ${String(status)}`),
      ...checkedJobs(seen).map(({ outcome }) => `job with a check ${String(outcome?.status)}`),
      ...writesIn(seen.agentLog).flatMap(({ folder }) => (diffs.has(folder) ? "file written in a worktree" : [])),
    ],
  };
}
