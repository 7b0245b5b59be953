import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import Ajv from "ajv/dist/2020.js";
import { describe, expect, onTestFinished } from "vitest";
import { Editor } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { nextIn, WHICH_DATABASE } from "../../support/inbox.ts";
import { filesIn, repository, shell, work } from "../../support/repo.ts";
import { BLOCKED, critic, ONE_REVIEW } from "../../verdicts/setup.ts";

const script = (...steps) => JSON.stringify(steps);
const refused = (status, code) => ({ status, error: { code } });

/** Calls the API, and holds each answer to the OpenAPI document. */
async function client(w, ...flags) {
  const { url, token } = (await w.json("web", "--port", "0", ...flags)).data;
  const headers = { authorization: `Bearer ${token}` };
  const raw = (path, init) => fetch(url + path, { ...init, headers: { ...headers, ...init?.headers } });
  const { paths } = await (await raw("/api/v1/openapi.json")).json();
  const ajv = new Ajv({ strict: false, validateFormats: false });
  async function call(line, body) {
    const [method, path] = line.split(" ");
    const response = await raw(`/api/v1${path}`, { method, body: body && JSON.stringify(body) });
    const answer = await response.json();
    const bare = path.split("?")[0];
    const { responses } = (paths[bare] ?? paths[bare.replace(/^(\/\w+)\/[^/]+/, "$1/{id}")])[method.toLowerCase()];
    const { schema } = (response.ok ? responses[response.status] : responses.default).content["application/json"];
    expect(ajv.validate(schema, answer) || ajv.errors).toBe(true);
    return response.ok ? answer : { status: response.status, ...answer };
  }
  return Object.assign(call, { url, token, raw });
}

test("a plan is started, read and cancelled, and a worktree is landed", async ({ w }) => {
  const [call, git] = [await client(w), repository(w.cwd, { a: "" })];
  const { id, tasks } = await call("POST /plans", {
    text: "- [ ] Say nothing\n",
    agent: "fake",
    cwd: w.cwd,
    sandbox: false,
  });
  await expect
    .poll(async () => (await call(`GET /plans/${id}`)).tasks)
    .toMatchObject([{ id: tasks[0].id, state: "failed" }]);
  expect([await call(`POST /plans/${id}/cancel`), await call("GET /plans/plan-0000")]).toMatchObject([
    { settled: true },
    refused(404, "plan.unknown"),
  ]);
  const { conversation } = await work(w, "echo b > b", "--worktree");
  expect(await call(`POST /conversations/${conversation}/land`, { onto: "fix" })).toEqual({
    landed: [{ conversation, branch: "fix", commit: git(["rev-parse", "fix"]) }],
  });
});

