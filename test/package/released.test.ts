import { execFileSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, beforeEach, describe, expect } from "vitest";
import { VERSION } from "../../adapters/wire/version.ts";
import { diffOf, edit, goOn, project, sh, usersRepository } from "../support/git-work.ts";
import { needsThat } from "../support/needs.js";
import { buildRelease, hasCommit, RELEASES } from "../support/release.js";
import { filesIn, jsonLines, numbered, repository, shell } from "../support/repo.ts";
import { NODE_FLAGS } from "../support/snapshot.js";
import { delegate, lines, test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

/** What a restart changes: children stop, and with them what they last did. */
const CHANGING = new Set(["state", "pid", "activity"]);

describe.for(Object.entries(RELEASES))("release %s", ([number, commit]) => {
  let release;
  beforeAll(() => void (release = hasCommit(commit) && buildRelease(commit)), 300_000);
  beforeEach(() => needsThat(release, `needs git's history, with the commit ${commit}`));

  const old = (w, ...args) =>
    w.start(args, { program: [process.execPath, ...NODE_FLAGS, join(release, "bin/agentctl.cjs")] }).done;
  async function oldJson(w, ...args) {
    const { code, stdout } = await old(w, "--output", "json", ...args);
    return { code, ...JSON.parse(stdout) };
  }

  test("left a home that opens whole, and whose work goes on", async ({ w }) => {
    execFileSync("git", ["init", "-q"], { cwd: w.cwd });
    execFileSync(
      "git",
      ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-qm.", "--allow-empty"],
      { cwd: w.cwd, env: w.env },
    );
    const tree = await oldJson(w, "run", "fake", [{ cost: 0.25 }, delegate("inner"), { ask: "make" }], "--worktree");
    await old(w, "run", "fake", [{ fail: "Broken" }]);
    await old(w, "run", "fake", [{ say: "[1]" }], "--schema", w.write("schema.json", '{"type": "array"}'));
    await old(w, "tokens", "create", "laptop", "--agent", "fake");
    const receipt = w.write("receipt.json", (await old(w, "receipt", tree.data.id)).stdout);
    const readings = [
      ["ps", "--all"],
      ["result", tree.data.id],
      ["tokens", "list"],
      ["search", "inner"],
      ["rules", "list"],
    ];
    const before = await Promise.all(readings.map((args) => oldJson(w, ...args)));
    const logs = ["logs", tree.data.id, "--output", "jsonl"];
    const events = lines((await old(w, ...logs)).stdout);
    expect([before.map(({ code }) => code), before[0].data.jobs.length]).toEqual([[0, 0, 0, 0, 0], 4]);
    await old(w, "daemon", "stop");

    const timeless = (reading) =>
      JSON.parse(JSON.stringify(reading.data, (key, value) => (CHANGING.has(key) ? undefined : value)));
    for (const [index, args] of readings.entries())
      expect((await w.json(...args)).data, args[0]).toMatchObject(timeless(before[index]));
    expect(lines((await w.run(...logs)).stdout)).toMatchObject(events);
    expect((await w.run("verify", receipt)).code).toBe(0);
    expect((await w.json("send", "fake-1", [{ history: true }])).data).toMatchObject({ turn: 2, reply: "2 prompts" });
  });

  test("left a worktree, whose work is kept, read and applied", async ({ w }) => {
    repository(w.cwd, { a: "1\n" });
    const { id, worktree } = (await oldJson(w, "run", "fake", [shell("echo 2 > a")], "--worktree")).data;
    await old(w, "daemon", "stop");
    expect((await w.json("gc", "--older-than", "0.001", "--dry-run")).data).toMatchObject({
      conversations: ["fake-1"],
      kept: [worktree.path],
    });
    // The first release kept no record of a turn.
    if (number === "1") expect((await w.json("undo", id)).error.message).toContain("record");
    expect((await w.json("send", "fake-1", [{ touch: "b" }])).data.changedFiles).toMatchObject([{ path: "b" }]);
    expect((await w.json("apply", "fake-1")).data.files).toMatchObject([{ path: "a" }, { path: "b" }]);
    expect([(await w.json("rm", "fake-1")).data.kept, existsSync(worktree.path)]).toEqual([[], false]);
    expect(filesIn(w.cwd)).toMatchObject({ a: "2\n" });
  });

  test("left a worktree with commits and the user's uncommitted work, which gets a repository of its own", async ({
    w,
  }) => {
    project(w);
    sh(w, `${edit("a", 11, "mine")}; ${edit("b", 11, "mine")}; echo private > notes`);
    const first = `git checkout -q b; echo c > c; git add c; git commit -qm Work; ${edit("a", 2, "two")}`;
    const { worktree } = (await oldJson(w, "run", "fake", [shell(first)], "--worktree")).data;
    await old(w, "daemon", "stop");
    const before = usersRepository(w);
    await goOn(w, "echo d > d; git add -A; git commit -qm More; git config a.b c");
    expect([usersRepository(w), w.has(".git/worktrees") && readdirSync(w.path(".git/worktrees"))]).toEqual([
      before,
      [],
    ]);
    await w.run("apply", "fake-1");
    const own = { a: numbered({ 2: "two", 11: "mine" }), c: "c\n", d: "d\n" };
    expect(filesIn(w.cwd)).toEqual({ ...own, b: numbered({ 11: "mine" }), notes: "private\n" });
    // The first release kept no record of what was the user's.
    if (number !== "1")
      expect(sh(w, `git log -p ${worktree.branch}`)).toMatch(/^(?![^]*(mine|private))[^]*More[^]*\+two[^]*Work/);
    expect([(await w.json("discard", "fake-1")).code, existsSync(worktree.path)]).toEqual([0, false]);
  });

  test("left a clone, which goes on", async ({ w }) => {
    project(w);
    await old(
      w,
      "batch",
      w.write("../jobs.jsonl", jsonLines({ agent: "fake", repo: w.cwd, prompt: [shell("echo c > c")] })),
    );
    await old(w, "daemon", "stop");
    await goOn(w, "echo d > d; git add -A; git commit -qm Work; git gc -q --prune=now");
    expect([await diffOf(w), (await w.json("rm", "fake-1")).data.kept.length]).toEqual([["+c", "+d"], 1]);
  });

  // The first release had none of these commands.
  if (number !== "1")
    test("left work that was applied, discarded or undone, which stands as it did", async ({ w }) => {
      project(w);
      await old(w, "run", "fake", [shell(edit("a", 2, "two"))], "--apply");
      await old(w, "run", "fake", [shell(edit("a", 9, "nine"))], "--worktree");
      await old(w, "discard", "fake-2");
      await old(w, "run", "fake", [shell(edit("b", 2, "two"))]);
      await old(w, "undo", "fake-3");
      await old(w, "daemon", "stop");
      expect((await w.json("status")).data.conversations).toEqual(
        expect.arrayContaining([
          expect.objectContaining({ id: "fake-1", applied: true }),
          expect.objectContaining({ id: "fake-2", discarded: true }),
        ]),
      );
      for (const line of ["apply fake-2", "undo fake-3", "apply fake-1 --revert"])
        expect((await w.json(...line.split(" "))).error).toBeUndefined();
      expect(filesIn(w.cwd)).toEqual({ a: numbered({ 9: "nine" }), b: numbered({ 2: "two" }) });
    });

  test("was killed in mid-turn, and today's daemon settles what it left", async ({ w }) => {
    const { id } = (await oldJson(w, "run", "fake", [{ say: "so far" }, { ask: "make" }], "--background")).data;
    await expect.poll(async () => (await oldJson(w, "approvals")).data.approvals).toHaveLength(1);
    process.kill((await oldJson(w, "daemon", "status")).data.pid, "SIGKILL");
    await expect.poll(() => w.processes()).toEqual([]);
    expect((await w.json("result", id)).data).toMatchObject({ status: "interrupted", reply: "so far", settled: true });
    expect((await w.json("approvals")).data.approvals).toEqual([]);
  });

  test("has a CLI that today's daemon refuses, and that can stop it", async ({ w }) => {
    await w.run("daemon", "start");
    expect(await oldJson(w, "run", "fake", "hi")).toMatchObject({ code: 75, error: { code: "daemon.version" } });
    expect((await old(w, "daemon", "stop")).code).toBe(0);
    expect(await w.processes()).toEqual([]);
  });

  test("has types that today's can stand in for", async ({ w }) => {
    // The changelog names the two exceptions: the kind of approval `tests`, and `addAgent`.
    const widened = join(release, "dist/library-with-tests");
    mkdirSync(widened, { recursive: true });
    for (const name of globSync("*.d.ts", { cwd: join(release, "dist/library") })) {
      const types = readFileSync(join(release, "dist/library", name), "utf8");
      writeFileSync(join(widened, name), types.replace('ToolKind | "launch"', '$& | "tests"'));
    }
    const library = (folder, name) =>
      JSON.stringify(join(folder === ROOT ? join(ROOT, "dist/library") : widened, `${name}.js`));
    const given = ["Orchestrator", "Job", "JobHandle", "Conversation", "Event", "Approval", "Turn"];
    const taken = ["OrchestratorOptions", "ConnectOptions", "RunOptions", "SendOptions", "AgentConfig", "Adapter"];
    const fits = (type, from, to) => `export const to${type} = (value: ${from}.${type}): ${to}.${type} => value;`;
    const program = [
      `import type * as Old from ${library(release, "index")};`,
      `import type * as New from ${library(ROOT, "index")};`,
      `import type * as OldEffect from ${library(release, "effect")};`,
      `import type * as NewEffect from ${library(ROOT, "effect")};`,
      ...given.map((type) => fits(type, "New", "Old")),
      ...taken.map((type) => fits(type, "Old", "New")),
      `type Kept<Service> = Omit<Service, "addAgent">;`,
      `export const toService = (value: NewEffect.Agents["Service"]): Kept<OldEffect.Agents["Service"]> => value;`,
    ];
    const flags = [
      "--strict",
      "--noEmit",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "--target",
      "esnext",
      "--types",
      "node",
    ];
    const args = [
      ...flags,
      "--typeRoots",
      join(ROOT, "node_modules/@types"),
      w.write("program.mts", program.join("\n")),
    ];
    const { code, stdout } = await w.start(args, { program: [process.execPath, join(ROOT, "node_modules/.bin/tsc")] })
      .done;
    expect({ code, stdout }).toEqual({ code: 0, stdout: "" });
  });

  test("has no route, and no field of a request, that today's HTTP API lacks", async ({ w }) => {
    async function inputsOf(json) {
      const { url, token } = (await json("web", "--port", "0")).data;
      const answer = await fetch(new URL("/api/v1/openapi.json", url), {
        headers: { authorization: `Bearer ${token}` },
      });
      const { paths } = await answer.json();
      await json("daemon", "stop");
      return Object.entries(paths).flatMap(([path, methods]) =>
        Object.entries(methods).flatMap(([method, { parameters = [], requestBody }]) => {
          const body = Object.keys(requestBody?.content["application/json"].schema.properties ?? {});
          return ["", ...parameters.map(({ name }) => name), ...body].map((field) => `${method} ${path} ${field}`);
        }),
      );
    }
    const before = await inputsOf((...args) => oldJson(w, ...args));
    const now = await inputsOf((...args) => w.json(...args));
    expect(before).toContain("post /jobs prompt");
    expect(before.filter((input) => !now.includes(input))).toEqual([]);
  });

  test("has a daemon that today's CLI replaces, but only once it is idle", async ({ w }) => {
    const { id } = (await oldJson(w, "run", "fake", [{ until: "go" }], "--background")).data;
    const refusal = async () => (await w.json("ps")).error.message;
    expect(await refusal()).toMatch(/jobs are under way.*daemon restart/);
    w.write("go");
    await old(w, "wait", id);
    expect(await refusal()).toContain("the agent of fake-1 still runs");
    await old(w, "close", "fake-1");
    await old(w, "web", "--port", "0");
    expect(await refusal()).toContain("serves the page");
    await old(w, "web", "stop");
    expect((await w.run("run", "fake", "hi")).stdout).toBe("hi\n");
    expect((await w.json("daemon", "status")).data.version).toBe(VERSION);
  });

  test("has a busy daemon that today's CLI can restart", async ({ w }) => {
    await old(w, "run", "fake", [{ hang: true }], "--background");
    expect((await w.json("daemon", "restart")).data.version).toBe(VERSION);
  });

  test("is a host that gets no job", async ({ w }) => {
    const host = new w.constructor();
    const { url } = (await oldJson(host, "web", "--port", "0")).data;
    const { token } = (await oldJson(host, "tokens", "create", "laptop")).data;
    const entry = ["far", "--protocol", "remote", "--url", url, "--remote-agent", "fake", "--credential-stdin"];
    await w.start(["agents", "add", ...entry], { input: token }).done;
    const refused = await w.json("run", "far", "hi");
    const { jobs } = (await oldJson(host, "ps", "--all")).data;
    await host.dispose();
    expect([refused.error.code, jobs]).toEqual(["daemon.version", []]);
  });
});
