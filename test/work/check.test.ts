import { existsSync, readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { answersIn, nextIn } from "../support/inbox.ts";
import { filesIn, numbered, repository, shell } from "../support/repo.ts";
import { delegate } from "../support/test.ts";
import { BIN } from "../support/workspace.js";

const NEEDS_MENDING = "test -f mended || { echo 'expected 2, got 3'; exit 1; }";
const mending = (w, options = {}) =>
  w.agent({ replies: { "[agentctl check]": [{ touch: "mended" }, { say: "Mended." }], ...options } });
const promptsOf = (w) =>
  w.received("session/prompt").map(({ params }) => params.prompt.map(({ text }) => text).join(""));

describe("--check", () => {
  test("gives a failure's output to the agent, within the same job", async ({ w }) => {
    w.configure({ agents: { fake: mending(w) } });
    expect(await w.json("run", "fake", "Done.", "--check", NEEDS_MENDING)).toMatchObject({
      code: 0,
      data: {
        status: "completed",
        reports: [],
        check: { command: NEEDS_MENDING, passed: true, rounds: 2, output: "" },
      },
    });
    expect(promptsOf(w)).toEqual(["Done.", expect.stringContaining("exited with code 1")]);
    expect(promptsOf(w)[1]).toMatch(/\n> expected 2, got 3$/);
    expect((await w.json("send", "fake-1", "hi")).data.check).toMatchObject({ passed: true, rounds: 1 });
    expect((await w.json("send", "fake-1", "hi", "--no-check")).data).not.toHaveProperty("check");
    expect((await w.json("send", "fake-1", "hi")).data).not.toHaveProperty("check");
  });

  test.for([
    [[], 3],
    [["--rounds", "1"], 1],
  ])("that keeps failing fails the job, with %s after %i turns", async ([flags, rounds], { w }) => {
    expect(await w.json("run", "fake", "hi", "--check", NEEDS_MENDING, ...flags)).toMatchObject({
      code: 1,
      error: { code: "check.failed" },
      data: { status: "failed", check: { passed: false, rounds, output: "expected 2, got 3" } },
    });
    expect(promptsOf(w)).toHaveLength(rounds);
  });

  test("is not run after a turn that failed", async ({ w }) => {
    const { data } = await w.json("run", "fake", [{ fail: "No" }], "--check", "touch ran");
    expect([data.error.code, data.check, w.has("ran")]).toMatchObject([
      "agent.failed",
      { passed: false, rounds: 0 },
      false,
    ]);
  });

  test.for([[["--check", " "]], [["--rounds", "2"]], [["--check", "true", "--rounds", "0"]]])(
    "refuses %s",
    async ([flags], { w }) => {
      expect([(await w.json("run", "fake", "hi", ...flags)).code, w.log()]).toEqual([2, []]);
    },
  );

  test("keeps only the end of a flood, without its escapes", async ({ w }) => {
    const flood = String.raw`yes noise | head -c 50000000; printf '\033[31mlast\033[0m'; false`;
    const { output } = (await w.json("run", "fake", "hi", "--check", flood, "--rounds", "1")).data.check;
    expect([output.length <= 16_384, output.slice(-4)]).toEqual([true, "last"]);
  });

  test("tells a plain command its task again, and keeps to the schema", async ({ w }) => {
    const script = 'cat > prompt; grep -q "agentctl check" prompt && touch mended; echo "[1]"';
    w.configure({ agents: { plain: { protocol: "cli", format: "text", command: "sh", args: ["-c", script] } } });
    const schema = w.write("schema.json", '{"type": "array"}');
    const { data } = await w.json(
      "run",
      "plain",
      "The task",
      "--check",
      NEEDS_MENDING,
      "--schema",
      schema,
      "--approve",
      "all",
    );
    expect(data).toMatchObject({ output: [1], check: { passed: true, rounds: 2 } });
    expect(readFileSync(w.path("prompt"), "utf8")).toMatch(/^The task[^]*JSON Schema[^]*expected 2/);
  });

  test.for([
    ["passes", "", "completed"],
    ["is cancelled", "; sleep 600", "cancelled"],
    ["outlasts the job's time", "; sleep 600", "timeout"],
    ["loses its daemon", "; sleep 600", "interrupted"],
  ])("leaves no process when it %s", async ([, rest, status], { w }) => {
    w.useRealProcesses();
    const flags = [
      "--close",
      "--check",
      `(setsid sleep 600 &); touch began${rest}`,
      "--timeout",
      status === "timeout" ? "3" : "600",
    ];
    const id = await w.background("run", "fake", "hi", ...flags);
    if (status === "cancelled" || status === "interrupted") {
      await expect.poll(() => w.has("began")).toBe(true);
      expect((await w.run("ps")).stdout).toMatch(/running .*its check/);
      await (status === "cancelled" ? w.run("cancel", id) : process.kill(await w.daemonPid(), "SIGKILL"));
    }
    if (status === "interrupted") await expect.poll(() => w.processes()).toEqual([]);
    expect((await w.json("wait", id)).data).toMatchObject({ status, check: { passed: status === "completed" } });
    await expect.poll(() => w.agentProcesses()).toEqual([]);
  });

  test("waits for the work that the agent has left in the background", async ({ w }) => {
    w.configure({ agents: { fake: mending(w) } });
    const child = delegate([{ until: "go" }, { touch: "childs" }], { background: true });
    const id = await w.background(
      "run",
      "fake",
      [child],
      "--check",
      `echo >> runs; test -f childs && ${NEEDS_MENDING}`,
    );
    await expect.poll(async () => (await w.json("result", id)).data.status).toBe("completed");
    expect(w.has("runs")).toBe(false);
    w.write("go");
    const { data } = await w.json("wait", id);
    expect(data).toMatchObject({ outcome: { status: "completed" }, check: { passed: true, rounds: 2 } });
    expect(data.reports.map(({ reply }) => reply).at(-1)).toBe("Mended.");
  });

  test("cannot use the supervisor, where it could approve what an agent asks", async ({ w }) => {
    w.useRealProcesses();
    const { check } = (await w.json("run", "fake", "hi", "--check", `node ${BIN} approvals`, "--rounds", "1")).data;
    expect(check).toMatchObject({ passed: false, output: expect.stringContaining("cannot use the supervisor") });
  });
});

describe("inside a tree a check is a command like any other", () => {
  const lead = [delegate("hi", { check: "touch ran" })];

  test.for([
    ["all", {}, "allow (mode all)"],
    ["reads", {}, "deny (mode reads)"],
    ["edits", {}, "deny (unattended)"],
    ["all", { rules: [{ kind: "execute", match: "touch", action: "deny" }] }, "deny (rule touch)"],
    ["ask", { rules: [{ kind: "execute", match: "touch", action: "allow" }] }, "allow (rule touch)"],
  ])("under %s with %j: %s", async ([mode, config, answer], { w }) => {
    w.configure(config);
    const { id } = (await w.json("run", "fake", lead, "--approve", mode)).data;
    const allowed = answer.startsWith("allow");
    expect([await answersIn(w, id), w.has("ran"), promptsOf(w).includes("hi")]).toEqual([[answer], allowed, allowed]);
    expect(w.log("tool")[0].result.error?.code).toBe(allowed ? undefined : "approval.denied");
  });

  test("and is asked about once, before the child begins", async ({ w }) => {
    w.configure({ agents: { fake: mending(w) } });
    const id = await w.background("run", "fake", [delegate("hi", { check: NEEDS_MENDING })]);
    const approval = await nextIn(w);
    expect([approval.command, promptsOf(w).length]).toEqual([NEEDS_MENDING, 1]);
    await w.run("approve", approval.id);
    await w.run("wait", id);
    expect([w.log("tool")[0].result.check.rounds, await answersIn(w, id)]).toEqual([2, ["allow (inbox)"]]);
  });
});

describe("side by side", () => {
  function contestants(w) {
    const doing = (command) => mending(w, { Go: [shell(command)] });
    const agents = {
      wrong: w.agent({ replies: { Go: [shell("echo a > wrong")] } }),
      late: doing("echo a > late"),
      large: doing("touch mended && seq 50 > large"),
      small: doing("touch mended && seq 5 > small"),
    };
    w.configure({ agents });
    return repository(w.cwd, { "list.txt": numbered() });
  }

  test("ranks the results, and prints what to do with them", async ({ w }) => {
    contestants(w);
    const { code, stdout } = await w.run("run", "wrong,late,large,small,small", "Go", "--check", NEEDS_MENDING);
    const [table] = /CONVERSATION[^]*(?=\nBest first)/.exec(stdout);
    expect(
      table.split("\n").map((row) =>
        row
          .split(/ {2,}/)
          .slice(0, 4)
          .join(" | ")
          .replace(/small-\d/, "small"),
      ),
    ).toEqual([
      "CONVERSATION | STATUS | CHECK | CHANGES",
      "late-1 | completed | passed in round 2 | 2 files +2 -0",
      "small | completed | passed | 2 files +5 -0",
      "small | completed | passed | 2 files +5 -0",
      "large-1 | completed | passed | 2 files +50 -0",
      "wrong-1 | failed | failed in round 2, as before the work | 1 file +1 -0",
    ]);
    expect(stdout).toMatch(
      /Read: +agentctl diff late-1\n[^]*Apply: +agentctl apply late-1\nDiscard: +agentctl discard small-\d\n/,
    );
    expect([code, Object.keys(filesIn(w.cwd))]).toEqual([1, ["list.txt"]]);
  });

  test("with --apply takes the best that passed, and the others' failures do not count", async ({ w }) => {
    contestants(w);
    expect(await w.json("run", "wrong,large,small", "Go", "--check", NEEDS_MENDING, "--apply")).toMatchObject({
      code: 0,
      data: { ranking: ["small-1", "large-1", "wrong-1"], applied: { conversation: "small-1" } },
    });
    expect(Object.keys(filesIn(w.cwd))).toEqual(["list.txt", "mended", "small"]);
  });

  test("with --apply and no result that passed applies nothing", async ({ w }) => {
    contestants(w);
    const { code, stderr } = await w.run("run", "large,small", "Go", "--check", "false", "--rounds", "1", "--apply");
    expect([code, stderr, Object.keys(filesIn(w.cwd))]).toEqual([
      1,
      expect.stringContaining("Nothing was applied"),
      ["list.txt"],
    ]);
  });
});

describe("a lead", () => {
  const child = (command, options) => delegate([shell(command)], { worktree: true, ...options });
  const apply = (session, more) => ({ tool: "agent_apply", session, ...more });

  test("is told what its children have changed, reads that, and applies it", async ({ w }) => {
    repository(w.cwd, { "list.txt": numbered() });
    const steps = [
      child("sed -i s/^2$/two/ list.txt", { check: "grep two list.txt" }),
      child("sed -i s/^2$/deux/ list.txt"),
      { tool: "agent_diff", session: "fake-2" },
      apply("fake-2"),
      apply("fake-3"),
      apply("fake-3", { markers: true }),
    ];
    const { changedFiles } = (await w.json("run", "fake", steps, "--approve", "all")).data;
    expect(w.log("tool").map(({ result }) => result)).toMatchObject([
      {
        check: { passed: true },
        changedFiles: [{ path: "list.txt", added: 1 }],
        hint: expect.stringContaining("agent_apply"),
      },
      { changes: { files: 1 } },
      { patch: expect.stringContaining("-2\n+two\n") },
      { files: [{ path: "list.txt" }], marked: [] },
      { error: { code: "changes.conflict", message: expect.stringContaining("markers") } },
      { marked: ["list.txt"] },
    ]);
    expect(changedFiles).toMatchObject([{ path: "list.txt", added: 5 }]);
  });

  test.for([
    ["edits", "echo a > a", "allow (mode edits)"],
    ["ask", "echo a > a", "deny (unattended)"],
    ["reads", "echo a > a", "deny (mode reads)"],
    ["edits", "echo a > a && echo {} > .agentctl.json", "deny (unattended)"],
  ])("under %s has `%s` ruled as an edit: %s", async ([mode, command, answer], { w }) => {
    repository(w.cwd, { "list.txt": numbered() });
    const { id } = (await w.json("run", "fake", [child(command), apply("fake-2")], "--approve", mode)).data;
    expect([await answersIn(w, id), w.has("a")]).toEqual([[answer], answer.startsWith("allow")]);
  });

  test("reaches no work but its own, and undoes none", async ({ w }) => {
    repository(w.cwd, { "list.txt": numbered() });
    const { worktree } = (await w.json("run", "fake", [{ touch: "a" }], "--worktree")).data;
    const steps = [
      ...["diff", "apply", "discard"].map((verb) => ({ cli: [verb, "fake-1"] })),
      child("touch b"),
      { cli: ["undo", "fake-3"] },
    ];
    await w.run("run", "fake", steps, "--approve", "all");
    expect(w.log("cli").map(({ result }) => result.error.code)).toEqual(Array(4).fill("access.denied"));
    expect([w.has("a"), existsSync(worktree.path)]).toEqual([false, true]);
  });
});
