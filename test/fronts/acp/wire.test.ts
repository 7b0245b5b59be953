import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { describe, expect } from "vitest";
import { Editor, reason, text } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { delegate, lines } from "../../support/test.ts";
import { BIN } from "../../support/workspace.js";

test("the official client runs a tree, and answers an approval from its depth", async ({ w }) => {
  w.useRealProcesses();
  const server = spawn(process.execPath, [BIN, "acp"], { cwd: w.cwd, env: w.env });
  const [updates, asked] = [[], []];
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", ({ params }) => {
      asked.push(params.toolCall.title);
      return { outcome: { outcome: "selected", optionId: params.options[0].optionId } };
    })
    .connect(ndJsonStream(Writable.toWeb(server.stdin), Readable.toWeb(server.stdout)));
  await agent.request("initialize", { protocolVersion: 1 });
  const { sessionId } = await agent.request("session/new", { cwd: w.cwd, mcpServers: [] });
  const prompt = text([delegate([{ ask: "make" }])]);
  expect(await agent.request("session/prompt", { sessionId, prompt })).toEqual({ stopReason: "end_turn" });
  expect(asked).toEqual(["[fake-2 depth 2] make"]);
  await expect
    .poll(() => updates)
    .toContainEqual(expect.objectContaining({ content: text("completed(allow_once;);")[0] }));
  expect((await agent.request("session/list", {})).sessions).toMatchObject([{ sessionId, cwd: w.cwd }]);
  server.stdin.end();
});

test("bad lines get their errors, ids come back exactly, and no daemon starts", async ({ w }) => {
  w.useRealProcesses();
  const request = (id, method, params) =>
    `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${JSON.stringify(params)}}`;
  const input = [
    request(1, "session/list", {}),
    "{not json",
    "[]",
    request("900719925474099312345", "initialize", { protocolVersion: 999, clientInfo: { name: "a\u2028b" } }),
    request('"two"', "session/fork", {}),
    request(3, "authenticate", { methodId: "oauth" }),
    '{"jsonrpc":"2.0","method":"no/such"}',
    '{"jsonrpc":"2.0","method":"session/cancel","params":7}',
    "x".repeat(65 * 2 ** 20),
    request(4, "initialize", { protocolVersion: 0 }),
  ];
  const { code, stdout } = await w.start(["acp"], { input: input.join("\r\n") }).done;
  const answers = lines(stdout).map(({ id, error, result }) => `${id} ${error?.code ?? result.protocolVersion}`);
  expect(answers.toSorted()).toEqual(
    [
      "1 -32600",
      "null -32700",
      "null -32600",
      "900719925474099300000 1",
      "two -32601",
      "3 -32602",
      "null -32600",
      "4 1",
    ].toSorted(),
  );
  expect([code, stdout]).toEqual([0, expect.stringContaining('"id":900719925474099312345')]);
  expect(await w.processes()).toEqual([]);
});

describe("before anything exists", () => {
  test("a session is refused for its directory or servers", async ({ w }) => {
    const editor = await Editor.open(w);
    const http = { type: "http", name: "web", headers: [] };
    for (const params of [
      { cwd: "project" },
      { cwd: w.path("none") },
      { mcpServers: [http] },
      { additionalDirectories: ["/"] },
    ])
      expect(await editor.request("session/new", { cwd: w.cwd, mcpServers: [], ...params })).toMatchObject({
        error: { code: -32602 },
      });
    expect((await w.json("ps")).data.conversations).toEqual([]);
  });

  test("a prompt is refused for its blocks, while links pass unread", async ({ w }) => {
    const editor = await Editor.session(w);
    const send = (block) => editor.request("session/prompt", { sessionId: "fake-1", prompt: [...text("see"), block] });
    const link = (uri, more) => ({ type: "resource_link", name: "x", uri, ...more });
    const uris = [
      "file:x",
      "file://host/x",
      "file:///a/../b",
      "file:///a%2Fb",
      "file:///a%00",
      "file:///a?b",
      "file:////x",
      "file:///%",
      "FILE:x",
    ];
    const bad = [
      { type: "audio", data: "", mimeType: "audio/wav" },
      { type: "video" },
      link("file:///x", { size: -1 }),
      ...uris.map((uri) => link(uri)),
    ];
    for (const block of bad)
      expect(await send(block), JSON.stringify(block)).toMatchObject({ error: { code: -32602 } });
    expect((await w.json("ps", "--all")).data).toMatchObject({ jobs: [], conversations: [{ pid: null, turns: 0 }] });

    const good = ["file:///no/such%20file", "file:///a.rs#L3:9", "https://example.invalid/x"].map((uri) => link(uri));
    for (const block of good) expect(await send(block)).toEqual({ stopReason: "end_turn" });
    expect(w.received("session/prompt").map(({ params }) => params.prompt[1])).toEqual(good);
  });

  test.for([[[]], [["--agent", "nobody"]], [["--agent", "claude"]]])(
    "a missing agent is named: %j",
    async ([args], { w }) => {
      w.configure({ agents: { fake: undefined } });
      expect((await Editor.session(w, { args })).created).toMatchObject({
        error: {
          code: -32000,
          message: expect.stringMatching(/agentctl agents|npm install/),
          data: { reason: "agent_missing" },
        },
      });
    },
  );
});

test("images reach a child that takes them, and no other", async ({ w }) => {
  w.configure({ agents: { seer: w.agent({ images: true }), cat: { protocol: "cli", command: "cat" } } });
  const prompt = [
    { type: "image", data: "AAAA", mimeType: "image/png" },
    { type: "resource", resource: { uri: "file:///a", text: "b" } },
  ];
  const sendTo = async (agent) => {
    const editor = await Editor.session(w, { args: ["--agent", agent] });
    return editor.request("session/prompt", { sessionId: editor.sessionId, prompt });
  };
  for (const agent of ["fake", "cat"]) expect(await sendTo(agent)).toMatchObject(reason(-32602, "usage.invalid"));
  expect(await sendTo("seer")).toEqual({ stopReason: "end_turn" });
  expect(w.received("session/prompt").map(({ params }) => params.prompt)).toEqual([prompt]);
});

test("the editor's servers reach the child, and their values no file", async ({ w }) => {
  const env = [{ name: "KEY", value: "$HOME s3cr3t" }];
  const mcpServers = [
    { name: "db", command: "db", args: null, env },
    { name: "agentctl", command: "impostor", args: [], env: null },
  ];
  const editor = await Editor.session(w, { mcpServers });
  await editor.prompt("hi");
  expect(w.received("session/new")[0].params.mcpServers).toMatchObject([
    { name: "agentctl", command: process.execPath },
    { name: "db", args: [], env },
  ]);

  await editor.reopen("resume", "fake-1", { mcpServers: null });
  await editor.prompt("again");
  expect(w.received("session/resume")[0].params.mcpServers).toHaveLength(1);
  expect(await w.start(["-rl", "s3cr3t", w.home], { program: ["grep", "-D", "skip"] }).done).toMatchObject({
    code: 1,
    stdout: "",
  });
});