describe("the listener", () => {
  test("is reused, comes back after a restart, and takes its token along when it stops", async ({ w }) => {
    w.useRealProcesses();
    const { url, token, raw } = await client(w, "--api-only");
    expect((await raw("/")).status).toBe(404);
    expect(await w.run("web")).toMatchObject({
      stdout: `${url}/#token=${token}\n`,
      stderr: expect.stringContaining("reused"),
    });
    await w.run("daemon", "restart");
    expect((await raw("/")).headers.get("content-security-policy")).toContain("default-src 'none'");
    expect((await raw("/api/v1/agents")).status).toBe(200);
    const status = await w.json("web", "status");
    expect(status.data).toEqual({ running: true, url, apiOnly: false });
    expect(
      JSON.stringify([status, await w.run("daemon", "status"), readFileSync(join(w.home, "daemon.log"), "utf8")]),
    ).not.toContain(token);

    expect([(await w.json("web", "stop")).data, (await w.json("web", "stop")).data]).toEqual([
      { stopped: true },
      { stopped: false },
    ]);
    await expect(raw("/api/v1/health")).rejects.toThrow();
    expect((await client(w)).token).not.toBe(token);
  });

  test("leaves a port that is taken alone, and starts nothing for it", async ({ w }) => {
    w.useRealDaemon();
    const rival = createServer().listen(0, "127.0.0.1");
    await once(rival, "listening");
    onTestFinished(() => rival.close());
    const refusal = { code: 1, stderr: expect.stringMatching(/already in use.*no process was stopped/) };
    expect([await w.run("web", "--port", String(rival.address().port)), await w.daemonPid()]).toMatchObject([
      refusal,
      null,
    ]);
    await w.run("daemon", "start");
    expect(await w.run("web", "--port", String(rival.address().port))).toMatchObject(refusal);
  });

  test("gives a caller inside a tree no token", async ({ w }) => {
    await client(w);
    expect((await w.json("run", "fake", [{ cli: ["web"] }, { cli: ["web", "stop"] }])).data.reply).toBe(
      "3 access.denied;3 access.denied;",
    );
  });

  test("checks token, host, origin and size", async ({ w }) => {
    const { url, token } = await client(w);
    async function status(path, headers, options) {
      const sent = request(`${url}/api/v1${path}`, {
        headers: { authorization: `Bearer ${token}`, ...headers },
        ...options,
      });
      const [response] = await once(sent.on("error", () => {}).end(options?.body), "response");
      await json(response);
      return response.statusCode;
    }
    expect([
      await status("/health", { authorization: "" }),
      await status("/jobs", { authorization: "" }),
      await status("/nothing", { authorization: `Bearer ${token}x` }),
      await status("/nothing"),
      await status("/health", { host: "rebound.invalid" }),
      await status("/jobs", { origin: "http://elsewhere.invalid" }),
      await status("/jobs", { origin: "null" }),
      await status("/jobs", { origin: url }),
      await status("/jobs", {}, { method: "PUT" }),
      await status("/jobs", {}, { method: "POST", body: "{" }),
      await status("/jobs", {}, { method: "POST", body: '{"agent": "fake", "prompt": "hi", "env": {}}' }),
      await status("/jobs", { "transfer-encoding": "chunked" }, { method: "POST", body: " ".repeat(17 * 2 ** 20) }),
    ]).toEqual([200, 401, 401, 404, 403, 403, 403, 200, 405, 400, 400, 413]);
    expect(w.log()).toEqual([]);
  });
});

test("a conversation is made, changed, prompted, asked about and removed", async ({ w }) => {
  w.useRealDaemon();
  w.env.FROM_WEB = "yes";
  const call = await client(w);
  expect(await call("GET /health")).toMatchObject({ ok: true, service: "agentctl", pid: await w.daemonPid() });
  const { id, cwd } = await call("POST /conversations", { agent: "fake" });
  expect([cwd, await call(`PATCH /conversations/${id}`, { title: "Mine", model: "large" })]).toMatchObject([
    w.cwd,
    { title: "Mine" },
  ]);
  const job = await call(`POST /conversations/${id}/jobs`, {
    prompt: script({ env: ["FROM_WEB"] }, { ask: "make" }),
    timeout: "1m",
  });
  await expect.poll(async () => (await call("GET /approvals")).approvals).toHaveLength(1);
  expect((await call("GET /tree")).jobs).toMatchObject([{ now: { waitingFor: "an answer: make" } }]);
  expect(await call(`DELETE /conversations/${id}`)).toMatchObject(refused(409, "conversation.busy"));

  const answering = `POST /approvals/${(await call("GET /approvals")).approvals[0].id}`;
  expect(await call(answering, { answer: "allow" })).toMatchObject({ answeredBy: "web" });
  expect(await call(answering, { answer: "deny" })).toMatchObject({
    status: 400,
    error: { message: expect.stringContaining("no longer pending") },
  });
  expect((await call(`GET /jobs/${job.id}?wait=30`)).reply).toMatch(/"yes".*allow_once/s);
  for (const line of [
    "GET /agents",
    "GET /spending",
    "GET /search?text=make",
    "POST /rules/scan",
    "GET /jobs",
    "GET /conversations",
    `POST /jobs/${job.id}/cancel`,
  ])
    expect(await call(line)).not.toHaveProperty("error");
  expect(await (await call.raw(`/api/v1/jobs/${job.id}/export`)).text()).toContain("answered by: web");
  expect(await call(`DELETE /conversations/${id}`)).toMatchObject({ jobs: 1 });
  expect(await call(`GET /jobs/${job.id}`)).toMatchObject(refused(404, "job.unknown"));

  const editor = await Editor.session(w);
  expect(await call("POST /jobs", { conversation: editor.sessionId, prompt: "hi" })).toMatchObject(
    refused(409, "conversation.attached"),
  );
});

