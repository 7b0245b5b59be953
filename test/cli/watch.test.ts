import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { describe, expect } from "vitest";
import { frame } from "../../src/cli/top/frame.ts";
import { Top } from "../../src/cli/top/state.ts";
import { createOrchestrator } from "../../src/index.ts";
import { script, scriptedAgent } from "../../src/testing/index.ts";
import { widthOf } from "../../src/text/safe.ts";
import { masked } from "../../src/text/secrets.ts";
import { test } from "../support/in-process.ts";
import { WHICH_DATABASE } from "../support/inbox.ts";
import { delegate, lines } from "../support/test.ts";

const call = (title, more) => ({
  update: { sessionUpdate: "tool_call", toolCallId: "1", title, status: "in_progress", ...more },
});

test("ps says what each job does or waits for, without output or secrets", async ({ w }) => {
  const working = delegate([call("API_KEY=hunter2 make", { rawOutput: "private" }), { hang: true }], {
    background: true,
  });
  await w.background("run", "fake", [working, delegate([{ ask: "make install" }])]);
  await w.background("send", "fake-1", "next");
  await expect
    .poll(async () => (await w.run("ps")).stdout)
    .toMatch(
      /running .* waits for fake-2, fake-3\n├─ fake-2 .* API_KEY=••• make\n└─ fake-3 .* asking .* waits for an answer: make install\nfake-1 .* queued .* waits for its turn\n/,
    );
});

test.for([
  ["curl -H 'Authorization: Bearer abc.def-123'", "curl -H 'Authorization: Bearer •••'"],
  ["psql postgres://me:pass@db/x --password 'a b' -c 1", "psql postgres://me:•••@db/x --password ••• -c 1"],
  ['echo {"access_token": "abc"} sk-ant-0123456789abcdef', 'echo {"access_token": •••} •••'],
  [
    "git show 0123456789abcdef0123456789abcdef01234567 -- src/tokenizer.ts",
    "git show 0123456789abcdef0123456789abcdef01234567 -- src/tokenizer.ts",
  ],
])("%s is shown as %s", ([text, shown]) => expect(masked(text)).toBe(shown));

describe("top", () => {
  function open(w) {
    const run = w.start(["top"], { terminal: true });
    const screen = () => stripVTControlCharacters(run.stdout.split("\x1b[H").at(-1));
    async function press(keys, shown) {
      run.type(keys);
      await expect.poll(screen).toMatch(shown);
    }
    return { run, press };
  }

  test("takes an always, a reason and the answer to a question", async ({ w }) => {
    const script = [{ ask: "npm test" }, { ask: "npm test" }, { ask: "npm publish" }, WHICH_DATABASE];
    const id = await w.background("run", "fake", script);
    const { run, press } = open(w);
    await press("", /waits for an answer: npm test/);
    await press("a", /`npm test` with any arguments/);
    await press("A", /waits for an answer: npm publish/);
    await press("arquit that", /quit that/);
    await press("\r", /waits for an answer: Which database/);
    await press("a", /2\. SQLite/);
    await press("2\r", /0 under way/);
    run.type("q");
    await run.done;
    expect((await w.json("result", id)).data.denials).toMatchObject([{ by: "top", reason: "quit that" }]);
    expect((await w.run("logs", id)).stdout).toContain('{"db":"lite"}');
  });

  test("approves, shows a transcript, cancels, and leaves the terminal as it was", async ({ w }) => {
    const id = await w.background("run", "fake", [
      delegate([{ say: "Inner words" }, { ask: "make" }, { hang: true }]),
      { hang: true },
    ]);
    const { run, press } = open(w);
    await press("", /2 under way, 1 asking/);
    await press("a", /\? \[fake-2 depth 2\] make.*y allow once/s);
    await press("y", /0 asking/);
    await press("j\r", /fake-2 │ Inner words.*allowed \(top\)/s);
    await press("qkc", /Cancel fake-1 and all/);
    await press("y", /0 under way.*cancelled.*cancelled/s);
    run.type("q");
    expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringMatching(/1049l$/) });
    expect([(await w.json("result", id)).data.status, (await w.run("top")).code]).toEqual(["cancelled", 2]);
  });

  test("fits every size, whatever the text", async () => {
    await using agents = await createOrchestrator({ agents: { fake: scriptedAgent } });
    const text = "字😀\x1b[2J\té".repeat(300);
    await agents.run({ agent: "fake", prompt: script({ say: text }, { ask: text }), inbox: true });
    await expect.poll(() => agents.approvals()).toHaveLength(1);
    const top = Object.assign(new Top(), { agents });
    for (const key of ["", "a", "end", "escape", "return", "home", "escape", "c"]) {
      top.press(key, { width: 80, page: 10 });
      for (const [width, height] of [
        [80, 24],
        [21, 3],
        [200, 60],
      ]) {
        await top.refresh(width);
        const shown = frame(top, width, height);
        expect([shown.length, shown.join("").includes("\x1b[2J")]).toEqual([height, false]);
        expect(Math.max(...shown.map((line) => widthOf(stripVTControlCharacters(line))))).toBeLessThanOrEqual(width);
      }
    }
  });
});

