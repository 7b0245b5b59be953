import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { createOrchestrator } from "../../src/index.ts";
import { test as inProcess } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { test as withProcesses, withHost } from "../support/pair.ts";
import { repository } from "../support/repo.ts";
import { delegate } from "../support/test.ts";
import { BLOCKED, critic, ONE_REVIEW_FLAGS } from "../verdicts/setup.ts";

const test = withHost(inProcess);
const withDaemons = withHost(
  inProcess.extend({
    async w({ w }, use) {
      w.useRealDaemon();
      await use(w);
    },
  }),
);

const gated = (host) => [{ say: "one " }, { until: host.path("go") }, { say: "two" }];
const prompts = (host) => host.received("session/prompt").length;
const replied = (w, id, reply) => expect.poll(async () => (await w.json("result", id)).data.reply).toBe(reply);
const statuses = async (host) => (await host.json("ps", "--all")).data.jobs.map(({ status }) => status);
const AWAY = {
  code: 75,
  error: { code: "remote.unreachable", message: expect.stringContaining("nothing about the job has changed") },
};

async function kill(user) {
  const pid = await user.daemonPid();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => user.processes()).not.toContain(pid);
}

describe("a remote agent", () => {
  withDaemons(
    "streams, asks, follows up, and carries its host's receipt, which outlives the host",
    async ({ w, host }) => {
      const id = await w.background("run", "far", [{ say: "a;" }, delegate([{ ask: "make" }, { cost: 0.5 }])]);
      await expect
        .poll(async () => (await w.json("approvals")).data.approvals)
        .toMatchObject([
          {
            command: "make",
            cwd: expect.stringContaining(`${host.cwd} on 127.0.0.1`),
            summary: "[far-1 depth 1] [fake-2 depth 2] make",
          },
        ]);
      await w.run("approve", (await w.json("approvals")).data.approvals[0].id);
      const { data: job } = await w.json("wait", id);
      expect(job).toMatchObject({
        reply: "a;completed(allow_once;);",
        usage: { total: { cost: [{ amount: "0.5" }] } },
      });
      expect((await w.json("send", "far-1", [{ history: true }])).data.reply).toBe("2 prompts");

      await host.run("daemon", "stop");
      await w.run("agents", "remove", "far");
      expect((await w.json("receipt", id)).data.host).toMatchObject({
        job: job.remote.job,
        children: [{ approvals: [{ answeredBy: "token laptop" }] }],
      });
      expect((await w.json("result", id)).data.reply).toBe(job.reply);
    },
  );

  test("is held to our mode, depth, budget and schema", async ({ w, host }) => {
    expect((await w.json("run", "far", [{ ask: "make" }], "--approve", "reads")).data).toMatchObject({
      reply: "reject_once;",
      denied: 1,
    });
    expect(
      (await w.json("run", "fake", [delegate([delegate("x")], { agent: "far" })], "--max-depth", "2")).data.reply,
    ).toBe("completed(no tools;);");
    expect(await w.json("run", "far", [{ cost: 2 }, { hang: true }], "--budget", "1")).toMatchObject({
      code: 3,
      error: { code: "limit.budget" },
    });
    host.configure({ agents: { fake: host.agent({ replies: { List: [{ say: "[1]" }] } }) } });
    expect((await w.json("run", "far", "List", "--schema", w.write("s.json", "{}"))).data.output).toEqual([1]);
  });

  test("is held to its host's mode, limits and price", async ({ w, host }) => {
    host.configure({ approve: "reads", limits: { maxDepth: 1 } });
    expect((await w.json("run", "far", [{ ask: "make" }, delegate("x")], "--approve", "all")).data.reply).toBe(
      "reject_once;no tools;",
    );
    host.configure({ agents: { fake: host.agent({}, { price: { amount: "1", currency: "USD", per: "job" } }) } });
    expect(await w.json("run", "far", "hi", "--yes")).toMatchObject({ code: 3, error: { code: "cost.unconfirmed" } });
    expect(prompts(host)).toBe(1);

    const at = async (amount) => {
      const entry = { protocol: "remote", url: host.url, remoteAgent: "fake", credential: { env: "T" } };
      w.configure({ agents: { far: { ...entry, price: { amount, currency: "USD", per: "job" } } } });
      const run = w.start(["run", "far", "hi", "--yes", "--output", "json"], { env: { T: host.token } });
      const { status, cost } = JSON.parse((await run.done).stdout).data;
      return [status, cost.charged?.amount];
    };
    expect([await at("0.5"), await at("1.00")]).toEqual([
      ["failed", undefined],
      ["completed", "1"],
    ]);
  });

  test("runs a check on its host, as a command under the host's mode and rules", async ({ w, host }) => {
    repository(host.cwd, { a: "1\n" });
    host.configure({ agents: { fake: host.agent({ replies: { "[agentctl check]": [{ touch: "mended" }] } }) } });
    expect((await w.json("run", "far", "hi", "--approve", "all", "--check", "test -f mended")).data).toMatchObject({
      status: "completed",
      check: { passed: true, rounds: 2 },
      changes: { files: 1 },
    });
    expect(
      await w.json("run", "far", "hi", "--approve", "all", "--check", "echo no; false", "--rounds", "1"),
    ).toMatchObject({
      error: { code: "check.failed" },
      data: { check: { passed: false, output: "no" } },
    });
    expect((await w.json("diff", "far-1")).error.message).toContain("another machine");

    for (const config of [{ approve: "reads" }, { rules: [{ kind: "execute", match: "touch", action: "deny" }] }]) {
      host.configure(config);
      const { error } = await w.json("run", "far", "hi", "--approve", "all", "--check", "touch ran");
      expect([error.code, host.has("ran"), w.has("ran")]).toEqual(["approval.denied", false, false]);
    }
  });

  test("is reviewed on its host, by an agent that the token may use", async ({ w, host }) => {
    repository(host.cwd, { a: "1\n" });
    host.configure({ agents: { critic } });
    const reviewed = (agent) => w.json("run", agent, [{ touch: agent }], "--approve", "all", ...ONE_REVIEW_FLAGS);
    expect([(await reviewed("far")).error.message, host.has("far")]).toEqual([
      expect.stringContaining("critic"),
      false,
    ]);
    host.token = (await host.json("tokens", "create", "both", "--agent", "fake", "--agent", "critic")).data.token;
    await host.addAs("both");
    expect(await reviewed("both")).toMatchObject({ error: { code: "review.rejected" }, data: { review: BLOCKED } });
  });

  test("fails a job whose receipt is not signed by the pinned key", async ({ w, host }) => {
    await host.addAs("wrong", "--key", `ed25519:${"A".repeat(43)}`);
    expect(await w.json("run", "wrong", "hi")).toMatchObject({
      code: 1,
      error: { code: "receipt.invalid" },
      data: { reply: "hi" },
    });
  });
});

