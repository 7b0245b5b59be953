// The rows for how long a removal, a listing or a large patch keeps another client waiting.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { addOldConversations } from "../test/support/filled-journal.js";
import { peakMib, Rig, timed } from "./rig.js";
import { figure, row } from "./table.js";

const [LONGEST_WAIT, MOST_MIB] = [100, 300];

/** A ping that `writes` also waits for the journal's lock, and for the disk. */
async function pinger(rig, writes) {
  const agents = await rig.connect();
  const { id } = await agents.createConversation({ agent: "bench", cwd: rig.cwd });
  const ping = () =>
    writes ? agents.updateConversation(id, { title: String(Math.random()) }) : agents.conversation(id);
  await ping();
  return {
    async longestUntil(signal) {
      let longest = 0;
      for (; !signal.aborted; await setTimeout(2)) longest = Math.max(longest, await timed(ping));
      return longest;
    },
    [Symbol.asyncDispose]: () => agents.close(),
  };
}

/** The floor is an idle daemon that is pinged at the same time, which shows what the machine itself adds. */
async function waitDuring(label, rig, args, { expected, writes = false } = {}) {
  await using idle = new Rig();
  await using busyClient = await pinger(rig, writes);
  await using idleClient = await pinger(idle, writes);
  const over = new AbortController();
  const [ours, floor] = await Promise.all([
    busyClient.longestUntil(over.signal),
    idleClient.longestUntil(over.signal),
    rig.ours(args, expected).finally(() => over.abort()),
  ]);
  const cells = { ours: `${figure(ours)} ms`, floor: `${figure(floor)} ms` };
  return row(`${label}: another's longest wait`, cells, `${LONGEST_WAIT} ms`, ours <= LONGEST_WAIT);
}

function commitAll(rig) {
  for (const args of ["init -q", "add .", "-c user.name=b -c user.email=b@example.invalid -c gc.auto=0 commit -qm."])
    execFileSync("git", args.split(" "), { cwd: rig.cwd, env: rig.env });
}

async function withOld(rig, shape) {
  await rig.ours(["run", "bench", "ping"], "pong");
  await rig.ours(["daemon", "stop"]);
  addOldConversations(join(rig.home, "journal.db"), shape);
}

const CASES = {
  async *worktree(rig) {
    for (let count = 0; count < 50_000; count++) rig.write(`src/${count % 500}/${count}.txt`, `${count % 100}\n`);
    commitAll(rig);
    const { conversation, worktree } = (await rig.json("run", "bench", "ping", "--worktree")).data;
    yield await waitDuring("`rm` of a worktree with 50,000 files", rig, ["rm", conversation]);
    if (statSync(worktree.path, { throwIfNoEntry: false })) throw new Error("The worktree was kept.");
  },

  async *listing(rig) {
    await withOld(rig, { conversations: 5000, size: 1000 });
    yield await waitDuring("`ps --all` of 5,000 conversations", rig, ["ps", "--all"], { expected: "old-5000" });
  },

  async *collection(rig) {
    await withOld(rig, { conversations: 5000, size: 1000 });
    yield await waitDuring("`gc` of 5,000 conversations", rig, ["gc", "--older-than", "30d"], { writes: true });
  },

  async *erasure(rig) {
    await withOld(rig, { conversations: 20, events: 10_000, size: 900 });
    yield await waitDuring("`rm` that erases 10 MB from a journal of 200 MB", rig, ["rm", "old-7"], { writes: true });
  },

  async *patch(rig) {
    rig.write("README.md", "A project\n");
    commitAll(rig);
    const files = join(rig.folder, "files");
    mkdirSync(files);
    const text = (name) => Array.from({ length: 100_000 }, (_, line) => `${name} ${line} `.padEnd(98, "x")).join("\n");
    for (let count = 0; count < 20; count++) writeFileSync(join(files, `${count}.txt`), text(count));
    // With a key to hide, the patch is searched for it.
    rig.env.BENCH_API_KEY = "sk-made-up-for-the-benchmark-0123456789";
    rig.write("jobs.jsonl", JSON.stringify({ agent: "bench", prompt: `copy ${files}`, repo: rig.cwd }));
    yield await waitDuring("A batch's patch of 200 MB", rig, ["batch", "jobs.jsonl", "--output", "json"]);
    if (readFileSync(rig.path("jobs.results.jsonl")).length < 200e6) throw new Error("The patch is not whole.");
    const peak = peakMib((await rig.json("daemon", "status")).data.pid);
    yield row(
      "The same: the daemon's peak memory",
      { ours: `${figure(peak)} MiB` },
      `${MOST_MIB} MiB`,
      peak < MOST_MIB,
    );
  },
};

export async function* latency() {
  for (const measure of Object.values(CASES)) {
    await using rig = new Rig();
    yield* measure(rig);
  }
}
