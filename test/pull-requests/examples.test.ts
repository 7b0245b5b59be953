import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { CHECK, project } from "../plans/setup.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { test } from "../support/test.ts";
import { launcher, ROOT } from "../support/workspace.js";
import { critic, findings, program } from "../verdicts/setup.ts";
import { fakeForge } from "./fake-forge.ts";

/** Runs the workflow's last step as a runner does. The steps before it only install. */
async function runWorkflow(w, name, env) {
  needsSandbox();
  const { jobs } = parse(readFileSync(join(ROOT, "examples/github-actions", `${name}.yml`), "utf8"));
  const [step, summary] = [jobs[name].steps.at(-1), join(w.folder, "summary.md")];
  expect(Object.keys(step.env)).toEqual(expect.arrayContaining(Object.keys(env)));
  w.write("../summary.md", "Earlier\n");
  w.write("../bin/agentctl", launcher(process.execPath, join(ROOT, "bin/agentctl.cjs")));
  chmodSync(w.path("../bin/agentctl"), 0o700);
  const options = { program: ["bash", "-e", "-c", step.run], env: { ...env, GITHUB_STEP_SUMMARY: summary } };
  return { ...(await w.start([], options).done), summary: readFileSync(summary, "utf8") };
}

test("the workflow that reviews fails at a blocking finding, and has that in its summary", async ({ w }) => {
  w.configure({ agents: { codex: critic } });
  const git = project(w);
  git(["update-ref", "refs/remotes/origin/main", "main"]);
  git(["checkout", "--detach"]);
  w.write("a", "a\n");
  for (const words of ["add .", "commit -m Work"]) git(words.split(" "));
  expect(await runWorkflow(w, "review", { BASE: "main", TITLE: "--add $(a)" })).toMatchObject({
    code: 1,
    summary: expect.stringMatching(/^Earlier\n[^]*Review by `codex`: blocked\s+- blocking in `a`: `It is wrong.`/),
  });
});

test("the workflow for a plan opens a request, whose token no agent gets, and a later run goes on", async ({ w }) => {
  const claude = program(`echo "$AGENTCTL_TASK$GH_TOKEN" > parts/$AGENTCTL_TASK`);
  w.configure({ agents: { claude, codex: program(`echo '${findings()}'`) } });
  const git = project(w, { "TODO.md": "- [ ] Add a\n" });
  const { requests, remote } = await fakeForge(w, git, "gh");
  const env = { CHECK, GH_TOKEN: w.env.GH_TOKEN };
  expect(await runWorkflow(w, "plan", env)).toMatchObject({
    code: 0,
    summary: expect.stringMatching(/1 of 1 task[^]*Pull request: <http[^]*: passed[^]*`codex`: approved/),
  });
  expect(remote(["show", "agentctl/todo:parts/1"])).toBe("1");

  git(["branch", "-D", "agentctl/todo"]);
  const tip = remote(["rev-parse", "agentctl/todo"]);
  expect(await runWorkflow(w, "plan", env)).toMatchObject({ code: 0 });
  expect([remote(["rev-parse", "agentctl/todo"]), requests]).toMatchObject([tip, [{ title: "Add a", isDraft: false }]]);
});