test("history comes in pages with large bodies by reference, and events resume across a restart", async ({ w }) => {
  w.useRealDaemon();
  const call = await client(w);
  const { id } = await call("POST /jobs", { agent: "fake", prompt: script({ flood: 1, size: 50_000 }) });
  await call(`GET /jobs/${id}?wait=30`);
  const first = await call("GET /conversations/fake-1/history?limit=2");
  expect(first.events).toMatchObject([{ type: "job_started" }, { text: "x".repeat(1024) }]);
  expect((await call(`GET ${first.events[1].ref.replace("/api/v1", "")}`)).text).toHaveLength(50_000);
  expect(await call(`GET /conversations/fake-1/history?after=${first.next}`)).toMatchObject({
    events: [{ type: "job_ended" }],
    next: null,
  });

  await w.run("daemon", "restart");
  const resumed = await call.raw(`/api/v1/events?id=${id}`, { headers: { "last-event-id": String(first.next) } });
  expect(await resumed.text()).toMatch(/^id: 3\ndata: .*"job_ended".*\n\n$/);
  const everything = (await call.raw("/api/v1/events")).body.pipeThrough(new TextDecoderStream()).getReader();
  await w.run("run", "fake", "hi");
  expect((await everything.read()).value).toMatch(/^id: 4\n/);
  await everything.cancel();
  expect((await call.raw("/api/v1/events?id=fake-9")).status).toBe(404);
});

test("events can be narrowed to some types, cut to their envelopes, and ended at the newest", async ({ w }) => {
  const call = await client(w);
  await w.run("run", "fake", "a long prompt");
  const stream = await call.raw("/api/v1/events?after=0&follow=false&brief=true&types=job_started,job_ended");
  const events = [...(await stream.text()).matchAll(/^data: (.*)/gm)].map(([, data]) => JSON.parse(data));
  expect(events.map(({ type }) => type)).toEqual(["job_started", "job_ended"]);
  expect(JSON.stringify(events)).not.toContain("a long prompt");
});

test("a search gives as many matches as its limit allows", async ({ w }) => {
  const call = await client(w);
  for (const prompt of ["one needle", "another needle"]) await w.run("run", "fake", prompt);
  expect((await call("GET /search?text=needle")).matches).toHaveLength(2);
  expect((await call("GET /search?text=needle&limit=1")).matches).toMatchObject([{ conversation: "fake-2" }]);
  expect(await call("GET /search?text=needle&limit=many")).toMatchObject(refused(400, "usage.invalid"));
});

