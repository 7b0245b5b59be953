import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, vi } from "vitest";
import { withRemote } from "../plans/remote.ts";
import {
  adds,
  CHECK,
  latch,
  project,
  promptsTo,
  statesOf,
  subjects,
  task,
  together,
  withDoer,
} from "../plans/setup.ts";
import { nextIn, WHICH_DATABASE } from "../support/inbox.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { findings, program } from "../verdicts/setup.ts";
import { test } from "./setup.ts";

vi.setConfig({ testTimeout: 900_000 });

const PLAN = ["plan", "TODO.md", "--agent", "far", "--remote", "origin"];
const runPlan = (w, ...flags) => w.json(...PLAN, "--no-sandbox", ...flags);
const eventually = (read) => expect.poll(read, { timeout: 600_000 });

/** The workers have the agent `doer`, and their own name in $WORKER. */
function planOnPool({ w, fleet, server }, files, { heartbeatTimeout = "10m", agents = {} } = {}) {
  const turns = withDoer(w);
  const { doer } = JSON.parse(readFileSync(`${w.home}/config.json`, "utf8")).agents;
  w.configure({
    agents: {
      ...agents,
      far: { protocol: "temporal", address: server.address, pool: fleet.pool, agent: "doer", heartbeatTimeout },
    },
  });
  const git = project(w, files);
  function worker(name, capacity = 2) {
    const machine = fleet.machine();
    Object.assign(machine.env, { WORKER: name, SOME_API_KEY: "key-0123456789abcdefghij" });
    machine.configure({ approve: "all", agents: { doer } });
    return machine.serve(server.address, fleet.pool, capacity, "--dir", `${w.folder}/remote`);
  }
  return { git, turns, worker, remote: withRemote(w, git) };
}

test("twelve tasks run on two workers, of which one is killed, and each lands once", async ({ w, fleet, server }) => {
  // The doomed worker ends one task and hangs in the others. The other worker waits for that, so both get some.
  const gate = w.write(
    "../gate",
    `cd ${w.folder}
    if [ $WORKER = other ]; then until [ -e killed ]; do sleep 0.2; done
    elif ! mkdir once; then touch hangs-$AGENTCTL_TASK; exec sleep 3600; fi`,
  );
  const names = Array.from({ length: 12 }, (_, index) => `part${index + 1}`);
  const tasks = names.map((name) => task(`Add ${name}`, `echo ${name} >> parts/${name}; sh ${gate}; echo By $WORKER.`));
  const { git, remote, turns, worker } = planOnPool(
    { w, fleet, server },
    { "TODO.md": tasks.join("") },
    { heartbeatTimeout: "45s" },
  );
  const [doomed] = [await worker("doomed"), await worker("other")];
  const { id } = (await runPlan(w, "--check", CHECK, "--any-order", "--background")).data;
  const hanging = () => readdirSync(w.folder).flatMap((name) => /^hangs-(.*)/.exec(name)?.[1] ?? []);
  await eventually(() => [hanging().length, subjects(git).length]).toEqual([2, 1]);
  await doomed.stop("SIGKILL");
  w.write("../killed");

  const { code, data, error } = await w.json("wait", id);
  expect([error, code, statesOf(data)]).toEqual([undefined, 0, names.map(() => "landed")]);
  expect(data.tasks).toMatchObject(names.map(() => ({ check: { passed: true } })));
  expect(subjects(git).toSorted()).toEqual(names.map((name) => `Add ${name}`).toSorted());
  expect(names.map((name) => git(["show", `agentctl/todo:parts/${name}`]))).toEqual(names);
  expect(git(["show", "agentctl/todo:TODO.md"])).not.toContain("[ ]");
  expect(git(["log", "--reverse", "--format=%b", "agentctl/todo"]).match(/By \w+/g)).toEqual(
    names.map((_, index) => (index === 0 ? "By doomed" : "By other")),
  );
  expect(remote(["rev-parse", "agentctl/todo"])).toBe(git(["rev-parse", "agentctl/todo"]));
  for (const lost of hanging()) expect(turns().filter((turn) => turn === `${lost} do`).length).toBeGreaterThan(1);
  expect((await w.json("status")).data).toMatchObject({ needsYou: [], running: [] });
});

test("work that conflicts begins anew from the tip, with the reason and its patch", async ({ w, fleet, server }) => {
  const appends = (word) =>
    task(`Append ${word}`, `${together(w, 2)}; echo ${word} >> parts/first`, `echo ${word} >> parts/first`);
  const { git, turns, worker } = planOnPool({ w, fleet, server }, { "TODO.md": appends("a") + appends("b") });
  await worker("one");
  const { error, data } = await runPlan(w, "--any-order");
  expect([error, turns().length]).toEqual([undefined, 3]);
  expect(git(["show", "agentctl/todo:parts/first"]).split("\n").toSorted()).toEqual(["a", "b", "first"]);
  expect(promptsTo(w)[2]).toMatch(/It conflicts with work that has landed[^]*> \+[ab]/);
  expect((await w.json("send", data.tasks[0].conversation, "more")).code).toBe(2);
});

