import { PassThrough } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { acpAdapter } from "../../adapters/agents/acp/child.ts";
import { cliAdapter } from "../../adapters/agents/cli/child.ts";
import { scvAdapter } from "../../adapters/agents/scv/child.ts";
import { formatDuration, parseDuration } from "../../machines/domain/duration.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";

const seeded = { seed: 1, numRuns: 300 };
const ODD = [null, -1, 1.5, 1e308, "", "__proto__", "constructor", [], [null], {}, { toString: 1 }, true];

/** A valid value with some of its parts left out or replaced. Pure noise would never get past the first check. */
function damaged(value) {
  const parts = Array.isArray(value)
    ? fc.tuple(...value.map(damaged))
    : typeof value === "object" && value !== null
      ? fc.record(Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, damaged(inner)])))
      : fc.constant(value);
  return fc.oneof(
    { weight: 12, arbitrary: parts },
    fc.oneof(fc.constantFrom(undefined, ...ODD), fc.jsonValue({ maxDepth: 2 })),
  );
}

const scv = (type, fields) => ({ type, request_id: "TURN", ...fields });
const scvCall = { call_id: "c", name: "bash" };
const acp = (sessionUpdate, fields) => ({
  jsonrpc: "2.0",
  method: "session/update",
  params: { update: { sessionUpdate, ...fields } },
});
const acpCall = {
  toolCallId: "c",
  title: "t",
  kind: "read",
  status: "pending",
  content: [{ path: "/a" }],
  rawInput: { command: ["ls"] },
};

const SAMPLES = {
  scv: [
    scv("turn.started", { turn_id: "t", origin: { jobs: ["j"] } }),
    scv("assistant.delta", { content: "a" }),
    scv("assistant.completed", { content: "ab" }),
    scv("tool.proposed", { ...scvCall, arguments: { command: "ls", path: "/a" } }),
    scv("tool.progress", { ...scvCall, text: "a\nb" }),
    scv("approval.requested", { ...scvCall, approval_id: "a", risk: "process", cwd: "/", summary: "ls" }),
    scv("tool.completed", { ...scvCall, success: true, jobs: [{ job: "j", status: "running" }] }),
    scv("turn.completed", { usage: { input_tokens: 1 } }),
    scv("turn.failed", { code: "step_limit", message: "m", origin: { retry_seconds: 1 } }),
    scv("error", { code: "c", message: "m", fatal: false }),
  ],
  acp: [
    acp("agent_message_chunk", { content: { type: "text", text: "a" }, messageId: "m" }),
    acp("tool_call", acpCall),
    acp("plan", { entries: [{ content: "a", status: "pending" }] }),
    acp("usage_update", { used: 1, size: 2, cost: { amount: 0.5, currency: "USD" } }),
    acp("available_commands_update", { availableCommands: [{ name: "a", description: "b" }] }),
    {
      jsonrpc: "2.0",
      id: "q",
      method: "session/request_permission",
      params: { toolCall: acpCall, options: [{ optionId: "a", kind: "allow_once" }] },
    },
    { jsonrpc: "2.0", id: 3, result: { stopReason: "end_turn", usage: { inputTokens: 1 } } },
  ],
  claude: [
    { type: "system", session_id: "s" },
    {
      type: "assistant",
      message: {
        id: "m",
        content: [
          { type: "text", text: "a" },
          { type: "tool_use", id: "c", name: "Bash", input: { command: "ls" } },
        ],
      },
    },
    { type: "user", message: { content: [{ type: "tool_result", tool_use_id: "c", is_error: true }] } },
    {
      type: "result",
      subtype: "success",
      result: "a",
      usage: { input_tokens: 1 },
      total_cost_usd: 0.5,
      permission_denials: [{ tool_name: "Bash", tool_input: { command: "ls" } }],
    },
  ],
  codex: [
    { type: "thread.started", thread_id: "s" },
    { type: "item.started", item: { id: "c", type: "command_execution", command: "ls", status: "in_progress" } },
    { type: "item.completed", item: { id: "m", type: "agent_message", text: "a" } },
    { type: "turn.completed", usage: { input_tokens: 1, output_tokens: 1 } },
    { type: "turn.failed", error: { message: "m" } },
  ],
  gemini: [
    { type: "init", session_id: "s" },
    { type: "message", role: "assistant", content: "a" },
    { type: "tool_use", tool_id: "c", tool_name: "run_shell_command", parameters: { command: "ls" } },
    { type: "tool_result", tool_id: "c", status: "error", error: { type: "policy_violation", message: "m" } },
    { type: "result", status: "success", stats: { input_tokens: 1 } },
  ],
};

