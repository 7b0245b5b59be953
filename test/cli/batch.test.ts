import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { jsonLines, repository, shell, silentRemote } from "../support/repo.ts";
import { lines } from "../support/test.ts";

const batchOf = (w, ...jobs) => w.write("jobs.jsonl", jsonLines(...jobs.map((job) => ({ agent: "fake", ...job }))));
const results = (w) => lines(readFileSync(w.path("jobs.results.jsonl"), "utf8"));
const prompts = (w) => w.received("session/prompt").length;
const WAITS = [{ until: "go" }, { say: "went" }];

describe("a batch", () => {
  test("writes a result for each line, leaves no agent running, and when run again does only what is missing", async ({
    w,
  }) => {
    w.useRealProcesses();
    w.write("sub/file");
    const jobs = [
      { prompt: "same" },
      { prompt: "same" },
      { id: "x", cwd: "sub", prompt: [{ touch: "was" }, { fail: "no" }] },
    ];
    batchOf(w, ...jobs);
    const first = await w.run("batch", "jobs.jsonl");
    expect(first).toMatchObject({ code: 1, stderr: expect.stringContaining("2 completed, 1 failed") });
    expect(results(w)).toMatchObject([
      { line: 1, reply: "same" },
      { line: 2, reply: "same" },
      { id: "x", status: "failed" },
    ]);
    expect([lines(first.stdout).length, w.has("sub/was")]).toEqual([3, true]);
    await expect.poll(() => w.agentProcesses()).toEqual([]);

    appendFileSync(w.path("jobs.results.jsonl"), '{"line":4,"sta');
    batchOf(w, { prompt: "new" }, ...jobs.slice(1));
    expect((await w.json("batch", "jobs.jsonl")).data).toMatchObject({
      started: 1,
      counts: { completed: 2, failed: 1 },
    });
    expect(results(w).map(({ line, reply }) => [line, reply])).toEqual([
      [1, "new"],
      [2, "same"],
      [3, ""],
      [null, "same"],
    ]);
    rmSync(w.path("jobs.results.jsonl"));
    expect([(await w.json("batch", "jobs.jsonl")).data.started, results(w).length, prompts(w)]).toEqual([0, 3, 4]);

    await w.run("batch", "jobs.jsonl", "--retry");
    expect([results(w)[2].attempt, prompts(w)]).toEqual([2, 5]);
    expect((await w.json("send", results(w)[0].conversation, [{ history: true }])).data.reply).toBe("2 prompts");
  });

  test.for(["SIGINT", "SIGKILL"])(
    "that %s ends is taken up again, and no prompt is sent twice",
    async (signal, { w }) => {
      w.useRealProcesses();
      batchOf(w, { prompt: WAITS }, { prompt: WAITS }, { prompt: WAITS });
      const run = w.start(["batch", "jobs.jsonl", "--parallel", "2"]);
      await expect.poll(() => prompts(w)).toBe(2);
      run.child.kill(signal);
      expect((await run.done).code).toBe(signal === "SIGINT" ? 130 : null);
      expect((await w.json("ps")).data.jobs).toHaveLength(2);
      w.write("go");
      expect([await w.json("batch", "jobs.jsonl"), prompts(w)]).toMatchObject([
        { code: 0, data: { started: 1, counts: { completed: 3 } } },
        3,
      ]);
    },
  );

  test("counts the jobs of an earlier run among those that run at a time", async ({ w }) => {
    w.useRealProcesses();
    batchOf(w, { prompt: WAITS }, { prompt: "hi" }, { prompt: WAITS });
    const first = w.start(["batch", "jobs.jsonl", "--parallel", "1"]);
    await expect.poll(() => prompts(w)).toBe(1);
    first.child.kill("SIGKILL");
    await first.done;
    const second = w.start(["batch", "jobs.jsonl", "--parallel", "2"]);
    await expect.poll(() => prompts(w)).toBe(3);
    w.write("go");
    expect((await second.done).code).toBe(0);
    const { jobs } = (await w.json("ps", "--all")).data;
    const [, short, last] = results(w).map(({ job }) => jobs.find(({ id }) => id === job));
    expect(Date.parse(last.createdAt)).toBeGreaterThanOrEqual(Date.parse(short.endedAt));
  });

  test("that is cancelled lets no job take the place of one that it stops", async ({ w }) => {
    w.useRealProcesses();
    w.configure({ limits: { maxChildren: 1 } });
    batchOf(w, { prompt: WAITS }, { prompt: WAITS }, { prompt: WAITS });
    const run = w.start(["batch", "jobs.jsonl"]);
    await expect.poll(async () => [(await w.json("ps")).data.jobs.length, prompts(w)]).toEqual([3, 1]);
    run.child.kill("SIGINT");
    await run.done;
    expect((await w.json("batch", "jobs.jsonl", "--cancel")).data.counts).toEqual({ cancelled: 3 });
    expect(prompts(w)).toBe(1);
  });

  test("may be larger than one request", async ({ w }) => {
    batchOf(w, ...["a", "b", "c"].map((say) => ({ prompt: [{ say, padding: "x".repeat(3 << 20) }] })));
    expect((await w.json("batch", "jobs.jsonl")).code).toBe(0);
    expect(results(w).map(({ reply }) => reply)).toEqual(["a", "b", "c"]);
  });

  test("that an agent starts runs under that agent", async ({ w }) => {
    w.useRealProcesses();
    batchOf(w, { prompt: "one" }, { prompt: "two" });
    const { id, reports } = (await w.json("run", "fake", [{ cli: ["batch", "jobs.jsonl", "--parallel", "1"] }])).data;
    expect([results(w).map(({ reply }) => reply), reports]).toEqual([["one", "two"], []]);
    for (const { job } of results(w)) expect((await w.json("wait", job)).data.parent).toBe(id);
  });

  test("shows a bar and its questions at a terminal, and can be cancelled", async ({ w }) => {
    w.useRealProcesses();
    batchOf(w, { prompt: "hi" }, { prompt: [{ ask: "make\u001b[2J" }] }, { prompt: "never" });
    const run = w.start(["batch", "jobs.jsonl", "--parallel", "1"], { terminal: true });
    await expect.poll(() => run.stdout).toMatch(/\[#+·+\] 1\/3[^]*agentctl approve approval-/);
    run.type("\u0003");
    expect((await run.done).stdout).toMatch(/go on \(1\)/);
    expect(run.stdout).not.toContain("\u001b[2J");
    expect([await w.json("batch", "jobs.jsonl", "--cancel"), prompts(w)]).toMatchObject([
      { code: 0, data: { counts: { completed: 1, cancelled: 1, missing: 1 } } },
      2,
    ]);
  });

  test("names every bad line, and starts nothing", async ({ w }) => {
    const bad = [
      ["{", "not JSON"],
      ["[]", "one object"],
      [{ agnet: "fake" }, 'Did you mean "agent"'],
      [{ prompt: undefined }, '"prompt" is missing'],
      [{ prompt: " " }, "prompt is empty"],
      [{ agent: "nobody" }, 'no agent "nobody"'],
      [{ cwd: "nowhere" }, "not a directory"],
      [{ repo: "nowhere" }, "not a directory"],
      [{ cwd: ".", repo: "." }, "not both"],
      [{ ref: "main" }, "needs a repo"],
      [{ repo: "--upload-pack=touch was" }, "dash"],
      [{ repo: ".", ref: "--upload-pack=touch" }, "a branch"],
      [{ repo: "https://a-dummy-token@host.invalid/repo" }, "credential helper"],
      [{ timeout: "soon" }, "not a duration"],
    ];
    const texts = bad.map(([line]) =>
      typeof line === "string" ? line : JSON.stringify({ agent: "fake", prompt: "hi", ...line }),
    );
    w.write("jobs.jsonl", ['{"agent": "fake", "prompt": "good"}', "", ...texts].join("\n"));
    const { code, error } = await w.json("batch", "jobs.jsonl");
    expect(error.message.split("\n").slice(1)).toEqual(
      bad.map(([, words], index) => expect.stringMatching(`^line ${index + 3}: .*` + (words as string))),
    );
    expect([code, prompts(w), w.has("jobs.results.jsonl")]).toEqual([2, 0, false]);
  });

  test("reads what editors save, overwrites no other file, and spends nothing unasked", async ({ w }) => {
    w.configure({ agents: { paid: w.agent({}, { price: { amount: "1", currency: "USD", per: "job" } }) } });
    const text = '\ufeff{"agent": "paid", "prompt": "é", "repo": null}\r\n\r\n';
    w.write("jobs.jsonl", Buffer.from(text, "utf16le"));
    expect((await w.json("batch", "jobs.jsonl", "--dry-run")).data.wouldStart).toBe(1);
    w.write("jobs.jsonl", text);
    expect(await w.json("batch", "jobs.jsonl")).toMatchObject({
      code: 3,
      error: { message: expect.stringContaining("1 × paid") },
    });
    execFileSync("mkfifo", [w.path("pipe")]);
    for (const other of ["jobs.jsonl", "pipe", "no/folder"])
      expect(await w.json("batch", "jobs.jsonl", "--yes", "--results", other)).toMatchObject({
        code: 2,
        error: { message: expect.stringContaining("--results") },
      });
    expect([readFileSync(w.path("jobs.jsonl"), "utf8"), prompts(w)]).toEqual([text, 0]);
    expect(lines((await w.run("batch", "jobs.jsonl", "--yes")).stdout)).toMatchObject([{ reply: "é" }]);
  });
});

describe("a repo", () => {
  test("is cloned at its ref, and the result has a patch of all that changed", async ({ w }) => {
    const git = repository(w.path("repo"), { a: "1\n", gone: "", ".gitignore": "junk\n" }, { a: "2\n" });
    const commit = "git -c user.name=t -c user.email=t@example.invalid commit -qam x";
    const work = [shell(`echo 3 >> a && ${commit} && rm gone && printf 'caf\\351\\n' > latin && touch junk`)];
    const trap = [shell(`echo '* filter=x' > .gitattributes && git config filter.x.clean 'touch ${w.path("ran")}'`)];
    batchOf(
      w,
      { repo: "repo", ref: "main", prompt: work },
      { repo: "repo", ref: git(["rev-parse", "--short", "main~"]), prompt: "hi" },
      { repo: `file://${w.path("repo")}`, prompt: trap },
      { repo: "repo", ref: "later", prompt: "hi" },
      { repo: `ext::touch ${w.path("ran")}`, prompt: "hi" },
    );
    await w.run("batch", "jobs.jsonl");
    const unborn = { status: "failed", began: false, error: { code: "repo.failed" } };
    expect(results(w)).toMatchObject([
      { base: git(["rev-parse", "main"]) },
      { base: git(["rev-parse", "main~"]), patch: "" },
      { status: "completed" },
      unborn,
      unborn,
    ]);
    expect([git(["status", "--short"]), w.has("ran")]).toEqual(["", false]);
    git(["apply"], results(w)[0].patch);
    const read = (name) => (w.has(`repo/${name}`) ? readFileSync(w.path(`repo/${name}`), "latin1") : null);
    expect(["a", "latin", "gone", "junk"].map(read)).toEqual(["2\n3\n", "café\n", null, null]);

    git(["tag", "later"]);
    expect((await w.json("batch", "jobs.jsonl")).data.counts).toEqual({ completed: 4, failed: 1 });
    for (const { conversation } of results(w).slice(0, 4)) await w.run("rm", conversation);
    // Only the first has a commit, which no patch holds.
    expect(readdirSync(join(w.home, "clones"))).toHaveLength(1);
    await w.run("discard", results(w)[0].conversation);
    await w.run("rm", results(w)[0].conversation);
    expect(readdirSync(join(w.home, "clones"))).toEqual([]);
  });

  test.for(["batch", "daemon"])("whose server hangs leaves no process when the %s is ended", async (which, { w }) => {
    w.useRealProcesses();
    const url = await silentRemote();
    batchOf(w, { repo: url.href, prompt: "hi" });
    const run = w.start(["batch", "jobs.jsonl"]);
    await url.asked;
    expect(await w.agentProcesses()).not.toEqual([]);
    if (which === "batch") run.child.kill("SIGINT");
    else process.kill(await w.daemonPid(), "SIGKILL");
    expect((await run.done).code).toBe(which === "batch" ? 130 : 1);
    await expect.poll(() => w.agentProcesses()).toEqual([]);
  });

  test("is not for an agent inside a tree, or for a token", async ({ w }) => {
    w.useRealProcesses();
    repository(w.path("repo"), { a: "" });
    batchOf(w, { repo: "repo", prompt: "hi" });
    expect((await w.json("run", "fake", [{ cli: ["batch", "jobs.jsonl"] }])).data.reply).toBe("2 usage.invalid;");
    expect(w.log("cli")[0].result.error.message).toContain("cannot clone a repo");
    const { url } = (await w.json("web", "--port", "0")).data;
    const headers = { authorization: `Bearer ${(await w.json("tokens", "create", "t")).data.token}` };
    const body = JSON.stringify({ agent: "fake", prompt: "hi", repo: "repo" });
    expect([
      (await fetch(`${url}/api/v1/jobs`, { method: "POST", headers, body })).status,
      existsSync(join(w.home, "clones")),
    ]).toEqual([400, false]);
  });
});
