// npm run bench:fleet. Prints the figures of docs/fleet.md. It reads /proc, so it needs Linux.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { setTimeout } from "node:timers/promises";
import { Machine, Server } from "../test/fleet/fleet.js";
import { setup } from "../test/fleet/install.js";
import { figure } from "./table.js";

const [CAPACITY, ROUNDS, WAIT] = [4, 8, 5];
/** Not Node, whose start would cost more than all else that a job does here. */
const AGENTS = {
  waits: { protocol: "cli", command: "sh", args: ["-c", `sleep ${WAIT}; echo done`] },
  ticks: { protocol: "cli", command: "sh", args: ["-c", "for i in $(seq 300); do date +%s%3N; sleep 0.1; done"] },
};

const cpuSeconds = (pid) =>
  readFileSync(`/proc/${pid}/stat`, "utf8")
    .split(") ")[1]
    .split(" ")
    .slice(11, 13)
    .reduce((sum, ticks) => sum + ticks / 100, 0);
const mebibytes = (pid) => /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;

async function withFleet(count, capacity, measure) {
  const server = await new Server().start();
  const [user, ...workers] = Array.from({ length: count + 1 }, () => new Machine());
  try {
    const pooled = { protocol: "temporal", address: server.address, pool: "bench" };
    user.configure({ agents: { waits: pooled, ticks: pooled } });
    for (const worker of workers) worker.configure({ agents: AGENTS });
    await Promise.all(workers.map((worker) => worker.serve(server.address, "bench", capacity)));
    await user.run("daemon", "start");
    const pids = {
      server: [server.child.pid],
      workers: workers.map(({ worker }) => worker.child.pid),
      submitter: [await user.daemonPid()],
    };
    const cpu = () => Object.values(pids).map((group) => group.reduce((sum, pid) => sum + cpuSeconds(pid), 0));
    return await measure(user, cpu, pids);
  } finally {
    await Promise.all(workers.map((worker) => worker.stop("SIGKILL")));
    for (const machine of [user, ...workers]) await machine.dispose();
    await server.dispose();
  }
}

function batch(user, agent, jobs) {
  user.write("jobs.jsonl", `${JSON.stringify({ agent, prompt: "go" })}\n`.repeat(jobs));
  return user
    .json("batch", "jobs.jsonl", "--approve", "all")
    .then(({ error }) => error && Promise.reject(new Error(error.message)));
}

async function throughput(count) {
  const jobs = count * CAPACITY * ROUNDS;
  return withFleet(count, CAPACITY, async (user, cpu, pids) => {
    const [began, before] = [performance.now(), cpu()];
    await batch(user, "waits", jobs);
    const seconds = (performance.now() - began) / 1000;
    const perJob = cpu().map((used, index) => figure((1000 * (used - before[index])) / jobs));
    return { jobs, seconds, rate: (60 * jobs) / seconds, perJob, memory: mebibytes(pids.workers[0]) };
  });
}

/** The agent prints the time, and `run` is read as it prints that. */
async function delays(user) {
  const run = user.start(["run", "ticks", "go", "--approve", "all"]);
  const seen = [];
  run.child.stdout.on("data", (text) => seen.push(...(text.match(/\d{13}/g) ?? []).map((time) => Date.now() - time)));
  await once(run.child, "close");
  return seen.toSorted((a, b) => a - b);
}

async function streaming(user, cpu) {
  const [jobs, seconds] = [32, 15];
  const done = batch(user, "ticks", jobs);
  while ((await user.json("ps")).data.jobs.filter(({ status }) => status === "running").length < jobs)
    await setTimeout(200);
  const before = cpu();
  await setTimeout(seconds * 1000);
  const used = cpu().map((total, index) => figure((1000 * (total - before[index])) / jobs / seconds));
  await done;
  return used;
}

setup();
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}\n`);
console.log(
  "| Workers | Jobs | Seconds | Jobs a minute | Of linear | CPU ms a job: server, worker, submitter | A worker's MiB |",
);
console.log(`${"| --- ".repeat(7)}|`);
let single;
for (const count of [1, 2, 4]) {
  const { jobs, seconds, rate, perJob, memory } = await throughput(count);
  single ??= rate;
  const share = `${Math.round((100 * rate) / (single * count))}%`;
  console.log(
    `| ${[count, jobs, figure(seconds), figure(rate), share, perJob.join(", "), figure(memory)].join(" | ")} |`,
  );
}
const seen = await withFleet(1, 1, delays);
console.log(`\nDelay of ${seen.length} lines: median ${seen[seen.length >> 1]} ms, longest ${seen.at(-1)} ms`);
console.log(
  `CPU ms a second for a job that streams (server, worker, submitter): ${(await withFleet(2, 16, streaming)).join(", ")}`,
);
