import { describe, expect } from "vitest";
import { connect } from "../../src/index.ts";
import { test } from "../support/in-process.ts";
import { repository } from "../support/repo.ts";
import { delegate } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

const LIMIT = { fail: "Out of quota", code: 429 };
const promptsOf = (w) =>
  w.received("session/prompt").map(({ params }) => params.prompt.map(({ text }) => text).join(""));

describe("resume", () => {
  test("goes on under the job's check and schema, without its prompt, and only once", async ({ w }) => {
    const replies = { "The task": [LIMIT], "[agentctl resume]": [{ touch: "done" }, { say: '{"ok":true}' }] };
    w.configure({ agents: { fake: w.agent({ replies }) } });
    w.write("schema.json", '{"type":"object"}');
    const task = `The task${" goes on".repeat(20)} to its end`;
    const first = await w.run("run", "fake", task, "--check", "test -f done", "--schema", "schema.json");
    expect(first.stderr).toContain("agentctl resume fake-1 --on-limit wait");
    const { id } = (await w.json("result", "fake-1")).data;
    const [one, two] = await Promise.all([w.json("resume", id), w.json("resume", id)]);
    expect(one.data).toMatchObject({ id: two.data.id, resumes: id, check: { passed: true }, output: { ok: true } });
    expect(promptsOf(w).map((prompt) => prompt.includes("to its end"))).toEqual([true, false]);
    expect((await w.json("resume", "fake-1")).error.message).toContain("has completed");
  });

  test("refuses a job that a later turn has overtaken", async ({ w }) => {
    const { id } = (await w.json("run", "fake", [LIMIT])).data;
    await w.run("send", "fake-1", "something else");
    expect((await w.json("resume", id)).error.message).toContain("a later turn of fake-1");
  });

  test("gives a child no more rights than its parent had left it", async ({ w }) => {
    await w.run("run", "fake", [delegate([LIMIT], { approve: "all" })], "--approve", "reads");
    expect((await w.json("resume", "fake-2", "--dry-run")).data.approve).toBe("reads");
  });

  test("keeps the mode that a child had inherited, where the config's is looser", async ({ w }) => {
    w.configure({ approve: "all" });
    await w.run("run", "fake", [delegate([LIMIT])], "--approve", "reads");
    expect((await w.json("resume", "fake-2", "--dry-run")).data.approve).toBe("reads");
  });

  test("runs no check that a model had asked for, and that was denied", async ({ w }) => {
    await w.run("run", "fake", [delegate("hi", { check: "touch ran" })], "--approve", "reads");
    const codes = [await w.json("resume", "fake-2"), await w.json("send", "fake-2", "--to", "fake")].map(
      ({ error }) => error.code,
    );
    expect([codes, w.has("ran")]).toEqual([["approval.denied", "approval.denied"], false]);
  });

  test("leaves a token's jobs to that token", async ({ w }) => {
    const { token } = (await w.json("tokens", "create", "guest")).data;
    const { url } = (await w.json("web", "--port", "0", "--api-only")).data;
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const body = JSON.stringify({ agent: "fake", prompt: JSON.stringify([LIMIT]) });
    const { id } = await (await fetch(new URL("/api/v1/jobs", url), { method: "POST", headers, body })).json();
    await w.run("wait", id);
    expect([(await w.json("resume", "--all")).data.jobs, (await w.json("resume", id)).error.code]).toEqual([
      [],
      "access.denied",
    ]);
  });

  test("refuses a job that is under way", async ({ w }) => {
    await w.background("run", "fake", [{ hang: true }]);
    expect((await w.json("resume", "fake-1")).error.code).toBe("conversation.busy");
  });

  test("tells a plain command its task again", async ({ w }) => {
    const args = ["-c", "cat > prompt; test -f again || { touch again; sleep 60; }"];
    w.configure({ agents: { plain: { protocol: "cli", command: "sh", args } } });
    const id = await w.background("run", "plain", "The task");
    await expect.poll(() => w.has("again")).toBe(true);
    await w.run("cancel", id);
    const check = "grep -q 'The task' prompt && grep -q 'agentctl resume' prompt";
    expect((await w.json("resume", "plain-1", "--check", check, "--rounds", "1")).code).toBe(0);
  });

  test("--all takes what a stop has cut off, and a parent learns of its child and resumes it", async ({ w }) => {
    w.useRealDaemon();
    const lead = w.agent({
      replies: { "[agentctl resume]": [{ tool: "agent", session: "fake-1", resume: true, prompt: "Hurry." }] },
    });
    w.configure({ agents: { lead } });
    await w.background("run", "lead", [delegate([{ touch: "begun" }, { hang: true }], { agent: "fake" })]);
    await expect.poll(() => w.has("begun")).toBe(true);
    await w.run("run", "fake", [{ fail: "A real fault" }]);
    await w.run("cancel", await w.background("run", "fake", [{ hang: true }]));
    expect((await w.run("daemon", "stop")).stderr).toContain("Interrupted: lead-1. Go on with: agentctl resume --all");

    const { code, data } = await w.json("resume", "--all");
    expect([code, data.jobs.map(({ conversation }) => conversation)]).toEqual([0, ["lead-1"]]);
    expect(promptsOf(w).slice(-2)).toEqual([
      expect.stringMatching(/^\[agentctl resume\][^]*session fake-1\): (interrupted|cancelled)[^]*and resume\./),
      expect.stringMatching(/^\[agentctl resume\][^]*Hurry\.$/),
    ]);
    expect((await w.run("resume", "--all")).stdout).toBe("Nothing has been cut off.\n");
  });

  test("--all wakes a parent that had ended its turn, and waited for a child", async ({ w }) => {
    w.useRealDaemon();
    await w.background("run", "fake", [delegate([{ hang: true }], { background: true })]);
    await expect.poll(async () => (await w.json("result", "fake-1")).data.status).toBe("completed");
    await w.run("daemon", "stop");
    expect((await w.run("status")).stdout).toMatch(
      /Needs you[^]*since a restart\n.*fake-2 \(job.interrupted\)\n +agentctl resume job-/,
    );
    expect((await w.json("resume", "--all")).data.jobs[0].reports).toMatchObject([{ status: "completed" }]);
  });
});