const GREETINGS = {
  initialize: ({ id, request_id }) => ({
    jsonrpc: "2.0",
    id,
    result: { protocolVersion: 1 },
    type: "initialized",
    request_id,
    protocol_version: 3,
  }),
  "session/new": ({ id }) => ({ jsonrpc: "2.0", id, result: { sessionId: "s" } }),
  "session.start": ({ request_id }) => ({ type: "session.started", request_id, session_id: "s" }),
};

/** One turn of the real adapter, on a process that answers its prompt with these lines and exits. */
async function turnOver(format, lines) {
  const [stdin, stdout, exit] = [new PassThrough(), new PassThrough(), Promise.withResolvers()];
  stdout.on("close", () => setImmediate(() => exit.resolve("exited with code 0")));
  stdin.on("data", (bytes) => {
    const message = format in ADAPTERS ? JSON.parse(bytes.toString().split("\n")[0]) : {};
    const greeting = GREETINGS[message.method ?? message.type];
    if (greeting) stdout.write(`${JSON.stringify(greeting(message))}\n`);
    else if (stdout.writable) stdout.end(lines.join("\n").replaceAll("TURN", message.request_id));
  });
  const child = { pid: 1, stdin, stdout, exited: exit.promise, stderrTail: "", exitCode: 0 };
  const host = new Proxy(
    { spawn: () => child, ask: async () => "allow" },
    { get: (own, name) => own[name] ?? (() => {}) },
  );
  const program = { command: "", args: [], cwd: "/", env: { HOME: "/dev/null" } };
  const launch = {
    agent: "x",
    format,
    program,
    project: "/",
    quirks: {},
    host,
    mcpServers: [],
    urlServers: [],
    entry: {},
    tools: null,
    session: null,
    systemPrompt: null,
  };
  const agent = (ADAPTERS[format] ?? cliAdapter)(launch);
  await agent.open();
  return agent.prompt({ prompt: [{ type: "text", text: "hi" }], approve: "ask", model: null, effort: null }).then(
    ({ error }) => error?.code ?? "completed",
    (error) => (error instanceof AgentctlError ? error.code : error),
  );
}
const ADAPTERS = { acp: acpAdapter, scv: scvAdapter };

test.for(Object.entries(SAMPLES))(
  "whatever a %s agent prints, its turn ends with a result or an error of the agent's",
  async ([format, samples]) => {
    const line = fc.oneof(
      fc.string({ unit: "binary" }),
      ...samples.map((sample) => damaged(sample).map((value) => JSON.stringify(value) ?? "")),
    );
    const endings = new Set();
    for (const lines of await fc.sample(fc.array(line, { maxLength: 12 }), { seed: 1, numRuns: 1000 })) {
      const ending = await turnOver(format, lines);
      expect(ending, lines.join("\n")).toMatch(/^(completed|approval\.denied|agent\.\w+)$/);
      endings.add(ending);
    }
    expect([...endings]).toEqual(expect.arrayContaining(["completed", "agent.exited"]));
  },
);

test("any text or number is a whole, non-negative duration or none", async () => {
  const near = fc
    .array(fc.constantFrom("1", "0", ".", "-", " ", "e", "ms", "s", "m", "h", "d", "999999"))
    .map((parts) => parts.join(""));
  const property = fc.property(fc.oneof(near, fc.string({ unit: "binary" }), fc.double()), (value) => {
    const millis = parseDuration(value);
    return millis === undefined || (Number.isSafeInteger(millis) && millis >= 0);
  });
  await fc.assert(property, { ...seeded, numRuns: 3000 });
});

test("a duration reads back as it was shown, to within its smallest unit", async () => {
  const property = fc.property(fc.nat(1e10), (millis) => {
    const lost = millis - parseDuration(formatDuration(millis));
    return lost >= 0 && lost < (millis < 60_000 ? 100 : millis < 3_600_000 ? 1000 : 60_000);
  });
  await fc.assert(property, seeded);
});