test("only this machine's check and reviewer count, and their rounds are bounded", async ({ w, fleet, server }) => {
  const blocks = findings({ severity: "blocking", text: "It is rude." });
  const critic = program(`if grep -rq rude parts; then echo '${blocks}'; else echo '${findings()}'; fi`);
  const TODO = [
    task("Pass here too", "echo broken > parts/a", "printf '\\377\\0' > a.bin; chmod +x a.bin; rm gone"),
    task("Please the reviewer", "echo rude > parts/b", "echo kind > parts/b"),
    task("Never pass here", "echo broken > parts/c", "echo broken > parts/c"),
    task("Do nothing", "echo It cannot be done."),
    task("Write a key", "echo $SOME_API_KEY > parts/key"),
  ].join("");
  const { git, turns, worker } = planOnPool(
    { w, fleet, server },
    { "TODO.md": TODO, gone: "gone\n" },
    { agents: { critic } },
  );
  await worker("one");
  const check = `test -n "$WORKER" || ${CHECK}`;
  const { data } = await runPlan(w, "--any-order", "--check", check, "--rounds", "2", "--review", "critic");
  expect(data.tasks).toMatchObject([
    { state: "landed", check: { passed: true }, review: { approved: true } },
    { state: "landed", review: { approved: true } },
    { state: "failed", error: { code: "check.failed" }, check: { passed: false } },
    { state: "failed", error: { code: "task.unchanged", message: expect.stringContaining("It cannot be done.") } },
    { state: "failed", error: { code: "repo.failed", message: expect.stringContaining("credential") } },
  ]);
  expect(turns().toSorted()).toEqual(["1 do", "1 mend", "2 do", "2 mend", "3 do", "3 mend", "4 do", "5 do"]);
  expect((await w.run("wait", data.id)).stdout + JSON.stringify(data.tasks)).not.toContain("agentctl send");
  expect(promptsTo(w).join()).toContain("It is rude.");
  expect(git(["diff", "--name-status", "main", "agentctl/todo"])).toBe("M\tTODO.md\nA\ta.bin\nD\tgone\nA\tparts/b");
  expect(git(["ls-tree", "-l", "agentctl/todo", "a.bin"])).toMatch(/^100755 .* 2\t/);
  expect((await w.json("send", data.tasks[2].conversation, "try")).error.message).toContain("has no agent to prompt");
});

test("a plan goes on after crashes of the daemon, and no task is done twice", async ({ w, fleet, server }) => {
  const [agent, check] = [latch(w, "agent"), latch(w, "check")];
  const TODO = task("Be slow", `${agent.wait}; echo a >> parts/a`) + task("Build on it", "cp parts/a copy");
  const { git, turns, worker } = planOnPool({ w, fleet, server }, { "TODO.md": TODO });
  await worker("one");
  const slowHere = `if [ -z "$WORKER" ] && [ -e parts/a ]; then touch ${w.folder}/checking; ${check.wait}; fi`;
  const crash = async () => {
    process.kill(await w.daemonPid(), "SIGKILL");
    await eventually(() => w.processes()).toEqual([]);
  };
  await runPlan(w, "--check", slowHere, "--background");
  await eventually(turns).toEqual(["1 do"]);
  await crash();
  await w.json("resume", "TODO.md", "--background");
  agent.open();
  await eventually(() => existsSync(`${w.folder}/checking`)).toBe(true);
  await crash();
  check.open();
  const { error } = await w.json("resume", "TODO.md");
  expect([error, turns(), subjects(git)]).toEqual([undefined, ["1 do", "2 do"], ["Be slow", "Build on it"]]);
  expect(git(["show", "agentctl/todo:copy"])).toBe("a");
});

test("under the default settings, both the worker and the check here are confined", async ({ w, fleet, server }) => {
  needsSandbox();
  const { git, worker } = planOnPool({ w, fleet, server }, { "TODO.md": adds("a") });
  await worker("one");
  const { error, data } = await w.json(...PLAN, "--check", `touch ${w.folder}/escaped; ${CHECK}`);
  expect([error, subjects(git), existsSync(`${w.folder}/escaped`)]).toEqual([undefined, ["Add a"], false]);
  const areKnown = async () => [(await w.json("result", "far-1")).ok, (await w.json("result", "far-2")).ok];
  expect(await areKnown()).toEqual([true, true]);
  await w.json("rm", data.id);
  expect(await areKnown()).toEqual([false, false]);
});

test("a question from a worker's agent reaches the user, also after a restart of the daemon", async ({ w, fleet }) => {
  fleet.configure({ heartbeatTimeout: "10m" });
  await fleet.worker();
  const id = await w.background("run", "far", [WHICH_DATABASE, WHICH_DATABASE]);
  expect(await nextIn(w, "questions")).toMatchObject({ conversation: "far-1", text: "Which database?" });
  await w.run("daemon", "stop");
  await w.run("answer", (await nextIn(w, "questions")).id, "sqlite");
  await w.run("deny", (await nextIn(w, "questions")).id);
  expect((await w.json("wait", id)).data.reply).toBe('{"db":"lite"};decline;');
  expect((await w.json("run", "far", [WHICH_DATABASE])).data).toMatchObject({ status: "completed", reply: "decline;" });
});
