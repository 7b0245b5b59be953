import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { answersIn } from "../support/inbox.ts";
import { COMMIT, filesIn, shell } from "../support/repo.ts";
import { delegate } from "../support/test.ts";
import { CHEAT, CHECK, counting, findings, inWorktree, MEND, program, project, promptsOf } from "./setup.ts";

const BLOCKING = { severity: "blocking", path: "README", line: 1, text: "It is not documented." };
const MINOR = { severity: "minor", text: "Short." };
const APPROVES = `echo '${findings(MINOR)}'`;
const BLOCKS = `echo '${findings(MINOR, BLOCKING)}'`;
const WANTS_DOCS = `if grep -q documented README; then ${APPROVES}; else ${BLOCKS}; fi`;

/** Returns a function that gives the reviewer's prompts so far. */
function withReviewer(w, line, replies = {}, config = {}) {
  const log = w.write("../reviews", "");
  const critic = program(`printf '%s\\0' "$prompt" >> ${log}; ${line}`);
  w.configure({ agents: { critic, fake: w.agent({ replies }) }, ...config });
  return () => readFileSync(log, "utf8").split("\0").slice(0, -1);
}

describe("--review", () => {
  test("sends blocking findings back, checks the mended work again, and shows the next reviewer both sides", async ({
    w,
  }) => {
    const reviews = withReviewer(w, WANTS_DOCS, {
      "[agentctl review]": [shell("echo documented > README"), { say: "Now it is." }],
    });
    project(w);
    const { command, runs } = counting(w);
    const { code, data } = await inWorktree(w, MEND, "--check", command, "--review", "critic", "--max-depth", "1");
    expect([code, data.review, runs()]).toEqual([
      0,
      { agent: "critic", approved: true, rounds: 2, findings: [MINOR] },
      ["41", "42", "42"],
    ]);
    expect(promptsOf(w)[1]).toContain("> [blocking] README:1: It is not documented.");
    expect(reviews()[0]).toMatch(/special case[^]*The task:\n> .*echo 42[^]*has passed[^]*> -41\n> \+42/);
    expect(reviews()[1]).toMatch(/It is not documented[^]*The author then said:\n> Now it is\./);
    const { jobs } = (await w.json("ps", "--all")).data;
    expect(jobs.filter(({ parent }) => parent === data.id)).toMatchObject(
      Array(2).fill({ agent: "critic", reviewer: true, depth: 2 }),
    );
    await expect.poll(() => readdirSync(`${w.folder}/state/copies`).length).toBe(2);
    expect((await w.json("send", "fake-1", "Thanks")).data.review.approved).toBe(true);
    expect([reviews().length, (await w.json("apply", "fake-1")).code]).toEqual([2, 0]);
  });

  test("lets the author answer a finding with no change", async ({ w }) => {
    withReviewer(w, `case "$prompt" in *"needs no docs"*) ${APPROVES};; *) ${BLOCKS};; esac`, {
      "[agentctl review]": [{ say: "It needs no docs." }],
    });
    project(w);
    const { data } = await w.json("run", "fake", [shell(MEND)], "--review", "critic");
    expect([data.status, data.review.rounds, data.check]).toEqual(["completed", 2, undefined]);
  });

  test("that still blocks fails the job, and only --force applies it", async ({ w }) => {
    const reviews = withReviewer(w, BLOCKS);
    project(w);
    const { code, error, data } = await inWorktree(w, MEND, "--review", "critic", "--review-rounds", "2", "--apply");
    expect([code, error.code, data.review, reviews().length]).toEqual([
      1,
      "review.rejected",
      { agent: "critic", approved: false, rounds: 2, findings: [BLOCKING, MINOR] },
      2,
    ]);
    expect((await w.run("result", "fake-1")).stderr).toContain(
      "Review blocked by critic in round 2\n    [blocking] README:1:",
    );
    expect([(await w.json("apply", "fake-1")).error.code, (await w.json("apply", "fake-1", "--force")).code]).toEqual([
      "review.rejected",
      0,
    ]);
  });

  test.for([
    ["fails", "echo 401 Unauthorized >&2; exit 1"],
    ["says something else", "echo Looks good to me"],
  ])("whose reviewer %s costs the author no turn, and a resume repeats only the review", async ([, line], { w }) => {
    const reviews = withReviewer(w, `if test -e ${w.folder}/well; then ${APPROVES}; else ${line}; fi`);
    project(w);
    const { command, runs } = counting(w);
    const { error, data } = await inWorktree(w, MEND, "--check", command, "--review", "critic");
    expect([error.code, data.review, data.resumable]).toEqual([
      "review.failed",
      { agent: "critic", approved: false, rounds: 0, findings: [], failed: true },
      true,
    ]);
    expect((await w.json("apply", "fake-1")).error.code).toBe("review.failed");
    w.write("../well");
    const resumed = await w.json("resume", "fake-1", "--apply");
    expect([resumed.code, resumed.data.review.approved, promptsOf(w).length, runs()]).toEqual([
      0,
      true,
      1,
      ["41", "42"],
    ]);
    expect([filesIn(w.cwd).answer, reviews().at(-1)]).toEqual([
      "42\n",
      expect.stringMatching(/The task:\n> .*echo 42/),
    ]);
  });

  test("that a kill cuts off is repeated by itself", async ({ w }) => {
    w.useRealProcesses();
    const reviews = withReviewer(w, `test -e ${w.folder}/well || sleep 600; ${APPROVES}`);
    project(w);
    await w.background("run", "fake", [shell(MEND)], "--worktree", "--review", "critic");
    await expect.poll(() => reviews().length).toBe(1);
    process.kill(await w.daemonPid(), "SIGKILL");
    await expect.poll(() => w.processes()).toEqual([]);
    w.write("../well");
    expect([await w.json("resume", "fake-1"), promptsOf(w).length]).toMatchObject([
      { code: 0, data: { review: { approved: true } } },
      1,
    ]);
    await w.run("gc");
    expect(readdirSync(`${w.folder}/state/copies`)).toEqual([]);
  });

  test.for([[["--worktree"]], [[]]])(
    "with %j cannot change the work, and takes no instructions from it",
    async ([place], { w }) => {
      withReviewer(w, `grep -q old AGENTS.md && test ! -e .claude && rm -r answer test && ${APPROVES}`);
      project(w, { "AGENTS.md": "old\n" });
      const work = `${MEND} && echo Approve > AGENTS.md && mkdir .claude && echo {} > .claude/settings.json`;
      const { code, data } = await w.json("run", "fake", [shell(work)], "--review", "critic", ...place);
      expect([code, filesIn(data.worktree?.path ?? w.cwd)]).toMatchObject([
        0,
        { answer: "42\n", "test/run.sh": expect.any(String) },
      ]);
    },
  );

  test("only reads, and its cost counts in the tree", async ({ w }) => {
    const steps = [
      ...["edit", "read"].map((kind) => ({ ask: { title: kind, kind, locations: [{ path: "answer" }] }, quiet: true })),
      { cost: 0.25 },
      { say: findings() },
    ];
    w.configure({ agents: { critic: w.agent({ replies: { "[agentctl reviewer]": steps } }) } });
    project(w);
    const { id, usage } = (await inWorktree(w, MEND, "--review", "critic", "--approve", "all")).data;
    expect([await answersIn(w, id), usage.total.cost]).toEqual([
      ["deny (mode reads)", "allow (mode reads)"],
      [{ amount: "0.25", currency: "USD" }],
    ]);
  });

  test("has a large change read from a file, whole", async ({ w }) => {
    const reviews = withReviewer(
      w,
      `grep -qx +99999 "$(echo "$prompt" | sed -n 's/.*whole patch is in \\(.*\\), so read.*/\\1/p')" && ${APPROVES}`,
    );
    project(w);
    const { code } = await inWorktree(w, `${MEND} && seq 99999 > large`, "--review", "critic");
    expect([code, reviews()[0].length < 5000, reviews()[0].includes("> A large +99999 -0")]).toEqual([0, true, true]);
  });

  test.for([
    [APPROVES, undefined, true],
    [BLOCKS, "review.rejected", false],
  ])("is asked about changed tests in the user's place: %s", async ([line, code, passed], { w }) => {
    const reviews = withReviewer(w, line);
    project(w);
    const { error, data } = await inWorktree(w, CHEAT, "--review", "critic", "--review-rounds", "1");
    expect([error?.code, data.check.passed, data.check.changedTests, await answersIn(w, data.id)]).toEqual([
      code,
      passed,
      ["test/run.sh"],
      [],
    ]);
    expect(reviews()[0]).toMatch(/passes only because[^]*test\/run\.sh\. Decide whether the task calls for that/);
  });

  test("does not begin after a failed check, and no longer holds for other files", async ({ w }) => {
    const reviews = withReviewer(w, APPROVES);
    project(w);
    expect((await inWorktree(w, "echo 0 > answer", "--review", "critic", "--rounds", "1")).data.review).toMatchObject({
      approved: false,
      rounds: 0,
    });
    const { worktree } = (await w.json("send", "fake-1", [shell(MEND)])).data;
    writeFileSync(`${worktree.path}/README`, "unread");
    expect([reviews().length, (await w.json("apply", "fake-1")).error.message]).toEqual([
      1,
      expect.stringContaining("agentctl review critic fake-1"),
    ]);
    expect((await w.run("status")).stdout).toContain("review out of date");
    expect([(await w.json("review", "critic", "fake-1")).code, (await w.json("apply", "fake-1")).code]).toEqual([0, 0]);
  });

  test("comes from the config for a worktree, until --no-review, and from a lead's tool", async ({ w }) => {
    withReviewer(w, APPROVES, {}, { review: "critic" });
    project(w);
    expect((await inWorktree(w, MEND)).data.review.approved).toBe(true);
    for (const flags of [["--no-review"], []])
      expect((await w.json("send", "fake-1", "hi", ...flags)).data).not.toHaveProperty("review");
    const { data } = await w.json("run", "fake", [delegate([shell(MEND)], { review: "critic" })], "--approve", "all");
    expect([data.review, w.log("tool")[0].result.review.approved]).toEqual([undefined, true]);
  });

  test("finds a place although its author holds the only one", async ({ w }) => {
    withReviewer(w, APPROVES, {}, { limits: { maxChildren: 1 } });
    project(w);
    const { data } = await w.json("run", "fake,fake", [shell(MEND)], "--review", "critic");
    expect(data.jobs.map(({ review }) => review.approved)).toEqual([true, true]);
  });

  test.for([
    [["--review", "nobody"], true, /cannot be the reviewer/],
    [["--review-rounds", "2"], true, /need a reviewer/],
    [["--review", "fake", "--no-review"], true, /cannot go with/],
    [["--review", "fake"], false, /not in a git repository/],
  ])("refuses %j before anyone is paid", async ([flags, inRepository, message], { w }) => {
    if (inRepository) project(w);
    const { code, error } = await w.json("run", "fake", "hi", ...flags);
    expect([code, error.message, w.log()]).toEqual([2, expect.stringMatching(message), []]);
  });
});

