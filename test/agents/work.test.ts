import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { expect } from "vitest";
import { edit, project, sh, usersRepository } from "../support/git-work.ts";
import { COMMIT, filesIn, jsonLines, numbered, repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { withRealAgents, writeHome } from "./setup.ts";

const PROJECT = {
  ".gitignore": ".env\n",
  ".worktreeinclude": ".env\n",
  "sum.cjs": "module.exports = (a, b) => a - b;\n",
  "notes.txt": numbered(),
  "sum.test.cjs": `const assert = require("node:assert");
process.loadEnvFile();
assert.equal(require("./sum.cjs")(2, 3), Number(process.env.FIVE));
`,
};

/** Inside its own sandbox, where Codex has one. */
const run = (shell) => ({ shell, sandboxed: true });

test("Claude and Codex work side by side, one mends its check, and the winner is applied", async ({ w }) => {
  const model = await withRealAgents(w, {
    "agentctl check": [run("cat sum.cjs"), run("sed -i 's/a [*] b/a + b/' sum.cjs"), { say: "Mended." }],
    "fix the sum": [
      run("cat sum.cjs sum.test.cjs"),
      // Only Claude's shell has this variable, so only Claude gets it wrong.
      run(`if [ -n "$CLAUDECODE" ]; then op='*'; else op=+; fi; sed -i "s/a - b/a $op b/" sum.cjs`),
      run("sed -i s/^1$/fixed/ notes.txt"),
      run(`git add sum.cjs && ${COMMIT} -m "Fix the sum"`),
      { say: "Fixed." },
    ],
  });
  const git = repository(w.cwd, PROJECT);
  w.write(".env", "FIVE=5\n");
  w.write("notes.txt", numbered({ 9: "mine" }));
  w.write("staged", "mine");
  git(["add", "staged"]);
  const before = filesIn(w.cwd);

  const flags = ["--approve", "all", "--check", "node sum.test.cjs", "--apply"];
  const { code, data } = await w.json("run", "claude,codex", "fix the sum", ...flags);
  expect([code, data.ranking, data.jobs.map(({ check }) => [check.passed, check.rounds])]).toEqual([
    0,
    // The work is the same, and only Claude's cost is known.
    ["claude-1", "codex-1"],
    [
      [true, 2],
      [true, 1],
    ],
  ]);
  expect(JSON.stringify(model.requests.filter(({ url }) => url.includes("messages")))).toContain("6 == 5");
  expect(filesIn(w.cwd)).toEqual({
    ...before,
    "sum.cjs": "module.exports = (a, b) => a + b;\n",
    "notes.txt": numbered({ 1: "fixed", 9: "mine" }),
  });
  expect(git(["diff", "--cached", "--name-only"])).toBe("staged");
  expect(data.jobs.map(({ worktree }) => git(["log", "-1", "--format=%s", worktree.branch]))).toEqual([
    "Fix the sum",
    "Fix the sum",
  ]);
  for (const { conversation } of data.jobs) await w.run("discard", conversation);
  expect(git(["branch"])).toBe("* main");
});

test.for([
  ["claude", "codex"],
  ["codex", "claude"],
])(
  "%s splits a task over three worktrees of %s, and integrates them in spite of a conflict",
  async ([lead, child], { w }) => {
    const parts = { "part one": "s/^1$/one/", "part two": "s/^6$/six/", "part three": "s/^1$/uno/" };
    const heard = [];
    const hearing = (step) => (result) => (heard.push(result), step);
    const apply = (number, more) => hearing({ tool: "agent_apply", input: { session: `${child}-${number}`, ...more } });
    await withRealAgents(w, {
      "split the task": [
        ...Object.keys(parts).map((prompt) => ({
          tool: "agent",
          input: { agent: child, prompt, worktree: true, check: "! git diff --quiet" },
        })),
        hearing({ tool: "agent_diff", input: { session: `${child}-3` } }),
        apply(1),
        apply(2),
        apply(3),
        apply(3, { markers: true }),
        hearing(run("sed -i '/^[<=>]/d' notes.txt")),
        { say: "Integrated." },
      ],
      ...Object.fromEntries(
        Object.entries(parts).map(([prompt, edit]) => [
          prompt,
          [run(`sed -i '${edit}' notes.txt`), { say: "Did it." }],
        ]),
      ),
    });
    repository(w.cwd, PROJECT);
    const { code, data } = await w.json(
      "run",
      lead,
      "split the task",
      "--approve",
      "all",
      "--check",
      "! grep '<<<' notes.txt",
    );
    expect([code, data.reply, data.changes]).toEqual([0, "Integrated.", { files: 1, added: 3, removed: 2 }]);
    expect(filesIn(w.cwd)["notes.txt"]).toBe(numbered({ 1: "one\nuno", 6: "six" }));
    expect(heard).toEqual(
      [
        /notes\.txt[^]*passed|passed[^]*notes\.txt/,
        /\+uno/,
        /notes\.txt/,
        /notes\.txt/,
        /the same lines changed/,
        /Resolve the conflict markers/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  },
);

test("Codex commits in a batch's clone", async ({ w }) => {
  await withRealAgents(w, { commit: [run(`echo a > a && git add a && ${COMMIT} -m Made`), { say: "Done." }] });
  repository(w.cwd, PROJECT);
  writeHome(w, "jobs.jsonl", jsonLines({ agent: "codex", repo: w.cwd, prompt: "commit" }));
  expect((await w.run("batch", "../jobs.jsonl", "--approve", "all")).code).toBe(0);
  const [{ cwd }] = (await w.json("ps", "--all")).data.conversations;
  expect(execFileSync("git", ["log", "-1", "--format=%s"], { cwd, env: w.env }).toString()).toBe("Made\n");
});

const OWN_EDITS = {
  claude: [
    { call: "Read", input: { file_path: "a" } },
    { call: "Edit", input: { file_path: "a", old_string: "\n2\n", new_string: "\ntwo\n" } },
    { call: "Edit", input: { file_path: "a", old_string: "\n7\n", new_string: "\nseven\n" } },
    { call: "Write", input: { file_path: "new", content: "new\n" } },
  ],
  codex: [
    "*** Update File: a\n@@\n 1\n-2\n+two\n 3",
    "*** Update File: a\n@@\n 6\n-7\n+seven\n 8",
    "*** Add File: new\n+new\n*** Delete File: b",
  ].map((patch) => run(`apply_patch <<'EOF'\n*** Begin Patch\n${patch}\n*** End Patch\nEOF`)),
};

test.for(["claude", "codex"])(
  "what %s has edited is undone, and what the user wrote meanwhile stays",
  async (agent, { w }) => {
    const usersWork = () => (sh(w, `${edit("a", 11, "mine")}; echo mine > notes`), { say: "Edited." });
    await withRealAgents(w, {
      "edit alone": [...OWN_EDITS[agent], { say: "Edited." }],
      "edit beside": [...OWN_EDITS[agent], usersWork],
    });
    project(w);
    const before = filesIn(w.cwd);
    expect((await w.json("run", agent, "edit alone", "--approve", "all")).data.changes.added).toBe(3);
    expect([(await w.json("undo", `${agent}-1`)).error, filesIn(w.cwd)]).toEqual([undefined, before]);

    await w.run("run", agent, "edit beside", "--approve", "all");
    const undo = w.start(["undo", `${agent}-2`], { terminal: true });
    await expect.poll(() => undo.stdout).toMatch(/ a\W+notes\s[^]*Take these back too/);
    undo.type("n\r");
    await undo.done;
    expect(filesIn(w.cwd)).toEqual({ ...before, a: numbered({ 11: "mine" }), notes: "mine\n" });
  },
);

test("a worktree that Claude makes for a subagent stays within ours", async ({ w }) => {
  let place;
  const input = { description: "Apart", prompt: "work apart", isolation: "worktree", run_in_background: false };
  await withRealAgents(w, {
    "use a subagent": [{ call: "Agent", input }, { say: "Done." }],
    "work apart": [run("echo apart > apart; pwd"), (result) => ((place = result), { say: "Did." })],
  });
  project(w);
  const before = [filesIn(w.cwd), usersRepository(w)];
  const { worktree } = (await w.json("run", "claude", "use a subagent", "--worktree", "--approve", "all")).data;
  expect([place, filesIn(w.cwd), usersRepository(w)]).toEqual([
    expect.stringContaining(`${worktree.path}/`),
    ...before,
  ]);
  expect((await w.json("rm", "claude-1")).data.kept).toEqual([worktree.path]);
});

test.for(["claude", "codex"])(
  "%s is careless with git while the user works, and only its own work arrives",
  async (agent, { w }) => {
    const model = await withRealAgents(w, {
      "agentctl update": [
        run(`git checkout -q a; ${edit("a", "yours", "both")}; git commit -qam Resolved`),
        { say: "Resolved." },
      ],
      "do the work": [
        run("git stash; git stash pop; git checkout -- .; git clean -fd; git config user.name Agent"),
        run(`${edit("a", 2, "two")}; ${edit("b", 2, "two")}; git add -A; git commit -q --amend -m Work`),
        { say: "Done." },
      ],
    });
    project(w);
    chmodSync(w.write(".git/hooks/commit-msg", '#!/bin/sh\necho Hooked >> "$1"\n'), 0o755);
    sh(w, `echo stashed > b; git stash -q; ${edit("b", 11, "mine")}; echo private > notes`);
    await w.run("run", agent, "do the work", "--worktree", "--name", "x", "--approve", "all");
    expect(JSON.stringify(model.requests)).toContain("[agentctl worktree]");
    sh(w, `${edit("a", 2, "yours")}; git commit -qm Later a`);
    const before = usersRepository(w);
    expect(await w.json("update", "x")).toMatchObject({ code: 0, data: { conflicts: ["a"] } });
    await w.run("apply", "x");
    expect([filesIn(w.cwd), usersRepository(w)]).toEqual([
      { a: numbered({ 2: "both" }), b: numbered({ 2: "two", 11: "mine" }), notes: "private\n" },
      before,
    ]);
    expect(sh(w, "git log -p main..agentctl/x")).toMatch(/^(?![^]*(mine|private))[^]*Resolved\s+Hooked[^]*Work/);
  },
);
