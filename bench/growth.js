// Rows that compare agentctl with itself, at the usual size and at many times it.
import { once } from "node:events";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";
import { delays } from "./delays.js";
import { cpuMillis, peakMib, race, Rig, timed, turn } from "./rig.js";
import { figure, grows, row } from "./table.js";

/** Copies the journal's one conversation, with its job and events, under new names. */
function multiply(file, count) {
  using database = new DatabaseSync(file);
  const copy = (table, changes) => {
    const columns = database
      .prepare(`SELECT name FROM pragma_table_info('${table}')`)
      .all()
      .map(({ name }) => changes[name] ?? name);
    database.exec(`WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${count})
                   INSERT INTO ${table} SELECT ${columns.join()} FROM copies, ${table}`);
  };
  const [job, conversation] = ["printf('job-%016x', n * 2654435761)", "'old-' || n"];
  copy("conversations", { id: conversation, updatedAt: "updatedAt - n" });
  copy("jobs", { id: job, path: `${job} || '/'`, conversation });
  copy("events", { seq: "NULL", job });
}

async function flood(count) {
  await using rig = new Rig();
  await rig.ours(["run", "bench", "ping"]);
  const millis = await rig.ours(["send", "bench-1", `flood ${count}`, "--output", "jsonl"], "xxxx");
  return { millis, mib: peakMib(await rig.daemonPid()) };
}

export const GROWTH = {
  async *flood() {
    const [small, large] = [await flood(100_000), await flood(1_000_000)];
    yield grows("100,000 → 1,000,000 chunks: time", small.millis, large.millis, "ms", 10);
    yield grows("The same: the daemon's peak memory", small.mib, large.mib, "MiB", 1.5);
  },

  async *conversations(few) {
    await using many = new Rig();
    await using a = await few.connect();
    await using b = await many.connect();
    for (let count = 0; count < 200; count++) await Promise.all([many.converse(b), count < 20 && few.converse(a)]);
    // Both daemons get as much practice before the clock starts.
    for (let count = 0; count < 200; count++) await turn(a, "bench-1");
    const turns = await race(400, {
      small: (round) => timed(() => turn(a, `bench-${1 + (round % 20)}`)),
      large: (round) => timed(() => turn(b, `bench-${1 + (round % 20)}`)),
    });
    yield grows("20 → 200 live conversations: one turn", turns.small, turns.large, "ms", 1.25);
    const pid = await many.daemonPid();
    await setTimeout(2000);
    const before = cpuMillis(pid);
    await setTimeout(5000);
    const share = (cpuMillis(pid) - before) / 50;
    yield row("The same: the idle daemon's CPU", { ours: `${figure(share)} %` }, "1 %", share <= 1);
  },

  async *journal(empty) {
    await using full = new Rig();
    const ids = new Map();
    for (const rig of [empty, full]) {
      ids.set(rig, (await rig.json("run", "bench", "ping")).data.id);
      await rig.ours(["daemon", "stop"]);
    }
    multiply(join(full.home, "journal.db"), 100_000);
    const commands = {
      "daemon start": (rig) => rig.ours(["daemon", "stop"]).then(() => rig.ours(["daemon", "start"])),
      ps: (rig) => rig.ours(["ps"], "bench-1"),
      status: (rig) => rig.ours(["status"], "Done"),
      result: (rig) => rig.ours(["result", ids.get(rig).slice(0, 16)], "pong"),
      send: (rig) => rig.ours(["send", "bench-1", "ping"], "pong"),
    };
    for (const [name, command] of Object.entries(commands)) {
      const { small, large } = await race(9, { small: () => command(empty), large: () => command(full) });
      yield grows(`1 → 100,000 stored jobs: \`${name}\``, small, large, "ms", 1.5);
    }
  },

  async *turns(rig) {
    const probe = rig.spawn(["--expose-gc", join(import.meta.dirname, "leaks.js"), rig.home]);
    const [early, late] = JSON.parse(String(await once(probe.stdout, "data")));
    await once(probe, "close");
    yield grows("1,000 → 10,000 turns in a row: heap", early.mib, late.mib, "MiB", 1.1);
    for (const name of ["descriptors", "fibers"])
      yield row(
        `The same: ${name}`,
        { ours: `${early[name]} → ${late[name]}` },
        "no growth",
        late[name] <= early[name],
      );
  },

  async *fairness(rig) {
    await using agents = await rig.connect();
    const quiet = await rig.converse(agents);
    // As for an editor, the child then outlives each cancel.
    await agents.attach(quiet);
    const flooding = await agents.run({ agent: "bench", prompt: "flood 1000000000", cwd: rig.cwd, inbox: true });
    yield* delays("While one child floods", agents, quiet);
    if ((await flooding.cancel()).length === 0) throw new Error("The flood ended early.");

    for (const [name, args] of Object.entries({
      "a search": ["search", "absent"],
      "an export": ["export", flooding.id],
    })) {
      const enough = new AbortController();
      const reading = (async () => {
        while (!enough.signal.aborted) await rig.ours(args);
      })();
      yield* delays(`While ${name} reads that flood`, agents, quiet);
      enough.abort();
      await reading;
    }
  },
};
