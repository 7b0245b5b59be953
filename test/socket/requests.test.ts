import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createConnection, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished } from "vitest";
import { VERSION } from "../../adapters/wire/version.ts";
import { orchestratorOver } from "../../src/api/client.ts";
import { serveHttp } from "../../src/fronts/http/server.ts";
import { connect } from "../../src/index.ts";
import { dial } from "../../src/socket/client.ts";
import { listen } from "../../src/socket/server.ts";
import { lines, test } from "../support/test.ts";
import { World } from "../support/world.ts";

/** A connection to a listener in this process, whose requests `call` answers. */
async function connectionTo(w, call) {
  const daemon = { managed: false, request() {}, greeted() {}, callersChanged() {} };
  const listener = await listen(w.path("socket"), { serve: () => ({ inside: false, call, async close() {} }), daemon });
  const connection = await dial(w.path("socket"), {});
  onTestFinished(() => connection.close().then(() => listener.close()));
  return connection;
}

describe("where anyone could have taken the socket's name", () => {
  /** Returns the environments that the listener was told. */
  async function listenWith(w, secret) {
    const told = [];
    const daemon = { managed: false, request() {}, greeted() {}, callersChanged() {} };
    const serve = ({ env }) => (told.push(env), { inside: false, call() {}, async close() {} });
    const listener = await listen(w.path("socket"), { serve, daemon, secret });
    onTestFinished(() => listener.close());
    return told;
  }

  test("a listener that knows the secret is greeted", async ({ w }) => {
    const told = await listenWith(w, "ours");
    await (await dial(w.path("socket"), { secret: "ours" })).close();
    expect(told).toHaveLength(1);
  });

  test.for(["theirs", undefined])("one whose secret is %s learns nothing", async (secret, { w }) => {
    const told = await listenWith(w, secret);
    await expect(dial(w.path("socket"), { secret: "ours" })).rejects.toMatchObject({ code: "daemon.lost" });
    expect(told).toEqual([]);
  });
});

test("send has two exchanges with the daemon", async ({ w }) => {
  await w.run("run", "fake", "hi");
  let sent = "";
  const relay = createServer((client) => {
    client.on("data", (bytes) => (sent += bytes));
    client.pipe(createConnection(join(w.home, "run/socket"))).pipe(client);
  });
  mkdirSync(w.path("run"));
  await once(relay.listen(w.path("run/socket")), "listening");
  onTestFinished(() => void relay.close());

  const send = w.start(["send", "fake-1", [{ say: "one " }, { say: "two" }]], { env: { AGENTCTL_HOME: w.cwd } });
  expect(await send.done).toMatchObject({ code: 0, stdout: "one two\n" });
  expect(lines(sent).map(({ method }) => method)).toEqual(["hello", "startAndFollow"]);
});

test("a stream runs only a little ahead of its reader, holds up no other request, and loses nothing", async ({ w }) => {
  const PAGES = 200;
  let served = 0;
  const connection = await connectionTo(w, async (method) => {
    if (method === "start") return { job: { id: "job-1" } };
    if (method !== "events") return [{ id: "job-1" }];
    return { events: [{ seq: ++served, text: "x".repeat(64 * 1024) }], cursor: served, done: served === PAGES };
  });
  const parts = connection.startAndFollow({ start: {} }, new AbortController().signal);
  const read = [];
  let mostAhead = 0;
  for await (const part of parts) {
    // A whole exchange, in which the sender has time to run ahead.
    await connection.call("jobs", {});
    read.push(part.events?.[0].seq ?? Object.keys(part)[0]);
    mostAhead = Math.max(mostAhead, served - read.length);
  }
  expect(read).toEqual(["started", ...Array.from({ length: PAGES }, (_, index) => index + 1), "settled"]);
  expect(mostAhead).toBeLessThan(10);
});

