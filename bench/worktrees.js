// The rows for making a worktree: against `git worktree add`, and with its dependencies against a plain copy of the checkout.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { median, race, Rig, timed } from "./rig.js";
import { figure, row } from "./table.js";

const [TRACKED, PACKAGES, FILES_EACH] = [5000, 1000, 30];

export function fill(rig, tracked, packages) {
  const text = (count) => `line ${count}\n`.repeat(200);
  for (let count = 0; count < tracked; count++)
    rig.write(`src/${count % 50}/${Math.floor(count / 1000)}/${count}.txt`, text(count));
  if (packages > 0) mkdirSync(rig.path("node_modules/.bin"), { recursive: true });
  for (let one = 0; one < packages; one++) {
    for (let count = 0; count < FILES_EACH; count++)
      rig.write(`node_modules/p${one}/${count % 3}/${count}.js`, text(count));
    if (one % 10 === 0) symlinkSync(`../p${one}/0/0.js`, rig.path(`node_modules/.bin/p${one}`));
  }
  rig.write(".gitignore", "node_modules/\n");
  // Packed, as after a clone. Loose objects would give `cp` 5,000 more files.
  const commit = "-c user.name=b -c user.email=b@example.invalid -c gc.auto=0 commit -qm.";
  for (const args of ["init -q", "add .", commit, "gc -q"])
    execFileSync("git", args.split(" "), { cwd: rig.cwd, env: rig.env });
}

async function* bare(tracked) {
  await using rig = new Rig();
  fill(rig, tracked, 0);
  await using agents = await rig.connect();
  const untilStarted = [];
  async function made(round) {
    const began = Date.now();
    const handle = await agents.run({ agent: "bench", prompt: "ping", cwd: rig.cwd, worktree: true });
    const time = Date.now() - began;
    const { startedAt } = await handle.wait();
    if (round > 0) untilStarted.push(Date.parse(startedAt) - began);
    return time;
  }
  const add = (round) => ["worktree", "add", "-q", "-b", `b${round}`, join(rig.folder, `added-${round}`)];
  const added = (round) => timed(() => promisify(execFile)("git", add(round), { cwd: rig.cwd, env: rig.env }));
  const { ours, floor } = await race(5, { ours: made, floor: added });
  yield row(
    `A worktree of ${tracked.toLocaleString("en")} files, until its job is admitted`,
    { ours: `${figure(ours)} ms, ${figure(ours / floor)} ×`, floor: `${figure(floor)} ms (\`git worktree add\`)` },
    "1.2 ×",
    ours <= 1.2 * floor,
  );
  const started = median(untilStarted);
  yield row("The same, until its agent is started", { ours: `${figure(started)} ms, ${figure(started / floor)} ×` });
}

export async function* worktrees(rig) {
  for (const tracked of [TRACKED, 10 * TRACKED]) yield* bare(tracked);
  fill(rig, TRACKED, PACKAGES);
  await using agents = await rig.connect();
  async function ready() {
    const began = Date.now();
    const job = await (await agents.run({ agent: "bench", prompt: "ping", cwd: rig.cwd, worktree: true })).wait();
    if (!existsSync(join(job.worktree.path, `node_modules/p${PACKAGES - 1}`))) throw new Error("It was not ready.");
    return Date.parse(job.startedAt) - began;
  }
  const copy = (round) => timed(() => promisify(execFile)("cp", ["-a", rig.cwd, join(rig.folder, `copy-${round}`)]));
  const { ours, floor } = await race(5, { ours: ready, floor: copy });
  yield row(
    "A worktree of 5,000 tracked and 30,000 dependency files, until its agent is prompted",
    { ours: `${figure(ours)} ms`, floor: `${figure(floor)} ms (\`cp -a\`)` },
    "1 ×",
    ours <= floor,
  );
}