describe("nothing is lost, repeated or sent twice when", () => {
  test("the connection is cut in mid-turn", async ({ w, host }) => {
    const run = w.start(["run", "far", gated(host)]);
    await expect.poll(() => run.stdout).toContain("one");
    host.wire.cut();
    host.write("go");
    expect([await run.done, prompts(host)]).toMatchObject([{ code: 0, stdout: "one two\n" }, 1]);
  });

  withDaemons("the answer to the request is lost", async ({ w, host }) => {
    host.wire.mode = "deaf";
    const { data, ...verdict } = await w.json("run", "far", "hi");
    expect(verdict).toMatchObject(AWAY);
    await kill(w);
    host.wire.mode = "open";
    expect([(await w.json("wait", data.id)).data.reply, prompts(host)]).toEqual(["hi", 1]);
  });

  withDaemons.for(["killed", "stopped"])("our daemon is %s, even at a question", async (how, { w, host }) => {
    const id = await w.background("run", "far", [{ say: "one " }, { ask: "make" }]);
    const question = async () => (await w.json("approvals")).data.approvals[0]?.id;
    await expect.poll(question).toBeDefined();
    await replied(w, id, "one ");
    await (how === "killed" ? kill(w) : w.run("daemon", "stop"));
    await expect.poll(question).toBeDefined();
    await w.run("approve", await question());
    expect([(await w.json("wait", id)).data, prompts(host)]).toMatchObject([
      { status: "completed", reply: "one \n\nallow_once;" },
      1,
    ]);
  });

  withDaemons("the host is killed: the job stays listed until the host says what became of it", async ({ w, host }) => {
    const id = await w.background("run", "far", gated(host));
    await replied(w, id, "one ");
    await kill(host);
    expect([await w.json("wait", id), await w.json("result", id)]).toMatchObject([AWAY, AWAY]);
    expect((await w.run("ps")).stdout).toMatch(/far-1 .* running .* cannot be reached/);
    await host.run("daemon", "start");
    await expect
      .poll(async () => (await w.json("wait", id)).data)
      .toMatchObject({ status: "interrupted", reply: "one " });
    expect(prompts(host)).toBe(1);
  });
});

