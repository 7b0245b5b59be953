import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect } from "vitest";
import { which } from "../../adapters/process/which.ts";
import { adds, CHECK, latch, PLAN, project, runPlan, task, withDoer } from "../plans/setup.ts";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { fakeForge } from "./fake-forge.ts";

const commit = (git, subject, ...parents) =>
  git(["commit-tree", "main^{tree}", "-m", subject, ...parents.flatMap((parent) => ["-p", parent])]);

test("a plan in the background opens a draft while a task is left, and the same request is ready once that lands", async ({
  w,
}) => {
  withDoer(w);
  const later = task("Add b, which fixes #7", `test -e ${w.folder}/may && echo b > parts/b`);
  const git = project(w, { "TODO.md": `# The parts\n\n${adds("a")}${later}` });
  git(["checkout", "-b", "next"]);
  const { requests, remote } = await fakeForge(w, git, "gh");
  remote(["symbolic-ref", "HEAD", "refs/heads/main"]);
  w.write(".git/hooks/pre-push", `#!/bin/sh\ntouch ${w.folder}/hooked\n`);
  chmodSync(w.path(".git/hooks/pre-push"), 0o755);

  const { id } = (await runPlan(w, "--check", CHECK, "--pr", "--background")).data;
  const { code, data } = await w.json("wait", id, "--summary", "../summary.md");
  expect([code, data.error.code, data.pullRequest]).toEqual([1, "plan.incomplete", requests[0]?.url]);
  expect(requests).toMatchObject([{ title: "The parts", branch: "agentctl/todo", base: "next", isDraft: true }]);
  for (const text of [requests[0].body, readFileSync(w.path("../summary.md"), "utf8")])
    expect(text).toMatch(/1 of 2 tasks[^]*Add a` \*\*landed[^]*run.sh`: passed[^]*#7` \*\*failed\*\*[^]*Why: /);
  expect((await w.run("status")).stdout).toContain(`Pull request: ${requests[0].url}`);

  w.write("../may");
  expect((await w.json("resume", id, "--retry")).code).toBe(0);
  expect(requests).toMatchObject([{ isDraft: false, body: expect.stringContaining("2 of 2 tasks") }]);
  expect(requests[0].body).not.toMatch(/Not covered|fixes #7/);
  expect(remote(["rev-parse", "agentctl/todo"])).toBe(git(["rev-parse", "agentctl/todo"]));
  expect(existsSync(`${w.folder}/hooked`)).toBe(false);
});

test("status says when a request lacks a task, and its account outlasts the plan's removal", async ({ w }) => {
  withDoer(w);
  const git = project(w);
  const { requests } = await fakeForge(w, git, "gh");
  w.write("TODO.md", adds("a"));
  await runPlan(w, "--check", CHECK, "--pr");
  w.write("TODO.md", adds("a") + adds("b"));
  await runPlan(w);
  expect((await w.run("status")).stdout).toContain("agentctl pr agentctl/todo  (the request lacks 1 task)");
  await w.run("pr", "TODO.md");
  expect((await w.run("status")).stdout).not.toContain("agentctl pr");

  await w.run("rm", "TODO.md");
  expect([(await w.run("pr", "agentctl/todo")).code, requests[0].body]).toEqual([0, expect.stringContaining("2 of 2")]);
  git(["branch", "-f", "agentctl/todo", commit(git, "Mine", "agentctl/todo")]);
  await w.run("pr", "agentctl/todo");
  expect(requests[0].body).toContain("Not covered");
});

test("a conversation lands on a branch of its own, without the user's uncommitted work, and a later turn follows it", async ({
  w,
}) => {
  withDoer(w);
  const git = project(w);
  const { requests, remote } = await fakeForge(w, git, "glab");
  w.write("notes", "private\n");
  const run = await w.json(
    "run",
    "doer",
    "Add a\ndo: echo a > parts/a",
    "--name",
    "x",
    "--check",
    CHECK,
    "--approve",
    "all",
    "--pr",
  );
  expect([run.code, run.data.pullRequest]).toEqual([0, requests[0]?.url]);
  expect(requests).toMatchObject([{ title: "Add a", branch: "agentctl/x-pr", base: "main", isDraft: false }]);

  await w.json("send", "x", "do: echo b > parts/b");
  expect((await w.json("pr", "x")).data).toEqual({ url: requests[0].url });
  const tip = remote(["rev-parse", "agentctl/x-pr"]);
  expect(remote(["diff", "--name-only", "main", tip])).toBe("parts/a\nparts/b");
  expect(requests).toMatchObject([{ body: expect.stringContaining(`**landed** as ${tip.slice(0, 8)}`) }]);
  expect(requests[0].body).not.toContain("Not covered");
  expect(git(["rev-parse", "main"])).toBe(remote(["rev-parse", "main"]));
  expect((await w.run("status")).stdout).toContain(requests[0].url);
});

test.for(["gh", "glab"])("%s updates its own request, and keeps others' words and commits", async (program, { w }) => {
  const git = project(w);
  const { requests, remote } = await fakeForge(w, git, program);
  requests.push({ number: 1, url: "a stranger's", title: "", body: "", branch: "7", base: "main", owner: "stranger" });
  git(["branch", "7", commit(git, "Mine", "main")]);
  git(["tag", "-am", "Private", "private", "7"]);
  git(["config", "push.followTags", "true"]);
  const opened = await w.run("pr", "7", "--draft");
  expect(opened).toMatchObject({ code: 0, stdout: `${requests[1]?.url}\n` });
  expect(requests[1]).toMatchObject({ isDraft: true, body: expect.stringContaining("1 commit that agentctl has no") });

  requests[1].body = `Above\r\n${requests[1].body.replaceAll("\n", "\r\n")}\r\nBelow`;
  git(["branch", "-f", "7", commit(git, "More", "7")]);
  expect((await w.run("pr", "7")).stdout).toBe(opened.stdout);
  expect(requests).toMatchObject([{ body: "" }, { isDraft: true }]);
  expect(requests[1].body).toMatch(/^Above\s+<!-- agentctl -->[^<]*2 commits[^<]*<!-- \/agentctl -->\s+Below$/);

  const theirs = remote(["commit-tree", "main^{tree}", "-m", "Theirs", "-p", "7"]);
  remote(["branch", "-f", "7", theirs]);
  git(["branch", "-f", "7", commit(git, "Yet more", "7")]);
  expect((await w.json("pr", "7")).error).toMatchObject({
    code: "publish.failed",
    message: expect.stringContaining("yours lacks"),
  });
  expect([remote(["rev-parse", "7"]), remote(["tag"])]).toEqual([theirs, ""]);
});

test("the files of Git LFS are pushed, though its hook does not run", async ({ w }) => {
  needs("git-lfs");
  const git = project(w);
  const { remote } = await fakeForge(w, git, "gh");
  git(["config", "lfs.url", `file://${w.folder}/origin.git`]);
  for (const words of ["checkout -b large", "lfs install --local", "lfs track *.bin"]) git(words.split(" "));
  w.write("a.bin", "large");
  for (const words of ["add .", "commit -m Large"]) git(words.split(" "));
  expect(await w.run("pr", "large")).toMatchObject({ code: 0 });
  const [, oid] = /sha256:(\w+)/.exec(remote(["show", "large:a.bin"]));
  expect(readFileSync(`${w.folder}/origin.git/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`, "utf8")).toBe(
    "large",
  );
});

test.for(["gh", "glab"])(
  "what is wrong with %s or the request comes out before the work, also in the summary",
  async (program, { w }) => {
    const turns = withDoer(w);
    const git = project(w, { "TODO.md": adds("a") });
    const { requests, bin } = await fakeForge(w, git, program);
    async function refused(words, message) {
      expect((await w.json(...words)).error?.message).toContain(message);
    }
    const run = ["run", "doer", "do: true"];
    await refused([...PLAN, "--pr", "--branch", "main"], "needs a branch of its own");
    await refused([...PLAN, "--draft"], "give --pr too");
    await refused([...run, "--pr", "--background"], "needs the command to stay");
    await refused([...run, "--summary", "no/folder"], "cannot take the summary");
    await refused(["pr", "nothing"], "no conversation, no plan and no branch");

    Object.assign(w.env, { GH_TOKEN: "expired", GITLAB_TOKEN: "expired" });
    await refused([...run, "--pr"], `${program} auth login`);
    await refused([...PLAN, "--pr", "--summary", "../summary.md"], `${program} auth login`);
    expect(readFileSync(w.path("../summary.md"), "utf8")).toContain("publish.failed");

    mkdirSync(`${bin}/only-git`);
    symlinkSync(which("git", w.env, "/"), `${bin}/only-git/git`);
    const { stderr } = await w.start([...run, "--pr"], { env: { PATH: `${bin}/only-git` } }).done;
    expect(stderr).toContain(`needs ${program}, which is not on the PATH`);
    expect([turns(), requests, git(["branch", "--list", "agentctl/*"])]).toEqual([[], [], ""]);
  },
);

test("nothing is pushed until the user asks, as over HTTP, and an agent cannot ask", async ({ w }) => {
  w.useRealDaemon();
  withDoer(w);
  const git = project(w, { "TODO.md": task("Add a", "agentctl pr agentctl/todo > parts/a 2>&1; true") });
  const { requests, remote } = await fakeForge(w, git, "gh");
  const { id } = (await runPlan(w)).data;
  expect(git(["show", "agentctl/todo:parts/a"])).toContain("cannot open a pull request");
  expect((await w.run("status")).stdout).toContain("agentctl pr agentctl/todo");
  expect([requests, remote(["branch", "--list", "agentctl/*"])]).toEqual([[], ""]);

  const { url, token } = (await w.json("web", "--port", "0")).data;
  const asked = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: "{}" };
  const answer = await (await fetch(`${url}/api/v1/plans/${id}/pull-request`, asked)).json();
  expect(answer).toEqual({ url: requests[0]?.url });
  expect((await w.json("wait", id)).data.pullRequest).toBe(answer.url);
});

test("a fork takes the branch, and upstream the request, on the base that is named", async ({ w }) => {
  const git = project(w);
  git(["branch", "release"]);
  const { requests, remote } = await fakeForge(w, git, "gh");
  const [fork, url] = [`${w.folder}/fork.git`, "http://github.localhost/me/shop.git"];
  git(["init", "--bare", fork]);
  for (const words of [
    "remote rename origin upstream",
    `remote add origin ${url}`,
    `config url.${fork}.insteadOf ${url}`,
  ])
    git(words.split(" "));
  git(["branch", "work", commit(git, "Mine", "main")]);
  expect((await w.json("pr", "work", "--base", "gone")).error.message).toContain("upstream has no branch gone");
  expect((await w.json("pr", "work", "--base", "release")).code).toBe(0);
  expect(requests).toMatchObject([{ branch: "me:work", base: "release" }]);
  expect([git(["-C", fork, "branch"]), remote(["branch", "--list", "work"])]).toEqual(["work", ""]);
});

test("with no daemon, a summary has a check that has failed, and a plan that was stopped", async ({ w }) => {
  w.useRealProcesses();
  const turns = withDoer(w);
  project(w, { "TODO.md": task("Wait", latch(w, "never").wait) });
  const [flags, summary] = [
    ["--no-daemon", "--summary", "../summary.md"],
    () => readFileSync(w.path("../summary.md"), "utf8"),
  ];
  const check = ["--check", "echo It is off; false", "--rounds", "1"];
  expect((await w.run("run", "doer", "do: echo a > a", "--approve", "all", ...check, ...flags)).code).toBe(1);
  expect(summary()).toMatch(/\*\*failed\*\*[^]*false`: failed[^]*\n {4}It is off\n/);

  const plan = w.start([...PLAN, ...flags]);
  await expect.poll(turns).toContain("1 do");
  plan.child.kill("SIGTERM");
  expect((await plan.done).code).toBe(130);
  expect(summary()).toMatch(/^\*\*0 of 1 task[^]*operation.cancelled[^]*1: Wait/);
});
