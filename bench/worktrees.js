// The row for a worktree that is ready to work in, against a plain copy of the checkout.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { race, timed } from "./rig.js";
import { figure, row } from "./table.js";

const [TRACKED, PACKAGES, FILES_EACH] = [5000, 1000, 30];

function fill(rig) {
  const text = (count) => `line ${count}\n`.repeat(200);
  for (let count = 0; count < TRACKED; count++)
    rig.write(`src/${count % 50}/${Math.floor(count / 1000)}/${count}.txt`, text(count));
  mkdirSync(rig.path("node_modules/.bin"), { recursive: true });
  for (let one = 0; one < PACKAGES; one++) {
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

export async function* worktrees(rig) {
  fill(rig);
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