describe("a cancel", () => {
  test("reaches the host, also from a parent", async ({ w, host }) => {
    const id = await w.background("run", "fake", [delegate(gated(host), { agent: "far" })]);
    await expect.poll(() => prompts(host)).toBe(1);
    expect([(await w.run("cancel", id)).code, await statuses(host)]).toEqual([0, ["cancelled"]]);
  });

  test("goes out when a supervisor that stores nothing closes", async ({ w, host }) => {
    const agents = await createOrchestrator({ config: join(w.home, "config.json") });
    await agents.run({ agent: "far", prompt: JSON.stringify(gated(host)), cwd: w.cwd });
    await expect.poll(() => prompts(host)).toBe(1);
    await agents.close();
    expect(await statuses(host)).toEqual(["cancelled"]);
  });

  withDaemons("that cannot get through is stored, and goes out after a restart", async ({ w, host }) => {
    const id = await w.background("run", "far", gated(host));
    await replied(w, id, "one ");
    host.wire.mode = "down";
    host.wire.cut();
    expect([await w.json("cancel", id), await statuses(host)]).toMatchObject([AWAY, ["running"]]);
    await w.run("daemon", "stop");
    host.wire.mode = "open";
    expect([(await w.json("wait", id)).code, await statuses(host)]).toEqual([130, ["cancelled"]]);
  });

  test("never starts a job that had not arrived", async ({ w, host }) => {
    host.wire.mode = "down";
    const id = await w.background("run", "far", "hi");
    await w.run("cancel", id);
    host.wire.mode = "open";
    expect([(await w.json("wait", id)).code, await statuses(host)]).toEqual([130, []]);
  });

  test("is not needed for a host that is gone for good: removing the agent ends its jobs", async ({ w, host }) => {
    host.wire.mode = "down";
    const id = await w.background("run", "far", "hi");
    await w.run("agents", "remove", "far");
    expect((await w.json("wait", id)).data.status).toBe("interrupted");
  });
});

withDaemons("a job waits through a restart for a config with a typo to be mended", async ({ w, host }) => {
  const id = await w.background("run", "far", gated(host));
  await replied(w, id, "one ");
  const file = join(w.home, "config.json");
  const config = readFileSync(file, "utf8");
  writeFileSync(file, config.replace('"agents"', '"agnets"'));
  await w.run("daemon", "restart");
  expect(await w.json("wait", id)).toMatchObject({ code: 75, error: { message: expect.stringContaining("agnets") } });
  writeFileSync(file, config);
  host.write("go");
  await expect
    .poll(async () => (await w.json("wait", id)).data)
    .toMatchObject({ status: "completed", reply: "one two" });
  expect(prompts(host)).toBe(1);
});