test("a job is previewed and resumed, once, and not by the holder of a named token", async ({ w }) => {
  const call = await client(w);
  expect(await call("POST /preview", { agent: "fake", prompt: "hi" })).toMatchObject({ agent: "fake", cost: null });
  expect((await w.json("ps", "--all")).data.conversations).toEqual([]);

  const { id } = (await w.json("run", "fake", [{ fail: "Out of quota", code: 429 }])).data;
  expect(await call("POST /preview", { resume: id })).toMatchObject({ conversation: "fake-1" });
  const headers = { authorization: `Bearer ${(await w.json("tokens", "create", "guest")).data.token}` };
  const asGuest = async (path, body) =>
    (await call.raw(`/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) })).status;
  expect(await asGuest("/preview", { agent: "fake", prompt: "hi" })).toBe(403);
  expect(await asGuest(`/jobs/${id}/resume`, {})).toBe(404);

  const resumed = await call(`POST /jobs/${id}/resume`, {});
  expect(resumed).toMatchObject({ resumes: id, conversation: "fake-1" });
  expect(await call(`POST /jobs/${id}/resume`, {})).toMatchObject({ id: resumed.id });
});

test("an approval takes an always or a reason, and a question an answer that fits", async ({ w }) => {
  const call = await client(w);
  const prompt = script({ ask: "npm test" }, { ask: "npm publish" }, WHICH_DATABASE);
  await call("POST /jobs", { agent: "fake", prompt, approve: "edits" });
  const answer = async (body) => call(`POST /approvals/${(await nextIn(w)).id}`, body);
  expect(await answer({ answer: "deny", always: true })).toMatchObject(refused(400, "usage.invalid"));
  expect(await answer({ answer: "allow", always: true })).toMatchObject({ granted: true });
  expect(await answer({ answer: "deny", reason: "No" })).toMatchObject({ command: "npm publish", reason: "No" });

  const { id } = await nextIn(w, "questions");
  expect((await call("GET /questions")).questions).toMatchObject([{ id }]);
  expect(await call(`POST /questions/${id}`, { answer: { db: 1 } })).toMatchObject(refused(400, "usage.invalid"));
  expect(await call(`POST /questions/${id}`, { answer: { db: "pg" } })).toMatchObject({ answeredBy: "web" });
  expect(await call(`POST /questions/${id}`, { answer: null })).toMatchObject(refused(404, "question.unknown"));
});

test("a job is checked, and its changes are read, applied, discarded and undone", async ({ w }) => {
  w.useRealDaemon();
  repository(w.cwd, { a: "1\n" });
  const call = await client(w);
  const prompt = script(shell("echo 2 > a"));
  const { id } = await call("POST /jobs", { agent: "fake", prompt, worktree: true, check: "grep 2 a" });
  await w.run("wait", id);
  expect(await call(`GET /jobs/${id}`)).toMatchObject({ check: { passed: true }, changes: { files: 1 } });
  expect((await call(`GET /jobs/${id}/diff`)).patch).toContain("-1\n+2\n");
  expect(await call("GET /conversations/fake-1/diff?stat=true")).toMatchObject({ files: [{ path: "a" }], patch: "" });

  w.write("a", "mine\n");
  expect(await call("POST /conversations/fake-1/apply", {})).toMatchObject(refused(409, "changes.conflict"));
  w.write("a", "1\n");
  expect(await call("POST /conversations/fake-1/apply", {})).toMatchObject({ files: [{ path: "a" }] });
  expect(await call("POST /conversations/fake-1/discard")).toMatchObject({ conversation: "fake-1" });

  const later = await work(w, "echo b > b");
  expect(await call(`POST /jobs/${later.id}/undo`, { others: "undo" })).toMatchObject({ undone: true });
  expect(filesIn(w.cwd)).toEqual({ a: "2\n" });
});

test("a job is reviewed, and what is blocked is not applied", async ({ w }) => {
  w.useRealDaemon();
  repository(w.cwd, { a: "1\n" });
  w.configure({ agents: { critic } });
  const call = await client(w);
  const prompt = script(shell("echo 2 > a"));
  const { id } = await call("POST /jobs", { agent: "fake", prompt, worktree: true, ...ONE_REVIEW });
  await w.run("wait", id);
  expect(await call(`GET /jobs/${id}`)).toMatchObject({ review: BLOCKED });
  expect(await call("POST /conversations/fake-1/apply", {})).toMatchObject(refused(409, "review.rejected"));
});
