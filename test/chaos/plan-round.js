// One plan on real git, while its daemon is killed, stopped and cancelled at random moments, and the user commits to its branch.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { signal } from "../../adapters/process/sweep.ts";
import { randomFrom } from "../../src/testing/simulator/simulate.ts";
import { CHECK, project, task, withDoer } from "../plans/setup.ts";
import { filesIn } from "../support/repo.ts";
import { Workspace } from "../support/workspace.js";

const BRANCH = "agentctl/todo";
const COMMAND = ["plan", "TODO.md", "--agent", "doer", "--no-sandbox", "--any-order", "--check", CHECK];
const FAULTS = ["kill", "kill", "stop", "cancel", "commit"];

/** Each can be done twice, since an agent that was cut off is asked to go on. */
const KINDS = {
  plain: (name) => [`echo ${name} > parts/${name}`, "true"],
  // These all append to one file, and so conflict.
  appending: (name) => [`grep -qx ${name} list || echo ${name} >> list`, "sed -i '/^[<=>]\\{7\\}/d' list"],
  // Any two of these pass alone, and fail together.
  clashing: (name) => [`[ -e parts/${name} ] || echo same > parts/${name}`, `echo ${name} > parts/${name}`],
  hopeless: (name) => [`echo broken > parts/${name}`, "true"],
};

function tasksFor(pick) {
  return Array.from({ length: 5 }, (_, index) => ({
    name: `t${index + 1}`,
    kind: pick(["plain", "appending", "appending", "clashing", "clashing", ...(index > 2 ? ["hopeless"] : [])]),
    after: index > 0 && pick([true, false, false]) ? pick([...Array(index).keys()]) + 1 : undefined,
  }));
}

function textOf({ name, kind, after }) {
  const [does, mends] = KINDS[kind](name);
  // A resume does not say which of the two turns it goes on with.
  const either = `if grep -qs '^<<<<<<<' list; then ${KINDS.appending(name)[1]}; else ${does}; fi`;
  return task(`Do ${name}${after ? ` (after ${after})` : ""}`, either, `${KINDS.appending(name)[1]}; ${mends}`);
}

/** What is broken, from the branch and the checkout alone. */
function judge(w, git, tasks, plan, before) {
  const broken = [];
  const commits = git([
    "log",
    "--reverse",
    "--format=%H %(trailers:key=Agentctl-Task,valueonly,separator=%x2c)",
    `main..${BRANCH}`,
  ])
    .split("\n")
    .map((line) => line.split(" "));
  const landed = commits.flatMap(([, id]) => (id ? Number(id) : []));
  const isHopeless = ({ kind, after }) => kind === "hopeless" || (after !== undefined && isHopeless(tasks[after - 1]));
  for (const [index, one] of tasks.entries()) {
    const [places, { state, error }] = [landed.filter((id) => id === index + 1).length, plan.tasks[index]];
    if (places !== Number(!isHopeless(one)))
      broken.push(`${one.name} has landed ${places} times, and is ${state}: ${error?.message}`);
    if (places > 0 && one.after && landed.indexOf(one.after) > landed.indexOf(index + 1))
      broken.push(`${one.name} has landed too early`);
    if (places > 0 ? state !== "landed" : !error && state !== "blocked") broken.push(`${one.name} is told as ${state}`);
    if (
      places > 0 &&
      one.kind === "appending" &&
      !git(["show", `${BRANCH}:list`])
        .split("\n")
        .includes(one.name)
    )
      broken.push(`the line of ${one.name} is lost`);
  }
  const clone = join(w.folder, "clone");
  git(["clone", "-q", ".", clone]);
  for (const [commit] of commits) {
    git(["-C", clone, "checkout", "-q", commit]);
    try {
      execFileSync("sh", ["-c", `${CHECK} && ! grep -rs -e '^<<<<<<<' -e mine list parts`], {
        cwd: clone,
        stdio: "ignore",
      });
    } catch {
      broken.push(`${commit} is red`);
    }
  }
  if (JSON.stringify(filesIn(w.cwd)) !== before) broken.push("the user's files have changed");
  return broken;
}

export async function planRound(seed) {
  const random = randomFrom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const [w, tasks, tally] = [new Workspace(), tasksFor(pick), []];
  const turns = withDoer(w);
  const git = project(w, { list: "first\n", "TODO.md": tasks.map(textOf).join("") });
  w.write("parts/first", "mine\n");
  const [before, own] = [JSON.stringify(filesIn(w.cwd)), []];
  const broken = [];
  try {
    for (let count = 0; count < 3; count++) {
      const [{ data }, had, fault] = [await w.json(...COMMAND, "--background"), turns().length, pick(FAULTS)];
      // The fault is to fall anywhere after some progress, so this sleep decides nothing that is judged.
      while (turns().length === had && !(await w.json("wait", data.id, "--timeout", "0.2")).data.settled);
      await setTimeout(random() * 1500);
      tally.push(`plan: ${fault}`);
      if (fault === "cancel") await w.run("cancel", data.id);
      else if (fault === "stop") await w.run("daemon", "stop", "--force");
      else if (fault === "kill") await kill(w);
      else own.push(...commitTo(git));
    }
    const { data: plan } = await w.json(...COMMAND);
    broken.push(...judge(w, git, tasks, plan, before));
    for (const commit of own)
      if (!git(["rev-list", BRANCH]).includes(commit)) broken.push("a commit of the user's is lost");
  } finally {
    const { leftovers } = await w.dispose();
    if (leftovers.length > 0) broken.push("a process is left");
  }
  return { broken, tally };
}

async function kill(w) {
  const pid = await w.daemonPid();
  signal(pid, "SIGKILL");
  while ((await w.processes()).includes(pid) || (await w.agentProcesses()).length > 0) await setTimeout(20);
}

/** Nothing, if the queue has moved the branch first. */
function commitTo(git) {
  const tip = git(["rev-parse", BRANCH]);
  const commit = git(["commit-tree", "-p", tip, "-m", "The user's own", `${tip}^{tree}`]);
  try {
    git(["update-ref", `refs/heads/${BRANCH}`, commit, tip]);
    return [commit];
  } catch {
    return [];
  }
}
