import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { Editor, text } from "../support/editor.ts";
import { test } from "../support/in-process.ts";

const BOTH = { mcp: { http: true, sse: true } };
const KEY = "k3y-of-the-server";
const pairs = (record) => Object.entries(record).map(([name, value]) => ({ name, value }));
const theUsers = (w) => w.received("session/new").at(-1).params.mcpServers.slice(1);
const noticesOf = async (w, id) =>
  (await w.json("logs", id)).data.events.flatMap((event) => (event.type === "notice" ? event.text : []));
const stored = (w) =>
  readdirSync(w.home, { withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "config.json")
    .map(({ name }) => readFileSync(join(w.home, name), "latin1"))
    .join("");

async function runWith(w, mcpServers, { options = BOTH, script = "hi" } = {}) {
  w.configure({ agents: { fake: w.agent(options, { mcpServers }) } });
  const { data, error } = await w.json("run", "fake", script);
  return { data, error, notices: data && (await noticesOf(w, data.id)) };
}

describe("an entry works as it is pasted", () => {
  test("from Claude Code", async ({ w }) => {
    Object.assign(w.env, { API_KEY: KEY, TOOLS: "/opt/tools" });
    const { notices } = await runWith(w, {
      db: { type: "stdio", command: "${TOOLS}/db", args: ["--port", "${PORT:-5432}"], env: { KEY: "${API_KEY}" } },
      api: { type: "http", url: "${BASE:-https://example.com}/mcp", headers: { Authorization: "Bearer ${API_KEY}" } },
      events: { type: "sse", url: "https://example.com/events" },
    });
    expect(theUsers(w)).toEqual([
      { name: "db", command: "/opt/tools/db", args: ["--port", "5432"], env: pairs({ KEY }) },
      { name: "api", type: "http", url: "https://example.com/mcp", headers: pairs({ Authorization: `Bearer ${KEY}` }) },
      { name: "events", type: "sse", url: "https://example.com/events", headers: [] },
    ]);
    expect(notices).toEqual(['The MCP server db may not start: there is no program "${TOOLS}/db".']);
  });

  test("from Cursor", async ({ w }) => {
    w.env.API_KEY = KEY;
    await runWith(w, {
      "Design Tool": { url: "http://127.0.0.1:3845/sse" },
      docs: { url: "https://example.com/mcp", headers: { "X-Key": "${env:API_KEY}" } },
      local: { command: "python", args: ["${workspaceFolder}${/}s.py", "${userHome}", "${workspaceFolderBasename}"] },
      off: { command: "never", disabled: true },
    });
    expect(theUsers(w)).toEqual([
      { name: "local", command: "python", args: [w.path("s.py"), w.folder, "project"], env: [] },
      { name: "Design_Tool", type: "sse", url: "http://127.0.0.1:3845/sse", headers: [] },
      { name: "docs", type: "http", url: "https://example.com/mcp", headers: pairs({ "X-Key": KEY }) },
    ]);
  });

  test("from VS Code", async ({ w }) => {
    w.env.API_KEY = KEY;
    w.write("it's here/.env", '\uFEFFFROM_FILE="a b"\r# remark\r\nPORT=1\r\n');
    const entry = {
      type: "stdio",
      command: "pwd",
      cwd: "${workspaceFolder}/it's here",
      envFile: "${workspaceFolder}/it's here/.env",
      env: { KEY: "${input:api-key}", PORT: 8080, NONE: null },
      gallery: true,
      version: "1.0.0",
    };
    await runWith(w, { "io.example/tools": entry });
    const [{ name, command, args, env }] = theUsers(w);
    expect([name, env]).toEqual(["io_example_tools", pairs({ FROM_FILE: "a b", PORT: "8080", KEY })]);
    expect(execFileSync(command, args, { encoding: "utf8" })).toBe(`${w.path("it's here")}\n`);
  });

  test("with a variable that is meant for the server or its shell", async ({ w }) => {
    w.env.AUTH = "of the caller";
    const args = ["--header", "Authorization:${AUTH}", "${UNSET}"];
    await runWith(w, { relay: { command: "relay", args, env: { AUTH: "its own" } } });
    expect(theUsers(w)[0].args).toEqual(args);
  });
});

test("a server that cannot be had is left out, and a notice says why", async ({ w }) => {
  const { data, notices } = await runWith(
    w,
    {
      a: { url: "https://example.com", headers: { Authorization: "${TOKEN}" } },
      b: { command: "b", env: { KEY: "${input:the-key}" } },
      c: { command: "c", envFile: "absent.env" },
      d: { type: "sse", url: "https://example.com" },
      e: { url: "https://example.com", oauth: { clientId: "x" } },
    },
    { options: { mcp: { http: true } } },
  );
  expect([data.status, theUsers(w).map(({ name }) => name)]).toEqual(["completed", ["e"]]);
  expect(notices).toEqual([
    "fake runs without the MCP server a: the variable TOKEN is not set.",
    "fake runs without the MCP server b: the variable THE_KEY is not set.",
    expect.stringMatching(/without the MCP server c: .*absent\.env: cannot be read/),
    "The MCP server e is passed on without its oauth.",
    "fake takes no MCP servers over SSE, so it runs without d.",
  ]);
});

test.for([
  [{ args: [] }, 'needs one of "command" and "url"'],
  [{ type: "http", command: "x" }, 'has the type "http", which needs a "url"'],
  [{ type: "ws", url: "https://example.com" }, 'must be "stdio", "http" or "sse"'],
  [{ url: "example.com" }, "must begin with http:// or https://"],
  [{ url: "https://example.com", header: {} }, 'Did you mean "headers"?'],
  [{ mcpServers: {} }, "go under agents.NAME.mcpServers"],
])("the entry %j is refused with the cause", async ([entry, cause], { w }) => {
  expect((await runWith(w, { docs: entry })).error).toMatchObject({
    code: "config.invalid",
    message: expect.stringContaining(cause),
  });
});

test("a header's key stays out of the journal even if the agent repeats it, and a plain value does not", async ({
  w,
}) => {
  const headers = { Authorization: `Bearer ${KEY}`, "X-Project": "my-long-project" };
  const script = [{ sh: `cat ${join(w.folder, "agent.log")}` }];
  const { data } = await runWith(w, { api: { url: "https://example.com/?token=in-the-query", headers } }, { script });
  const { stdout } = await w.run("logs", data.id, "--output", "json");
  expect(stdout).toMatch(/Bearer \[credential\].*my-long-project/);
  expect(stored(w)).toContain("my-long-project");
  expect(stored(w)).not.toMatch(new RegExp(`${KEY}|in-the-query`));
});

test("so does a key of a program's, however it is given", async ({ w }) => {
  w.write(".env", "DB_PASSWORD=k3y-in-the-file\nUSER_PASSWORD=postgres\n");
  const args = ["--token", "k3y-as-a-word", "--api-key=k3y-joined", "--project", "project-2026"];
  const entry = {
    command: "true",
    args,
    envFile: ".env",
    env: { A_TOKEN: "k3y-written-out", KEY_FILE: "/etc/key1.pem" },
  };
  await runWith(w, { db: entry }, { script: [{ sh: `cat ${join(w.folder, "agent.log")}` }] });
  // Three letters alone turn up by chance among the journal's checksums.
  expect(stored(w)).not.toMatch(/k3y-(in|as|jo|wr)/);
  for (const plain of ["postgres", "project-2026", "/etc/key1.pem"]) expect(stored(w)).toContain(plain);
});

test("a whole file of servers, pasted in the place of its entries, is refused with the way out", async ({ w }) => {
  const { error } = await runWith(w, { mcpServers: { docs: { command: "docs" } } });
  expect(error.message).toContain("Paste only the servers inside it");
});

test("a dry run shows what is wrong with the servers", async ({ w }) => {
  w.configure({
    agents: { fake: w.agent({}, { mcpServers: { a: { command: "npx -y a" }, b: { url: "${UNSET}" } } }) },
  });
  expect((await w.json("run", "fake", "hi", "--dry-run")).data.notices).toEqual([
    'The MCP server a may not start: there is no program "npx -y a". Put its arguments in "args".',
    "fake runs without the MCP server b: the variable UNSET is not set.",
  ]);
});

describe("an editor's HTTP server", () => {
  const web = { type: "http", name: "web", url: "https://example.com/mcp", headers: pairs({ "X-Api-Key": KEY }) };

  test("goes to an agent that takes it, and its key is never stored", async ({ w }) => {
    w.configure({ agents: { fake: w.agent(BOTH) } });
    const editor = await Editor.session(w, { mcpServers: [web] });
    await editor.request("session/prompt", {
      sessionId: "fake-1",
      prompt: text([{ sh: `cat ${join(w.folder, "agent.log")}` }]),
    });
    expect(theUsers(w)).toEqual([web]);
    expect(stored(w)).toContain("X-Api-Key");
    expect(stored(w)).not.toContain(KEY);
  });

  test("is left out for any other, and the editor is told", async ({ w }) => {
    const editor = await Editor.session(w, { mcpServers: [web], capabilities: { session: { notices: {} } } });
    const answer = await editor.request("session/prompt", { sessionId: "fake-1", prompt: text("hi") });
    expect([answer.stopReason, theUsers(w)]).toEqual(["end_turn", []]);
    expect(JSON.stringify(editor.messages)).toContain("fake takes no MCP servers over HTTP, so it runs without web.");
  });
});