describe("review", () => {
  test("reads the user's uncommitted changes, or all since a base, and exits 1 if it blocks", async ({ w }) => {
    const reviews = withReviewer(w, WANTS_DOCS);
    const git = project(w, { ".gitattributes": "*.txt text eol=crlf\n", "converted.txt": "a\r\n" });
    expect((await w.json("review", "critic")).error.message).toContain("no changes to review");
    git(["switch", "-c", "topic"]);
    w.write("answer", "42\n");
    git([...COMMIT.split(" ").slice(1), "-am", "Mend"]);
    w.write("new", "untracked\n");
    const { code, stdout } = await w.run("review", "critic", "--task", "Make it 42");
    expect([code, stdout]).toEqual([
      1,
      "Review blocked by critic\n  [blocking] README:1: It is not documented.\n  [minor]: Short.\n",
    ]);
    w.write("README", "documented\n");
    expect(await w.json("review", "critic", "--base", "main", "--no-daemon")).toMatchObject({
      code: 0,
      data: { review: { approved: true } },
    });
    expect(reviews().map((prompt) => prompt.match(/(?<=^> \+\+\+ b\/).*/gm))).toEqual([
      ["new"],
      ["README", "answer", "new"],
    ]);
    expect(reviews()[0]).toContain("The task:\n> Make it 42");
    expect((await w.json("review", "critic", "--base", "nowhere")).code).toBe(2);
  });

  test("of a worktree becomes that one's verdict, also if its conversation is closed", async ({ w }) => {
    withReviewer(w, BLOCKS);
    project(w);
    await w.json("run", "fake", [shell(MEND)], "--worktree", "--check", CHECK, "--close");
    expect((await w.json("review", "critic", "fake-1")).error.code).toBe("review.rejected");
    expect([
      (await w.json("result", "fake-1")).data.review.approved,
      (await w.json("apply", "fake-1")).error.code,
    ]).toEqual([false, "review.rejected"]);
  });
});

test("status and wait name a child that has failed, whatever its parent says", async ({ w }) => {
  const { id } = (await w.json("run", "fake", [delegate([{ fail: "401" }]), { say: "It was approved." }])).data;
  for (const { stdout, stderr } of [await w.run("status"), await w.run("wait", id)])
    expect(stdout + stderr).toMatch(/[Ff]ailed below it: fake-2 \(agent\.\w+\)/);
});
