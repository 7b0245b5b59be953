// Each preset meets the scripted agent, which acts as that vendor's agent is known to.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { shellWords } from "../../adapters/process/shell-words.ts";
import { test } from "../support/in-process.ts";

function plant(w, name, content, mode = 0o600) {
  mkdirSync(dirname(join(w.folder, name)), { recursive: true });
  writeFileSync(join(w.folder, name), content, { mode });
}

const standIn = (w, preset, options, entry) =>
  w.configure({ agents: { it: w.agent(options, { extends: preset, ...entry }) } });
const run = (w, script, mode = "all") => w.json("run", "it", script, "--approve", mode);
const authentications = (w) => w.received("authenticate").map(({ params }) => params);

describe("a failure that ends like a success", () => {
  test.for([
    ["cursor", "Error: RetriableError: Connection stalled", "agent.failed", "RetriableError: Connection stalled"],
    ["cursor", "\n\nError: RetriableError: HTTP 502", "agent.failed", "RetriableError: HTTP 502"],
    ["cursor", "\n\nError: T: [unavailable] Bad gateway", "agent.failed", "Bad gateway"],
    ["cursor", "\n\nUpgrade your plan to continue", "agent.quota", "Upgrade your plan"],
    ["cursor", "\n\nPlease sign in to continue", "agent.auth_required", "cursor-agent login"],
    [
      "goose",
      "Ran into this error: Rate limit exceeded.\n\nPlease retry if you think so.",
      "agent.quota",
      "Rate limit",
    ],
    ["goose", "Network error: refused\n\nPlease resend your message to try again.", "agent.failed", "Network error"],
    ["openclaw", "[OpenClaw interruption] The stream broke", "agent.failed", "The stream broke"],
  ])("%s: %j", async ([preset, say, code, words], { w }) => {
    standIn(w, preset);
    const { error } = await run(w, [{ say: "I will look." }, { say }]);
    expect(error).toMatchObject({ code, message: expect.stringContaining(words) });
  });

  test("is not an error that Cursor quotes, or gets past", async ({ w }) => {
    standIn(w, "cursor");
    expect((await run(w, [{ say: "The log has Error: RetriableError: twice" }])).ok).toBe(true);
    expect((await run(w, [{ say: "Error: no such file" }])).ok).toBe(true);
    expect((await run(w, [{ say: "\n\nError: RetriableError: stalled" }, { say: "Done." }])).ok).toBe(true);
  });

  test("is a turn in which OpenClaw says nothing", async ({ w }) => {
    standIn(w, "openclaw");
    expect((await run(w, [{ stop: "end_turn" }])).error.message).toContain("`openclaw logs`");
    expect((await run(w, [{ stop: "refusal" }])).error.code).toBe("agent.refused");
  });

  const LOGS = {
    kimi: [
      (id) => `.kimi-code/sessions/project/${id}/agents/main/wire.jsonl`,
      (time) => ({ type: "turn.ended", time, reason: "failed", error: { message: "429 Slow down" } }),
    ],
    pi: [
      (id) => `.pi/agent/sessions/project/today_${id}.jsonl`,
      (timestamp) => ({
        message: { role: "assistant", timestamp, stopReason: "error", errorMessage: "429 Slow down" },
      }),
    ],
  };

  test.for(Object.entries(LOGS))("is found in the session's file of %s, for its own turn only", async (row, { w }) => {
    const [preset, [fileOf, recordAt]] = row;
    standIn(w, preset);
    await w.run("run", "it", "hello", "--name", "talk");
    const file = fileOf(w.received("session/prompt")[0].params.sessionId);
    const id = await w.background("send", "talk", [{ touch: w.path("begun") }, { until: w.path("logged") }]);
    await expect.poll(() => w.has("begun")).toBe(true);
    plant(w, file, `${JSON.stringify(recordAt(Date.now()))}\n{"half a line`);
    w.write("logged");
    expect((await w.json("wait", id)).code).not.toBe(0);
    expect((await w.json("result", id)).data.error.code).toBe("agent.quota");
    expect((await w.json("send", "talk", "again")).ok).toBe(true);
  });
});

test.for(["openclaw", "pi"])("%s gets no MCP server, and a notice names the user's", async (preset, { w }) => {
  standIn(w, preset, {}, { mcpServers: { docs: { command: "docs-server" } } });
  const { code, stdout, stderr } = await w.run("run", "it", [{ say: "Started." }], "--approve", "all");
  expect([code, stdout]).toEqual([0, "Started.\n"]);
  expect(w.received("session/new").map(({ params }) => params.mcpServers)).toEqual([[]]);
  expect(stderr).toMatch(/takes no MCP servers.*docs/);
});

test.for([
  ["the gateway's key for it", [], (id) => ({ sessionKey: `acp-bridge:${id}`, requireExisting: true })],
  ["the key that the user has chosen", ["--session", "agent:main:main"], () => ({})],
])("openclaw resumes a session by %s", async ([, chosen, metaFor], { w }) => {
  w.useRealDaemon();
  standIn(w, "openclaw", {}, { args: [...w.agent().args, ...chosen] });
  await w.run("run", "it", "hello", "--name", "talk");
  await w.run("daemon", "restart");
  await w.run("send", "talk", "again");
  const { sessionId, _meta } = w.received("session/resume")[0].params;
  expect(_meta).toEqual(metaFor(sessionId));
});

test("pi's greeting and its retries are no part of a reply", async ({ w }) => {
  standIn(w, "pi");
  const chunks = ["pi v1.11.0\n---\n", "Retrying (attempt 1/3, waiting 2s)...", "Retry finished, resuming.", "Hello"];
  const script = chunks.map((say) => ({ say }));
  expect((await run(w, script)).data.reply).toBe("Hello");
});

