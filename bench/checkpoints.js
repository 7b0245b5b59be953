// Rows for what the record of a turn costs, in repositories of two sizes.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { delays } from "./delays.js";
import { race, Rig, timed } from "./rig.js";
import { figure, grows, row } from "./table.js";

async function inRepository(files, checkpoints) {
  const rig = new Rig();
  const config = join(rig.home, "config.json");
  writeFileSync(config, JSON.stringify({ ...JSON.parse(readFileSync(config, "utf8")), checkpoints }));
  for (let count = 0; count < files; count++)
    rig.write(`src/${count % 50}/${Math.floor(count / 1000)}/${count}.txt`, `line ${count}\n`.repeat(200));
  // Git reads a file again and again if it is as young as the index.
  await setTimeout(1100);
  for (const args of ["init -q", "add .", "-c user.name=b -c user.email=b@example.invalid -c gc.auto=0 commit -qm."])
    execFileSync("git", args.split(" "), { cwd: rig.cwd, env: rig.env });

  const agents = await rig.connect();
  const { id } = await agents.createConversation({ agent: "bench", cwd: rig.cwd, approve: "all" });
  let turns = 0;
  async function edit() {
    const { changes } = await (await agents.send(id, { prompt: `write src/0/0/0.txt ${++turns}` })).wait();
    if (changes?.files !== (checkpoints ? 1 : undefined)) throw new Error(`A turn changed ${changes?.files} files.`);
  }
  async function dispose() {
    await agents[Symbol.asyncDispose]();
    await rig.dispose();
  }
  return { agents, edit, cwd: rig.cwd, [Symbol.asyncDispose]: dispose };
}

export async function* checkpoints(elsewhere) {
  await using off = await inRepository(5000, false);
  await using small = await inRepository(5000, true);
  await using large = await inRepository(50_000, true);
  const contenders = Object.fromEntries(
    Object.entries({ off, small, large }).map(([name, { edit }]) => [name, () => timed(edit)]),
  );
  const first = { off: await contenders.off(), small: await contenders.small(), large: await contenders.large() };
  const later = await race(30, contenders);
  const added = later.small - later.off;
  yield row(
    "Checkpoints, 5,000 files: added to a turn that edits one",
    { ours: `${figure(added)} ms` },
    "100 ms",
    added <= 100,
  );
  yield grows("5,000 → 50,000 files: the same", added, later.large - later.off, "ms", 10);
  yield grows("The same: added to a checkout's first turn", first.small - first.off, first.large - first.off, "ms", 10);

  const quiet = await elsewhere.converse(large.agents);
  await large.agents.attach(quiet);
  const enough = new AbortController();
  const recording = (async () => {
    while (!enough.signal.aborted) await large.edit();
  })();
  yield* delays("While 50,000 files are recorded", large.agents, quiet);
  enough.abort();
  await recording;
}

/** Each turn changes a file, so no verdict is known. The check itself is `true`. */
export async function* verdicts() {
  await using project = await inRepository(5000, true);
  const { agents, cwd } = project;
  let turns = 0;
  async function contender(check) {
    const { conversation } = await (
      await agents.run({ agent: "bench", cwd, approve: "all", worktree: true, prompt: "hi", check })
    ).wait();
    return () =>
      timed(async () => {
        const job = await (await agents.send(conversation, { prompt: `write src/0/0/0.txt ${++turns}` })).wait();
        if (job.check?.passed !== (check && true)) throw new Error(`A check came to ${JSON.stringify(job.check)}.`);
      });
  }
  const { unchecked, checked } = await race(20, {
    unchecked: await contender(undefined),
    checked: await contender("true"),
  });
  const added = checked - unchecked;
  yield row(
    "A round of a check in a worktree, 5,000 files: added to the turn",
    { ours: `${figure(added)} ms` },
    "300 ms",
    added <= 300,
  );
}