describe("a token", () => {
  withProcesses("has only its agents, its directories and its own jobs, until it is revoked", async ({ w, host }) => {
    const status = async (path, body) =>
      (
        await fetch(`${host.url}/api/v1${path}`, {
          headers: { authorization: `Bearer ${host.token}` },
          ...(body && { method: "POST", body: JSON.stringify(body) }),
        })
      ).status;
    const theirs = await host.background("run", "fake", [{ ask: "make" }]);
    await expect.poll(async () => (await host.json("approvals")).data.approvals).toHaveLength(1);
    const [approval] = (await host.json("approvals")).data.approvals;
    const job = { agent: "fake", prompt: "hi" };
    const denied = [
      ["/jobs", { ...job, agent: "other" }],
      ["/jobs", { ...job, cwd: ".." }],
      ["/jobs", { ...job, worktree: true }],
      ["/tree"],
      ["/events"],
      ["/search?text=a"],
      ["/rules"],
      ["/spending"],
      ["/conversations"],
    ];
    const unknown = [
      [`/jobs/${theirs}`],
      [`/jobs/${theirs}/cancel`, {}],
      ["/conversations/fake-1/history"],
      ["/conversations/fake-1/jobs", { prompt: "hi" }],
      [`/approvals/${approval.id}`, { answer: "allow" }],
    ];
    for (const request of denied) expect([request, await status(...request)]).toEqual([request, 403]);
    for (const request of unknown) expect([request, await status(...request)]).toEqual([request, 404]);
    expect(
      (await w.json("run", "far", [delegate("x", { agent: "other" }), { cli: ["tokens", "create", "mine"] }])).data
        .reply,
    ).toBe("access.denied;3 access.denied;");

    expect((await host.run("tokens", "list", "--output", "json")).stdout).not.toContain(host.token);
    await host.run("tokens", "revoke", "laptop");
    expect([await status("/agents"), (await w.json("run", "far", "hi")).error.code]).toEqual([
      401,
      "agent.auth_required",
    ]);
  });

  test("goes neither over plain HTTP to another machine nor along a redirect", async ({ w }) => {
    const seen = [];
    const server = createServer(
      (request, response) => (seen.push(request.url), response.writeHead(307, { location: "/elsewhere" }).end()),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const add = (url) =>
      w.start(["agents", "add", "far", "--protocol", "remote", "--url", url, "--credential-stdin"], {
        input: "a-dummy-token",
      }).done;
    expect(await add("http://host.invalid")).toMatchObject({ code: 2, stderr: expect.stringContaining("plain HTTP") });
    expect(await add(`http://127.0.0.1:${server.address().port}`)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("no key"),
    });
    expect((await w.json("run", "far", "hi")).error.message).toContain("redirect");
    expect(seen).toEqual(["/api/v1/identity", "/api/v1/health"]);
  });

  test("goes over TLS only to a certificate that is trusted", async ({ w, host }) => {
    needs("openssl");
    const [cert, key] = [host.path("cert.pem"), host.path("key.pem")];
    const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "ed25519", "-nodes", "-out", cert, "-keyout", key, ...subject],
      { stdio: "ignore" },
    );
    await host.run("web", "stop");
    expect((await host.json("web", "--port", "0", "--tls-cert", key, "--tls-key", key)).error.code).toBe(
      "web.unavailable",
    );
    const { url } = (await host.json("web", "--port", "0", "--tls-cert", cert, "--tls-key", key)).data;
    await host.addAs("sure", "--url", url, "--ca", cert, "--cwd", host.cwd);
    await host.addAs("unsure", "--url", url);
    expect([
      (await w.json("run", "sure", "hi")).code,
      await w.json("run", "unsure", "hi"),
      prompts(host),
    ]).toMatchObject([0, AWAY, 1]);
    expect((await w.run("cancel", "unsure-1")).code).toBe(0);
  });
});