describe("a hand-over", () => {
  const withSuccessor = (w, steps, more) =>
    w.configure({ agents: { next: w.agent({ replies: { "[agentctl hand-over]": steps, ...more } }) } });

  test.for([[[]], [["--worktree"]]])(
    "at a limit with %j tells the task and the diff, and keeps the check",
    async ([flags], { w }) => {
      repository(w.cwd, { a: "old\n" });
      withSuccessor(w, [{ say: "Taken over." }], { "[agentctl check]": [{ touch: "b" }] });
      const task = [{ sh: "echo new > a" }, { say: "Half way." }, LIMIT];
      const { code, data } = await w.json(
        "run",
        "fake",
        task,
        "--on-limit",
        "next",
        "--approve",
        "edits",
        "--check",
        "test -f b",
        ...flags,
      );
      expect([code, data]).toMatchObject([
        0,
        {
          status: "failed",
          outcome: { status: "completed" },
          handedTo: "next-1",
          check: { passed: true, rounds: 2 },
          changes: { files: 2 },
        },
      ]);
      expect(promptsOf(w)[1]).toMatch(/fake was told:\n\[\{"sh"[^]*> Half way\.[^]*> -old\n> \+new/);
      expect((await w.json("send", "next-1", "hi", "--dry-run")).data.approve).toBe("edits");
      expect((await w.json("status")).data).toMatchObject({ done: [{ id: data.id }], failed: [] });
    },
  );

  test("stays within the budget and the depth of the job", async ({ w }) => {
    withSuccessor(w, [{ cost: 0.6 }, { hang: true }]);
    const flags = ["--on-limit", "next", "--budget", "1", "--max-depth", "1"];
    expect((await w.json("run", "fake", [{ cost: 0.6 }, LIMIT], ...flags)).error.code).toBe("limit.budget");
  });

  test("happens once, and the successor is what gets resumed", async ({ w }) => {
    withSuccessor(w, [LIMIT]);
    const { data } = await w.json("run", "fake", [LIMIT], "--on-limit", "next");
    expect(data).toMatchObject({
      outcome: { error: { code: "agent.quota" } },
      reports: [{ agent: "next" }],
      resumable: true,
    });
    expect((await w.json("resume", "fake-1")).data).toMatchObject({ conversation: "next-1", status: "completed" });
  });

  test("to an agent that is not there is refused at the start", async ({ w }) => {
    const { code, error } = await w.json("run", "fake", "hi", "--on-limit", "wiat");
    expect([code, error.message, w.log()]).toEqual([2, expect.stringContaining("fail, wait, or hand over"), []]);
  });

  test("is not for a project to choose", async ({ w }) => {
    withSuccessor(w, []);
    w.write(".agentctl.json", '{"onLimit": "next"}');
    const { stderr } = await w.run("run", "fake", [LIMIT]);
    expect([stderr, promptsOf(w).length]).toEqual([expect.stringContaining("ignored: onLimit"), 1]);
  });

  test("by choice goes on in the worktree, whose work either handle applies", async ({ w }) => {
    repository(w.cwd, { a: "old\n" });
    withSuccessor(w, [delegate([{ touch: "b" }], { agent: "fake" })]);
    await w.run("run", "fake", [{ sh: "echo new > a" }], "--worktree", "--check", "true");
    const { data } = await w.json("send", "fake-1", "Add b.", "--to", "next");
    expect(data).toMatchObject({
      conversation: "next-1",
      worktree: { branch: expect.any(String) },
      check: { passed: true },
    });
    expect(promptsOf(w)[1]).toMatch(/> \+new[^]*Your task now:\nAdd b\.$/);
    expect((await w.json("send", "--last", "hi")).data.conversation).toBe("next-1");
    expect((await w.json("send", "--last", "fake-1", "hi")).error.message).toContain("not both");
    expect((await w.json("rm", "next-1")).error.message).toContain("Remove fake-1");
    expect((await w.json("apply", "next-1")).data.files).toMatchObject([{ path: "a" }, { path: "b" }]);
    expect((await w.run("status")).stdout).toMatch(/^Done\n {2}next-1 [^]*applied[^]*: 1 conversation,/);
  });

  test("is not for a conversation that an editor holds", async ({ w }) => {
    withSuccessor(w, []);
    await w.run("run", "fake", "hi", "--on-limit", "next");
    await using editor = await connect({ home: w.home });
    await editor.attach("fake-1");
    const job = await (await editor.send("fake-1", { prompt: JSON.stringify([LIMIT]) })).wait();
    expect([job.outcome.error.code, job.handedTo]).toEqual(["agent.quota", undefined]);
  });

  test("by choice waits for no turn", async ({ w }) => {
    withSuccessor(w, []);
    await w.background("run", "fake", [{ hang: true }]);
    expect((await w.json("send", "fake-1", "--to", "next")).error.code).toBe("conversation.busy");
  });
});

test("the example of a script in steps survives its own death and the daemon's", async ({ w }) => {
  w.useRealProcesses();
  const replies = {
    Plan: [{ say: "The plan." }],
    Carry: [{ touch: "begun" }, { hang: true }],
    "[agentctl resume]": [{ say: "Carried out." }],
  };
  w.configure({ agents: { fake: w.agent({ replies }) } });
  const script = () => w.start(["fake"], { program: [process.execPath, `${ROOT}/examples/steps.ts`] });
  const first = script();
  await expect.poll(() => w.has("begun")).toBe(true);
  first.child.kill("SIGKILL");
  await w.run("daemon", "stop");
  const printed = [(await script().done).stdout, (await script().done).stdout];
  expect([printed, promptsOf(w).map((prompt) => prompt.split(" ")[0])]).toEqual([
    ["Carried out.\n", "Carried out.\n"],
    ["Plan", "Carry", "[agentctl"],
  ]);
});