test("search finds text across chunks, literally, and inside a tree only the caller's own", async ({ w }) => {
  await w.run("run", "fake", [{ say: "The rate (li" }, call("grep"), { say: "miter) 100%" }]);
  await w.run("run", "fake", "RATE (LIMITER) again");
  expect((await w.json("search", "rate", "(limiter)")).data.matches).toMatchObject([
    { conversation: "fake-2", in: "prompt" },
    { conversation: "fake-1", in: "reply", excerpt: "The rate (limiter) 100%" },
  ]);
  expect((await w.json("search", "r.te")).data.matches).toEqual([]);
  await w.run("run", "fake", [{ cli: ["search", "again"] }, { cli: ["export", "fake-1"] }]);
  expect(w.log("cli").map(({ result }) => result.data ?? result.error.code)).toEqual([
    { matches: [] },
    "access.denied",
  ]);
});

test("export writes a whole tree, and keeps an agent's text in its block", async ({ w }) => {
  const { data } = await w.json("run", "fake", [
    { say: "a\n```\n# <b>\n" },
    delegate([{ flood: 30, size: 100_000 }]),
    { fail: "No" },
  ]);
  const { stdout } = await w.run("export", data.id);
  expect(stdout.split("\n").filter((line) => line.startsWith("#"))).toEqual([
    `# \`${data.id}\``,
    "## `fake-1`, depth 1",
    "### `fake-2`, depth 2",
  ]);
  expect([stdout.includes(`\n    ${"x".repeat(3_000_000)}\n`), stdout.endsWith("    fake failed: No\n")]).toEqual([
    true,
    true,
  ]);
  expect(lines((await w.run("export", "fake-1", "--format", "jsonl")).stdout)).toEqual(
    (await w.json("logs", "fake-1")).data.events,
  );
});

test("notify gets a line for a waiting approval and for a root's end, and never from a project's file", async ({
  w,
}) => {
  w.useRealProcesses();
  w.configure({ notify: "cat >> heard; exit 1" });
  w.write(".agentctl.json", '{"notify": "touch planted"}');
  await w.run(
    "run",
    "fake",
    [{ ask: { kind: "read", title: "Read", rawInput: { path: "notes" } } }, delegate([{ ask: "$(touch planted)" }])],
    "--no-daemon",
  );
  expect(lines(readFileSync(w.path("heard"), "utf8"))).toMatchObject([
    { type: "approval_requested", approval: { depth: 2 } },
    { type: "job_ended", job: { depth: 1, status: "failed", settled: true } },
  ]);
  expect(w.has("planted")).toBe(false);
});
