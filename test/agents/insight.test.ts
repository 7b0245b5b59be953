import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/test.ts";
import { codexConfig, eventsOf, PATIENCE, PROGRAMS, withRealAgents, writeHome } from "./setup.ts";

describe.for(["claude", "codex"])("%s", (agent) => {
  const write = { "write it": [{ shell: "touch one" }], "and again": [{ write: "two", text: "2" }] };

  test("under another name is still made to ask", async ({ w }) => {
    await withRealAgents(w, write);
    await w.run("agents", "add", "mine", "--protocol", "acp", "--", PROGRAMS[agent]);
    expect((await w.run("agents", "describe", "mine")).stdout).toContain("the mode governs it");
    expect((await w.json("run", "mine", "write it", "--approve", "none")).data.denied).toBe(1);
    expect(readdirSync(w.cwd)).toEqual([]);
  });

  test("in a role keeps to that role's ceiling", async ({ w }) => {
    const { requests } = await withRealAgents(w, write);
    await w.run("agents", "add", "reviewer", "--extends", agent, "--approve", "reads", "--system-prompt", "Never fix.");
    expect((await w.json("run", "reviewer", "write it", "--approve", "all")).data.denied).toBe(1);
    expect([readdirSync(w.cwd), JSON.stringify(requests).includes("Never fix.")]).toEqual([[], true]);
  });

  test("tells of its retries, and ps says that it waits for its model", async ({ w }) => {
    const overloaded = { status: agent === "claude" ? 529 : 503, error: { type: "overloaded_error" } };
    const recovery = Promise.withResolvers();
    let failures = agent === "claude" ? 1 : 5;
    await withRealAgents(w, { "be patient": [() => (failures-- > 0 ? overloaded : recovery.promise)] });
    w.env.CLAUDE_CODE_MAX_RETRIES = "3";
    const id = await w.background("run", agent, "be patient");
    await expect
      .poll(async () => (await w.run("ps")).stdout, PATIENCE)
      .toMatch(/waits for its model \(.*5[02][39].*retry 1 of/);
    recovery.resolve({ say: "At last." });
    expect((await w.run("wait", id)).stdout).toBe("At last.\n");
  });

  test("tells an overloaded model from a usage limit, and neither from its words", async ({ w }) => {
    const resets = 1_900_000_020;
    await withRealAgents(w, {
      "at capacity": [
        { status: agent === "claude" ? 529 : 503, error: { type: "overloaded_error", code: "server_is_overloaded" } },
      ],
      "no credits": [{ status: 429, error: { type: "insufficient_quota", code: "insufficient_quota" } }],
      "used up": [{ status: 429, error: { type: "usage_limit_reached", resets_at: resets } }],
    });
    const errorFor = async (prompt) => (await w.json("run", agent, prompt)).error;
    expect((await errorFor("at capacity")).code).toBe("agent.overloaded");
    expect((await errorFor("no credits")).code).toBe("agent.quota");
    // Claude hears of a reset time only with a subscription.
    const resetsAt = agent === "codex" ? { resetsAt: new Date(resets * 1000).toISOString() } : {};
    expect(await errorFor("used up")).toMatchObject({ code: "agent.quota", ...resetsAt });
  });

  test("waits for a child of two minutes in one tool call", { timeout: 400_000 }, async ({ w }) => {
    const { requests } = await withRealAgents(w, {
      "hand it on": [
        { tool: "agent", input: { agent: "slow", prompt: "take your time" } },
        (result) => ({ say: /Took a while/.exec(result)?.[0] ?? result }),
      ],
    });
    // The length is the point here: each of these agents has a limit of its own below it.
    const slow = { protocol: "cli", command: "sh", args: ["-c", "sleep 125; echo Took a while"] };
    writeHome(w, "state/config.json", { approve: "all", agents: { slow } });
    expect((await w.json("run", agent, "hand it on")).data).toMatchObject({ reply: "Took a while", reports: [] });
    const ofTheTurn = requests.filter((body) => (body.tools?.length || body.input) && !body.text?.format);
    expect(ofTheTurn).toHaveLength(2);
    // Offered as a tool of its own, and not only through Codex's `exec`, which would yield every 30 seconds.
    const offered = ofTheTurn[0].input?.flatMap(({ tools = [] }) => tools.map(({ name }) => name));
    if (agent === "codex") expect(offered).toContain("mcp__agentctl");
  });
});

test("Codex's commands have their output and exit code", async ({ w }) => {
  await withRealAgents(w, { "test it": [{ shell: "echo 2 failing; exit 3" }] });
  const { data } = await w.json("run", "codex", "test it", "--approve", "all");
  expect((await eventsOf(w, data.id)).findLast(({ type }) => type === "tool")).toMatchObject({
    status: "failed",
    rawOutput: { output: "2 failing\n", exitCode: 3 },
  });
  expect((await w.run("logs", data.id)).stdout).toContain("failed with exit code 3");
  expect((await w.run("export", data.id)).stdout).toContain("2 failing\n");
});

describe("under --approve all, deny rules hold for", () => {
  const deny = (w, ...rules) =>
    writeHome(w, "state/config.json", { approve: "all", rules: rules.map((rule) => ({ ...rule, action: "deny" })) });

  test("a command of Claude's Monitor", async ({ w }) => {
    const input = { command: "touch pushed", description: "A push", timeout_ms: 5000 };
    await withRealAgents(w, { "push it": [{ call: "Monitor", input }] });
    deny(w, { kind: "execute", match: "touch" });
    expect([(await w.json("run", "claude", "push it")).data.denied, w.has("pushed")]).toEqual([1, false]);
  });

  test("Codex's edits and deletions, and the run says what they cannot see", async ({ w }) => {
    const patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: precious\n*** End Patch\nEOF";
    await withRealAgents(w, {
      "delete it": [
        { write: "allowed", text: "a" },
        { shell: patch, sandboxed: true },
      ],
      "edit it": [{ write: ".env", text: "a" }],
    });
    deny(w, { kind: "delete" }, { kind: "edit", match: ".env" });
    w.write("precious", "text\n");
    expect((await w.run("run", "codex", "delete it")).stderr).toMatch(
      /no deny rule sees those[^]*denied \(rule delete\)/,
    );
    expect((await w.json("send", "codex-1", "edit it")).data.denied).toBe(1);
    expect(readdirSync(w.cwd).sort()).toEqual(["allowed", "precious"]);
  });
});

test("Codex runs with only OPENAI_API_KEY, and stores no sign-in", async ({ w }) => {
  const { url, requests } = await withRealAgents(w, {});
  writeHome(
    w,
    ".codex/config.toml",
    `openai_base_url = "${url}/v1"${codexConfig(url).replace('model_provider = "fake"', "")}`,
  );
  w.env.OPENAI_API_KEY = "dummy-key-from-the-environment";
  expect((await w.run("run", "codex", "hello")).stdout).toBe("OK\n");
  await w.run("daemon", "restart");
  expect((await w.run("send", "codex-1", "again")).stdout).toBe("OK\n");
  expect(requests.at(-1).authorization).toBe(`Bearer ${w.env.OPENAI_API_KEY}`);
  expect(existsSync(join(w.folder, ".codex/auth.json"))).toBe(false);
});

test("a reply of 50 KB reaches Codex whole, a part at a time", async ({ w }) => {
  const parts = [];
  function readOn(result) {
    const { id, reply, hint } = JSON.parse(result.slice(result.indexOf("{")));
    parts.push(reply);
    const offset = /offset (\d+)/.exec(hint)?.[1];
    return offset ? { tool: "agent_status", input: { job: id, offset: Number(offset) } } : { say: "Read." };
  }
  await withRealAgents(w, {
    "read it": [{ tool: "agent", input: { agent: "wordy", prompt: "go" } }, readOn, readOn, readOn],
  });
  const long = w.write("long", Array.from({ length: 5000 }, (_, index) => `"${index}" ok\n`).join(""));
  writeHome(w, "state/config.json", {
    approve: "all",
    agents: { wordy: { protocol: "cli", command: "cat", args: [long] } },
  });
  expect((await w.run("run", "codex", "read it")).stdout).toBe("Read.\n");
  expect([parts.length, parts.join("")]).toEqual([2, readFileSync(long, "utf8")]);
});
