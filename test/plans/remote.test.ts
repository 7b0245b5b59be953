import { expect } from "vitest";
import { withoutCredentials } from "../../src/core/workspaces/pool-exchange.ts";
import { test } from "../support/in-process.ts";
import { withRemote } from "./remote.ts";
import { adds, latch, project, runPlan, statesOf, subjects, task, withDoer } from "./setup.ts";

test("--remote gets the branch at the start and after each landing", async ({ w }) => {
  const [turns, last] = [withDoer(w), latch(w, "last")];
  const git = project(w, { "TODO.md": adds("a") + task("Wait", `${last.wait}; echo b > parts/b`) });
  const remote = withRemote(w, git);
  const { id } = (await runPlan(w, "--remote", "origin", "--background")).data;
  await expect.poll(turns).toContain("2 do");
  await expect.poll(() => subjects(remote)).toEqual(["Add a"]);
  last.open();
  expect([(await w.json("wait", id)).code, subjects(remote)]).toEqual([0, ["Add a", "Wait"]]);
});

test("someone else's commits on the remote stay, and the plan says so", async ({ w }) => {
  const [turns, only] = [withDoer(w), latch(w, "only")];
  const git = project(w, { "TODO.md": task("Wait", `${only.wait}; echo a > parts/a`) });
  const remote = withRemote(w, git);
  const { id } = (await runPlan(w, "--remote", "origin", "--background")).data;
  await expect.poll(turns).toEqual(["1 do"]);
  const theirs = remote(["commit-tree", "-m", "Theirs", "-p", "agentctl/todo", "agentctl/todo^{tree}"]);
  remote(["update-ref", "refs/heads/agentctl/todo", theirs]);
  only.open();
  const { code, data, error } = await w.json("wait", id);
  expect([code, statesOf(data), error.code, subjects(remote)]).toEqual([1, ["landed"], "publish.failed", ["Theirs"]]);
});

test("an agent on another machine that cannot get the branch is refused with the way out", async ({ w }) => {
  const turns = withDoer(w, {
    agents: {
      far: { protocol: "temporal", address: "127.0.0.1:1", pool: "ci" },
      big: { protocol: "remote", url: "http://127.0.0.1:1", credential: { env: "TOKEN" } },
    },
  });
  const git = project(w, { "TODO.md": `${adds("a")}  - agent: far\n` });
  withRemote(w, git);
  const refusal = async (...flags) => (await w.json("plan", "TODO.md", "--no-sandbox", ...flags)).error.message;
  expect(await refusal("--agent", "doer")).toMatch(/^Task 1: far is a pool.*--remote NAME/);
  expect(await refusal("--agent", "big", "--remote", "origin")).toMatch(/^big is on a host.*agentctl worker/);
  expect(await refusal("--agent", "doer", "--remote", "other")).toContain('no remote "other". It has: origin.');
  expect([turns(), git(["branch", "--list", "agentctl/*"])]).toEqual([[], ""]);
});

test.for([
  ["https://user:secret@example.invalid/a@b.git", "https://example.invalid/a@b.git"],
  ["https://token@example.invalid/a.git", "https://example.invalid/a.git"],
  ["ssh://git:secret@example.invalid:22/a.git", "ssh://git@example.invalid:22/a.git"],
  ["ssh://git@example.invalid:22/a.git", "ssh://git@example.invalid:22/a.git"],
  ["git@example.invalid:a.git", "git@example.invalid:a.git"],
])("workers get %s as %s", ([url, sent]) => expect(withoutCredentials(url)).toBe(sent));
