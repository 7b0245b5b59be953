import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { nextIn } from "../support/inbox.ts";
import { needs } from "../support/needs.js";
import { repository } from "../support/repo.ts";
import { BIN, launcher } from "../support/workspace.js";

const shown = (run) => stripVTControlCharacters(run.stdout);
const promptsOf = (w) => w.received("session/prompt").map(({ params }) => params.prompt[0].text);
const putOnPath = (w, name, script) => writeFileSync(join(w.folder, "bin", name), script, { mode: 0o700 });

test("status sorts the work by what it needs, gives the next command, and fits 80 columns", async ({ w }) => {
  repository(w.cwd, { a: "1\n" });
  expect((await w.run("status")).stdout).toContain("Nothing has run in the last 24h");
  w.configure({ rules: [{ kind: "execute", match: "make", action: "deny" }] });
  await w.run("run", "fake", [{ touch: "b" }, { cost: 0.25 }, { ask: "make" }], "--worktree", "--check", "true");
  await w.run("run", "fake", [{ cost: 0.5 }, { fail: `Out of quota \x1b[2J${"x".repeat(200)}`, code: 429 }]);
  await w.background("run", "fake", [{ hang: true }]);
  await w.background("run", "fake", [{ ask: "rm -r build" }]);
  await nextIn(w);
  const { stdout } = await w.start(["status"], { terminal: true }).done;
  expect(stdout.replaceAll("\r", "").split("\n\n")).toEqual([
    expect.stringMatching(/^Needs you\n {2}fake-4 .*\n.*rm -r build\n +agentctl approvals$/),
    expect.stringMatching(/^Running\n {2}fake-3 [^]*agentctl logs fake-3 --follow$/),
    expect.stringMatching(/^Failed or stopped\n {2}fake-2 .*\n.*Out of quota[^]*agentctl resume fake-2$/),
    expect.stringMatching(
      /^Done\n {2}fake-1 .*\n +1 file \+1 -0, check passed, 1 denied, 0.25 USD\n.*agentctl apply fake-1$/,
    ),
    "In the last 24h: 4 conversations, at least 0.75 USD in all.\n",
  ]);
  expect([stdout.includes("\x1b"), stdout.split("\r\n").filter((line) => line.length > 80)]).toEqual([false, []]);
  const { data } = await w.json("status", "--since", "0");
  expect([data.needsYou, data.running, data.failed, data.done].map(({ length }) => length)).toEqual([1, 1, 0, 0]);
});

test("top shows the work that had finished before it began", async ({ w }) => {
  await w.run("run", "fake", "hi");
  const run = w.start(["top"], { terminal: true });
  await expect.poll(() => shown(run)).toMatch(/fake-1 .*completed/);
  run.type("q");
  await run.done;
});

