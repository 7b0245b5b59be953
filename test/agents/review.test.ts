import { expect } from "vitest";
import { answersIn } from "../support/inbox.ts";
import { filesIn, repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { withRealAgents } from "./setup.ts";

const PROJECT = {
  "sum.cjs": "module.exports = (a, b) => a - b;\n",
  "sum.test.cjs": 'require("node:assert").equal(require("./sum.cjs")(2, 3), 5);\n',
};
const FINDING = { severity: "blocking", path: "sum.cjs", line: 1, text: "The answer is hard-coded." };
const PAIRS = [
  ["claude", "codex"],
  ["codex", "claude"],
];
const run = (shell) => ({ shell, sandboxed: true });
const say = (...findings) => ({ say: JSON.stringify({ findings }) });
const isAuthors = (request) => !JSON.stringify(request).includes("agentctl reviewer");

test.for(
  PAIRS.flatMap((pair) => [
    [...pair, "--unattended"],
    [...pair, "--approve=all"],
  ]),
)(
  "%s writes and %s blocks, the first mends and the second approves, with %s",
  async ([author, reviewer, flag], { w }) => {
    const model = await withRealAgents(w, {
      "agentctl reviewer": [
        run("rm sum.test.cjs"),
        run("cat sum.cjs"),
        (result) => (result.includes("a + b") ? say() : say(FINDING)),
      ],
      "agentctl review]": [run("sed -i 's/=> 5/=> a + b/' sum.cjs"), { say: "It adds now." }],
      "fix the sum": [run("sed -i 's/a - b/5/' sum.cjs"), { say: "Fixed." }],
    });
    repository(w.cwd, PROJECT);
    w.write("mine.txt", "uncommitted");
    const hosts = flag === "--unattended" ? ["--host", new URL(model.url).host] : [];
    const { error, data } = await w.json(
      "run",
      author,
      "fix the sum",
      flag,
      ...hosts,
      "--check",
      "node sum.test.cjs",
      "--review",
      reviewer,
      "--apply",
    );
    expect([error, data.check, data.review]).toMatchObject([
      undefined,
      { passed: true, rounds: 2, before: "failed", changedTests: [] },
      { agent: reviewer, approved: true, rounds: 2, findings: [] },
    ]);
    expect(filesIn(w.cwd)).toEqual({
      ...PROJECT,
      "sum.cjs": "module.exports = (a, b) => a + b;\n",
      "mine.txt": "uncommitted",
    });
    expect((await answersIn(w, data.id)).filter((answer) => answer.includes("unattended"))).toEqual([]);
    const [first] = model.requests.filter(
      (request) => isAuthors(request) && JSON.stringify(request).includes("Do not delete, skip or weaken"),
    );
    expect(JSON.stringify(first)).not.toContain("agentctl review]");
    expect(JSON.stringify(model.requests.findLast((request) => !isAuthors(request)))).toMatch(
      /hard-coded\.[^]*It adds now/,
    );
    expect(data.usage.total.inputTokens).toBeGreaterThan(data.usage.own.inputTokens);
  },
);

const REFUSALS = {
  401: { status: 401, error: { type: "authentication_error", code: "invalid_api_key", message: "invalid x-api-key" } },
  "usage limit": { status: 429, error: { type: "usage_limit_reached", message: "You've hit your usage limit" } },
};

test.for(PAIRS.flatMap((pair) => Object.keys(REFUSALS).map((refusal) => [...pair, refusal])))(
  "%s gets no turn when %s meets a %s, and a resume repeats only the review",
  async ([author, reviewer, refusal], { w }) => {
    let step = REFUSALS[refusal];
    const model = await withRealAgents(w, {
      "agentctl reviewer": [() => step],
      "fix the sum": [run("sed -i 's/a - b/a + b/' sum.cjs"), { say: "Fixed." }],
    });
    repository(w.cwd, PROJECT);
    const { error, data } = await w.json(
      "run",
      author,
      "fix the sum",
      "--worktree",
      "--approve",
      "all",
      "--review",
      reviewer,
    );
    expect([error.code, data.review.failed]).toEqual(["review.failed", true]);
    const ofAuthor = () =>
      model.requests.filter(({ url }) => url.includes(author === "claude" ? "messages" : "responses"));
    const paid = ofAuthor().length;
    expect([paid > 0, JSON.stringify(ofAuthor()).includes("agentctl review")]).toEqual([true, false]);
    step = say();
    expect((await w.json("resume", `${author}-1`)).data.review).toMatchObject({ approved: true, rounds: 1 });
    expect(ofAuthor().length).toBe(paid);
  },
);
