// The rows for a plan whose agents answer at once: against a shell script that does only git's part, and as it grows.
import { execFile } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { BIN, ROOT } from "../test/support/workspace.js";
import { race, residentMib, Rig, timed } from "./rig.js";
import { figure, grows, row } from "./table.js";
import { fill } from "./worktrees.js";

const [FILES, TASKS] = [5000, 20];
const RALPHY = join(ROOT, "fixtures/ralphy/node_modules/ralphy-cli/bin.js");

const FLOOR = `set -e
git worktree add -q -b "$1" "../$1" main
for task in $(seq "$2"); do
  git worktree add -q --detach "../$1-$task" "$1"
  (cd "../$1-$task"; echo "$task" > "new-$task"; git add -A; git commit -qm "Task $task")
  git -C "../$1" cherry-pick "$(git -C "../$1-$task" rev-parse HEAD)" >/dev/null
  git worktree remove "../$1-$task"
done`;

/** What ralphy takes for Claude. It expects its agent to commit. */
const CLAUDE = `#!/bin/sh
echo $$ > "new-$$"; git add -A; git commit -qm "Task $$"
echo '{"type":"result","result":"Done.","usage":{"input_tokens":1,"output_tokens":1}}'
`;

const listOf = (tasks) => Array.from({ length: tasks }, (_, index) => `- [ ] write new-${index} ${index} .\n`).join("");

function prepare(rig, files) {
  fill(rig, files, 0);
  Object.assign(rig.env, {
    GIT_AUTHOR_NAME: "b",
    GIT_COMMITTER_NAME: "b",
    GIT_AUTHOR_EMAIL: "b@example.invalid",
    GIT_COMMITTER_EMAIL: "b@example.invalid",
  });
  const run = (command, ...args) =>
    promisify(execFile)(command, args, { cwd: rig.cwd, env: rig.env, maxBuffer: Infinity });
  async function ours(tasks, branch) {
    const file = rig.write("../plan.md", listOf(tasks));
    const args = [BIN, "plan", file, "--agent", "bench", "--no-sandbox", "--any-order", "--branch", branch];
    return rig.node(args, `${tasks} of ${tasks} landed`);
  }
  return { run, ours };
}

async function* growth() {
  await using rig = new Rig();
  const { ours } = prepare(rig, 100);
  await ours(4, "warm");
  const [small, before] = [await ours(TASKS, "small"), residentMib(await rig.daemonPid())];
  const [large, after] = [await ours(10 * TASKS, "large"), residentMib(await rig.daemonPid())];
  yield grows(`A plan of ${TASKS} → ${10 * TASKS} tasks, in 100 files`, small / 1000, large / 1000, "s", 12);
  yield grows("The daemon's memory after each", before, after, "MiB", 1.2);
}

export async function* plans(rig) {
  const { run, ours } = prepare(rig, FILES);
  chmodSync(rig.write("../bin/claude", CLAUDE), 0o700);
  await run("git", "branch", "-M", "main");
  async function ralphy(round) {
    await run("git", "checkout", "-q", "-b", `ralphy-${round}`, "main");
    // It runs the tasks of a Markdown file one at a time.
    const tasks = Array.from({ length: TASKS }, (_, index) => ({ title: `write ${index}`, parallel_group: 1 }));
    const file = rig.write("../ralphy.json", JSON.stringify({ tasks }));
    const flags = ["--json", file, "--base-branch", `ralphy-${round}`, "--parallel", "--max-parallel", "4"];
    const time = await timed(() => run(process.execPath, RALPHY, ...flags));
    const { stdout } = await run("git", "ls-files", "new-*");
    if (stdout.trim().split("\n").length !== TASKS) throw new Error("ralphy has not merged every task.");
    await run("git", "checkout", "-qf", "main");
    return time;
  }
  const floor = (round) => timed(() => run("sh", "-c", FLOOR, "floor", `floor-${round}`, String(TASKS)));
  const times = await race(2, { ours: (round) => ours(TASKS, `ours-${round}`), floor, ralphy });
  const beside = (time) => `${figure(time / 1000)} s, ${figure(time / times.floor)} ×`;
  yield row(
    `A plan of ${TASKS} tasks in 5,000 files`,
    {
      ours: beside(times.ours),
      acpx: `${beside(times.ralphy)} (ralphy)`,
      floor: `${figure(times.floor / 1000)} s (a script)`,
    },
    "1.5 ×",
    times.ours <= 1.5 * times.floor,
  );
  yield* growth();
}
