import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { repository, shell } from "../support/repo.ts";
import { delegate } from "../support/test.ts";

const promptsOf = (w) => w.received("session/prompt").map(({ params }) => params.prompt[0].text);
const waitsForChild = [delegate([{ hang: true }], { background: true })];

async function cancelWhileWaiting(w, conversation) {
  await expect.poll(async () => (await w.json("result", conversation)).data?.status).toBe("completed");
  await w.run("cancel", conversation);
}

describe("a job that is cancelled while it waits for its child", () => {
  test("is cancelled in its exit code, its transcript, a search and status", async ({ w }) => {
    await w.background("run", "fake", waitsForChild);
    await cancelWhileWaiting(w, "fake-1");
    const { code, data } = await w.json("result", "fake-1");
    const ends = (await w.json("logs", "fake-1")).data.events.filter(
      ({ type, depth }) => type === "job_ended" && depth === 1,
    );
    expect([code, data.outcome.status, ends.at(-1).status]).toEqual([130, "cancelled", "cancelled"]);
    expect((await w.run("search", "Cancelled by the user")).stdout).toContain("fake-1");
    expect((await w.run("status")).stdout).toMatch(/^Failed or stopped\n.*\n +cancelled: Cancelled by the user/);
  });

  test("is cancelled to its parent", async ({ w }) => {
    const id = await w.background("run", "fake", [delegate(waitsForChild, { background: true })]);
    await cancelWhileWaiting(w, "fake-2");
    await w.run("wait", id);
    expect(promptsOf(w).at(-1)).toContain("session fake-2): cancelled");
  });
});

describe("a request that is denied because nobody can be asked", () => {
  const CLAIMS = [{ ask: "make" }, { say: "Fixed" }];

  test.for([
    ["its own", CLAIMS],
    ["a child's", [delegate(CLAIMS), { say: "Fixed" }]],
    ["a later child's", [delegate([{ until: "go" }, ...CLAIMS], { background: true }), { touch: "go" }]],
  ])("fails the job, if it is %s", async ([, script], { w }) => {
    const { code, error } = await w.json("run", "fake", script);
    expect([code, error.code, error.message]).toEqual([1, "approval.denied", expect.stringContaining("] make")]);
    expect([(await w.json("result", "fake-1")).code, (await w.json("status")).data.done]).toEqual([1, []]);
  });

  test("leaves work that is checked, but not applied", async ({ w }) => {
    repository(w.cwd, { a: "" });
    const { code, data } = await w.json("run", "fake", [shell("touch b"), ...CLAIMS], "--check", "true", "--apply");
    expect([code, data.check.passed, w.has("b")]).toEqual([1, true, false]);
  });

  test("is not one that a mode denies", async ({ w }) => {
    expect((await w.run("run", "fake", CLAIMS, "--approve", "reads")).code).toBe(0);
  });
});

describe("follow-ups behind a task that dies", () => {
  async function queued(w, script) {
    const ids = [await w.background("run", "fake", script)];
    await expect.poll(() => promptsOf(w).length).toBe(1);
    for (const prompt of ["second", "third"]) ids.push(await w.background("send", "fake-1", prompt));
    return ids;
  }

  async function expectHeldAndResumed(w, [first, ...held], ...resume) {
    const { failed, done } = (await w.json("status")).data;
    expect([failed, done, promptsOf(w).length]).toMatchObject([[{ id: first, held, resumable: true }], [], 1]);
    expect((await w.run("status")).stdout).toMatch(/2 follow-ups held.*\n +agentctl resume fake-1/);
    const { code, data } = await w.json("resume", ...resume);
    expect([code, data.jobs.map(({ resumes }) => resumes)]).toEqual([0, [first, ...held]]);
    expect(promptsOf(w).slice(1)).toEqual([expect.stringContaining("[agentctl resume]"), "second", "third"]);
    expect((await w.json("status")).data).toMatchObject({ failed: [], done: [{ resumes: held[1] }] });
  }

  test("are held and shown, and a resume runs them in order", async ({ w }) => {
    const ids = await queued(w, [{ until: "go" }, { fail: "Broken" }]);
    w.write("go");
    expect(await w.json("wait", ids[2])).toMatchObject({ code: 1, error: { code: "job.held" } });
    expect((await w.json("wait", ids[2])).error.message).toContain((await w.json("wait", ids[0])).error.message);
    await expectHeldAndResumed(w, ids, "fake-1");
  });

  test("are so after a kill of the daemon too", async ({ w }) => {
    w.useRealProcesses();
    const ids = await queued(w, [{ hang: true }]);
    process.kill(await w.daemonPid(), "SIGKILL");
    await expect.poll(() => w.processes()).toEqual([]);
    await expectHeldAndResumed(w, ids, "--all");
  });

  test("do not hide it if they are cancelled", async ({ w }) => {
    const [first, ...others] = await queued(w, [{ until: "go" }, { fail: "Broken" }]);
    for (const id of others) await w.run("cancel", id);
    w.write("go");
    await w.run("wait", first);
    expect((await w.json("status")).data.failed).toMatchObject([{ id: first }]);
    expect(await w.json("resume", "fake-1")).toMatchObject({ code: 0, data: { resumes: first } });
  });

  test("run after a cancel", async ({ w }) => {
    const ids = await queued(w, [{ hang: true }]);
    await w.run("cancel", ids[0]);
    expect([(await w.json("wait", ids[2])).code, promptsOf(w).slice(1)]).toEqual([0, ["second", "third"]]);
  });
});

test("resume --all finds work behind more jobs than status lists", async ({ w }) => {
  const { id } = (await w.json("run", "fake", [{ fail: "Out of quota", code: 429 }])).data;
  await w.run("run", "fake", "hi");
  for (let turn = 0; turn < 200; turn++) await w.run("send", "fake-2", "hi");
  expect((await w.json("status")).data).toMatchObject({ truncated: true, failed: [{ id }] });
  expect((await w.json("resume", "--all")).data.jobs).toMatchObject([{ resumes: id, status: "completed" }]);
});

test("status names the repository where there are several", async ({ w }) => {
  for (const name of ["api", "site"]) repository(w.path(name), { "src/a": "" });
  await w.run("run", "fake", "hi", "-C", w.path("api/src"));
  expect((await w.run("status")).stdout).not.toContain(", in ");
  await w.run("run", "fake", "hi", "-C", w.path("site"), "--worktree");
  expect((await w.run("status")).stdout).toMatch(/fake-2 \(.* ago, in site\)[^]*fake-1 \(.* ago, in api\)/);
});

test("a conversation is handed over only once", async ({ w }) => {
  w.configure({ agents: { other: w.agent() } });
  await w.run("run", "fake", "hi");
  expect((await w.run("send", "fake-1", "--to", "other")).code).toBe(0);
  expect(await w.json("send", "fake-1", "--to", "other")).toMatchObject({
    code: 2,
    error: { message: expect.stringContaining("other-1 has taken over from fake-1 already") },
  });
});