describe("authenticate", () => {
  test.for(["cached_token", "xai.api_key"])("takes the %s that Grok has found", async (methodId, { w }) => {
    standIn(w, "grok", { auth: { "grok.com": "hangs", [methodId]: "works" } });
    expect([(await run(w, "hello")).ok, authentications(w)]).toEqual([true, [{ methodId }]]);
  });

  test("gives Devin its stored key, or the one in the environment", async ({ w }) => {
    const auth = { "devin-browser": "works" };
    plant(w, ".local/share/devin/credentials.toml", 'api_server_url = "x"\nwindsurf_api_key = "stored"\n');
    standIn(w, "devin", { auth }, { env: { ACP_BACKEND: "windsurf" } });
    expect((await run(w, [{ env: ["ACP_BACKEND"] }])).data.reply).toBe('{"ACP_BACKEND":null}');
    standIn(w, "devin", { auth }, { env: { WINDSURF_API_KEY: "given" } });
    await run(w, "hello");
    expect(authentications(w)).toEqual(
      ["stored", "given"].map((key) => ({ methodId: "devin-browser", _meta: { api_key: key } })),
    );
  });

  test.for([
    ["cursor", "cursor_login", "cursor-agent login"],
    ["devin", "devin-browser", "devin auth login"],
    ["droid", "device-pairing", "FACTORY_API_KEY"],
    ["grok", "grok.com", "grok login"],
  ])("is never called with the method of %s that waits for a person", async ([preset, methodId, advice], { w }) => {
    standIn(w, preset, { auth: { [methodId]: "hangs" } });
    const { error } = await run(w, "hello");
    expect(error).toMatchObject({ code: "agent.auth_required", message: expect.stringContaining(advice) });
    expect(authentications(w)).toEqual([]);
  });
});

describe("a request that leaves out what it is about", () => {
  const text = (words) => [{ type: "content", content: { type: "text", text: words } }];
  const announce = (call) => ({ update: { sessionUpdate: "tool_call", toolCallId: "one", ...call } });

  /** Kimi asks, and then has its client run the command. */
  const kimiRuns = (w, command) => [
    announce({ title: "Bash", kind: "execute", content: text(JSON.stringify({ command })) }),
    {
      ask: { toolCallId: "one", title: "Bash", content: text("Requesting approval") },
      allowed: [{ terminal: "/bin/sh", args: ["-c", `cd '${w.cwd}' && ${command}`], cwd: w.cwd }],
    },
  ];

  test("is ruled by Kimi's command, which then runs in our terminal on that one yes", async ({ w }) => {
    standIn(w, "kimi");
    expect((await run(w, kimiRuns(w, "touch x"), "reads")).data.reply).toBe("reject_once;");
    const id = await w.background("run", "it", kimiRuns(w, "echo made > x"));
    const pending = async () => (await w.json("approvals")).data.approvals;
    await expect.poll(pending).toMatchObject([{ summary: expect.stringContaining("echo made > x") }]);
    await w.run("approve", (await pending())[0].id);
    expect([(await w.run("wait", id)).code, readFileSync(w.path("x"), "utf8")]).toEqual([0, "made\n"]);
  });

  test("is an edit if Goose's own tool makes it, and not if another's has that name", async ({ w }) => {
    standIn(w, "goose");
    const writes = (extensionName) => [
      announce({ title: "write", _meta: { goose: { toolCall: { toolName: "write", extensionName } } } }),
      { ask: { toolCallId: "one", kind: "other", rawInput: { path: w.path("x"), content: "x" } } },
    ];
    expect((await run(w, writes("developer"), "edits")).data.reply).toBe("allow_once;");
    expect((await run(w, writes("another"), "edits")).data.reply).toBe("reject_once;");
  });
});

test("Goose may start no subagent, even under all, though another's tool of that name may run", async ({ w }) => {
  standIn(w, "goose");
  const calls = (toolName, extensionName) => [
    {
      update: {
        sessionUpdate: "tool_call",
        toolCallId: "one",
        title: "delegate",
        _meta: { goose: { toolCall: { toolName, extensionName } } },
      },
    },
    { ask: { toolCallId: "one", kind: "other", rawInput: { instructions: "look" } } },
  ];
  const { stdout, stderr } = await w.run("run", "it", calls("delegate", "summon"), "--approve", "all");
  expect([stdout.trim(), stderr]).toEqual(["reject_once;", expect.stringContaining("A subagent was refused")]);
  expect((await run(w, calls("crew__delegate", "crew"))).data.reply).toBe("allow_once;");
});

test("kiro runs as kiro-cli only where there is no kiro-cli-chat", async ({ w }) => {
  const { command, args, env } = w.agent();
  const install = (name) =>
    plant(w, `bin/${name}`, `#!/bin/sh\nSTARTED="${name} $*" exec ${shellWords([command, ...args])}\n`, 0o700);
  const started = async () => JSON.parse((await w.json("run", "kiro", [{ env: ["STARTED"] }])).data.reply).STARTED;
  w.configure({ agents: { kiro: { env } } });
  install("kiro-cli");
  expect(await started()).toBe("kiro-cli acp");
  install("kiro-cli-chat");
  expect(await started()).toBe("kiro-cli-chat acp");
});

test("pi is installed with its adapter", async ({ w }) => {
  expect((await w.run("agents", "describe", "pi")).stdout).toContain(
    "npm install -g pi-acp@0.0.34 @earendil-works/pi-coding-agent",
  );
});