describe("what cannot travel as JSON fails its own request", () => {
  const circle = {};
  circle.self = circle;
  const FAULTS = {
    "a result that contains itself": async () => circle,
    "a result with a BigInt": async () => ({ publicKey: 1n }),
    "an error whose message is no text": () => Promise.reject(Object.assign(new Error(), { message: 1n })),
    "an error that cannot be turned into text": () => Promise.reject(Object.create(null)),
  };

  test.for(Object.entries(FAULTS))("%s", async ([, fault], { w }) => {
    const call = async (method) => (method === "identity" ? fault() : []);
    const connection = await connectionTo(w, call);
    await expect(connection.call("identity", {})).rejects.toMatchObject({ code: "internal.error" });
    expect(await connection.call("spending", {})).toEqual([]);

    const site = { host: "127.0.0.1", token: "t", agents: orchestratorOver({ inside: false, call }), guest() {} };
    const server = createHttpServer((request, response) => serveHttp(site, request, response));
    await once(server.listen(0, site.host), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const response = await fetch(`http://${site.host}:${server.address().port}/api/v1/identity`, {
      headers: { authorization: "Bearer t" },
    });
    expect([response.status, await response.json()]).toMatchObject([500, { error: { code: "internal.error" } }]);
  });

  test("parameters that are 10,000 deep, from the library, on the socket and over HTTP", async ({ w }) => {
    const tooDeep = { code: "usage.invalid", message: expect.stringContaining("levels deep") };
    const schema = `${'{"not":'.repeat(10_000)}{}${"}".repeat(10_000)}`;
    const fields = `"agent": "fake", "prompt": "hi", "schema": ${schema}`;
    const { url, token } = (await w.json("web", "--port", "0")).data;
    const id = await w.background("run", "fake", [{ until: "go" }]);

    await using agents = await connect({ home: w.home });
    await expect(agents.run(JSON.parse(`{${fields}}`))).rejects.toMatchObject(tooDeep);
    await expect(agents.run({ agent: "fake", prompt: "hi", schema: circle })).rejects.toMatchObject(tooDeep);
    await expect(agents.run({ agent: "fake", prompt: "hi", maxDepth: 1n })).rejects.toMatchObject({
      code: "usage.invalid",
    });

    const init = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: `{${fields}}` };
    expect(await (await fetch(`${url}/api/v1/jobs`, init)).json()).toMatchObject({ error: tooDeep });

    const socket = createConnection(join(w.home, "run/socket"));
    const answers = createInterface(socket)[Symbol.asyncIterator]();
    const ask = async (method, params) => {
      socket.write(`{"jsonrpc": "2.0", "id": 1, "method": "${method}", "params": ${params}}\n`);
      return JSON.parse((await answers.next()).value);
    };
    await ask("hello", JSON.stringify({ version: VERSION, pid: process.pid, env: {} }));
    expect(await ask("start", `{${fields}, "env": {}}`)).toMatchObject({ error: { data: tooDeep } });
    socket.destroy();

    w.write("go");
    expect((await agents.wait(id)).outcome).toMatchObject({ job: id, status: "completed" });
  });
});

test("an agent inside a tree is told what it cannot do", async () => {
  await using world = await World.open();
  await world.run();
  const agent = world.inside("fake-1");
  const refusals = await Promise.allSettled([
    agent.answer("00", "allow"),
    agent.remove("fake-1"),
    agent.gc({ olderThan: 1 }),
    agent.rules(),
    agent.scanRules(),
    agent.changeRule("00", { type: "adopt" }),
    agent.tokens(),
    agent.createToken("ci"),
    agent.revokeToken("ci"),
  ]);
  expect(refusals.map(({ reason }) => /^An agent inside a tree cannot (.*?)\./.exec(reason.message)[1])).toEqual([
    "answer approvals",
    ...Array(2).fill("remove conversations"),
    ...Array(3).fill("see or change rules"),
    ...Array(3).fill("manage tokens"),
  ]);
});