describe("chat", () => {
  function chat(w, ...args) {
    const run = w.start(["chat", ...args], { terminal: true });
    let read = 0;
    /** Waits for a prompt that has not been answered yet. */
    run.at = async (prompt, keys) => {
      await expect.poll(() => run.stdout.slice(read)).toMatch(prompt);
      read = run.stdout.length;
      run.type(keys);
    };
    return run;
  }
  // oxlint-disable-next-line no-control-regex
  const READY = /\x1b\[\?2004h[^]*> /;

  test("takes turn after turn, with pasted lines, history, and a request answered inline", async ({ w }) => {
    const run = chat(w, "fake");
    await run.at(READY, "first\r");
    await run.at(READY, "\x1b[200~one\rtwo\r\x1b[201~three\r");
    await run.at(READY, '[{"ask":"make"}]\r');
    await run.at("[y/N]", "y\r");
    await run.at(READY, "a \\\r");
    await run.at("… ", "b\r");
    await run.at(READY, "\x04");
    expect([(await run.done).code, shown(run)]).toEqual([0, expect.stringContaining("agentctl chat fake-1")]);

    const again = chat(w, "fake-1");
    await again.at(READY, "\x1b[A\x1b[A\x1b[A\r");
    await again.at(READY, "\x04");
    await again.done;
    expect([promptsOf(w), w.log("asked")[0].kind]).toEqual([
      ["first", "one\ntwo\nthree", '[{"ask":"make"}]', "a \nb", "one\ntwo\nthree"],
      "allow_once",
    ]);
  });

  test("Ctrl-C cancels the turn and a second leaves, and the conversation lives on", async ({ w }) => {
    const run = chat(w);
    await run.at(READY, '[{"touch":"begun"},{"hang":true}]\r');
    await expect.poll(() => w.has("begun")).toBe(true);
    run.type("\x03");
    await run.at(READY, "\x03");
    expect([(await run.done).code, (await w.json("result", "fake-1")).data.status]).toEqual([0, "cancelled"]);
    expect((await w.json("send", "--last", [{ history: true }])).data.reply).toBe("2 prompts");
  });

  test("needs a terminal", async ({ w }) => expect((await w.run("chat")).stderr).toContain("needs a terminal"));
});

describe("the vendor's own program", () => {
  const asClaude = (w) => w.configure({ agents: { claude: w.agent() } });

  test("gets the session while the conversation is held, and no child runs", async ({ w }) => {
    asClaude(w);
    putOnPath(w, "claude", '#!/bin/sh\necho "$@" > opened; read line');
    await w.run("run", "claude", "hi");
    const run = w.start(["open", "claude-1"], { terminal: true });
    await expect.poll(() => w.has("opened")).toBe(true);
    expect([await w.agentProcesses(), (await w.json("send", "claude-1", "hi")).error.code]).toEqual([
      [],
      "conversation.attached",
    ]);
    run.type("\r");
    expect([(await run.done).code, shown(run)]).toEqual([0, expect.stringContaining("approvals")]);
    expect(readFileSync(w.path("opened"), "utf8")).toBe(
      `--resume ${w.received("session/prompt")[0].params.sessionId}\n`,
    );
    expect((await w.json("send", "claude-1", [{ history: true }])).data.reply).toBe("2 prompts");
  });

  test.for([
    [["fake", "--import", "abc"], "Claude and Codex do"],
    [["claude", "--import=-x"], "the id of a session"],
    [["claude", "--import", "abc", "--worktree"], "with no worktree"],
    [["claude", "--import", "abc"], "Resource not found"],
  ])("run %j is refused", async ([args, cause], { w }) => {
    asClaude(w);
    expect((await w.json("run", ...args, "hi")).error.message).toContain(cause);
  });
});

test("--unattended is a set of settings, each of which can be given otherwise", async ({ w }) => {
  repository(w.cwd, { a: "1\n" });
  const plan = async (...flags) =>
    (await w.json("run", "fake", "hi", "--unattended", "--no-sandbox", "--dry-run", ...flags)).data;
  expect(await plan()).toMatchObject({
    worktree: true,
    approve: "all",
    onLimit: "wait",
    limits: { approvalTimeout: "24h" },
  });
  const other = await plan("--no-worktree", "--approve", "edits", "--on-limit", "fail");
  expect([other.worktree, other.approve, other.onLimit, other.sandbox]).toEqual([false, "edits", undefined, undefined]);
});

test("--image attaches a picture by its content, and refuses what is none", async ({ w }) => {
  w.configure({ agents: { fake: w.agent({ images: true }) } });
  w.write("shot.jpg", Buffer.from("\x89PNG\r\n", "latin1"));
  w.write("notes.png", "text");
  await w.run("run", "fake", "Look.", "--image", "shot.jpg");
  expect(w.received("session/prompt")[0].params.prompt[1]).toEqual({
    type: "image",
    mimeType: "image/png",
    data: "iVBORw0K",
  });
  expect((await w.json("run", "fake", "Look.", "--image", "notes.png")).error.message).toContain("not a PNG");
});

test("wait --all waits for every root", async ({ w }) => {
  for (const _ of [1, 2]) await w.background("run", "fake", [{ until: "go" }]);
  expect((await w.json("wait", "--all", "--timeout", "0.01")).data.jobs).toMatchObject([
    { settled: false },
    { settled: false },
  ]);
  w.write("go");
  expect((await w.run("wait", "fake-1", "fake-2")).code).toBe(0);
  expect((await w.json("wait", "--all")).data.jobs).toEqual([]);
});

test("a pipe that is not read gets a warning, and is not waited for", async ({ w }) => {
  const run = w.start(["run", "fake", "hi"], { terminal: true, shell: "until test -f go; do sleep 0.1; done | exec" });
  await expect.poll(() => shown(run)).toMatch(/Piped input is not part of the prompt[^]*Go on with/);
  w.write("go");
  await run.done;
});

const SHELLS = {
  bash: (line) =>
    `eval "$(agentctl completion bash)"; COMP_WORDS=(${line.replace(/ $/, " ''")}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _agentctl; printf '%s\\n' "\${COMPREPLY[@]}"`,
  zsh: (line) =>
    `compdef() {}; compadd() { shift; print -l -- $@ }; eval "$(agentctl completion zsh)"; words=(${line.replace(/ $/, " ''")}); CURRENT=$#words; _agentctl`,
  fish: (line) => `agentctl completion fish | source; complete -C '${line}'`,
};

test.for(Object.keys(SHELLS))("%s completes commands, flags, agents and handles", async (shell, { w }) => {
  needs(shell);
  w.useRealProcesses();
  putOnPath(w, "agentctl", launcher(process.execPath, BIN));
  await w.run("run", "fake", "hi");
  const offers = (line) =>
    execFileSync(shell, ["-c", SHELLS[shell](`agentctl ${line}`)], { env: w.env, cwd: w.cwd, encoding: "utf8" })
      .trim()
      .split("\n")
      .sort();
  expect(["res", "daemon sto", "run --unat", "run fa", "apply ", "run fake --on-limit "].map(offers)).toEqual([
    ["result", "resume"],
    ["stop"],
    ["--unattended"],
    ["fake"],
    ["fake-1"],
    ["fail", "fake", "wait"],
  ]);
});
