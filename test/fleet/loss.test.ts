import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";
import { expect, onTestFinished } from "vitest";
import { needs } from "../support/needs.js";
import { jsonLines, repository, silentRemote } from "../support/repo.ts";
import { lines } from "../support/test.ts";
import { test, until } from "./setup.ts";

const HANGS = [{ helpers: true }, { say: "so far" }, { hang: true }];
const QUICK = { heartbeatTimeout: "10s" };

test("a lost worker's jobs are interrupted and never run again, with or without a submitter to see it", async ({
  w,
  fleet,
  server,
}) => {
  fleet.configure(QUICK);
  const worker = await fleet.worker();
  const id = await w.background("run", "far", HANGS);
  await until(w, id, { reply: "so far" });
  await worker.stop("SIGKILL");
  expect(await w.json("wait", id)).toMatchObject({
    code: 1,
    data: { status: "interrupted", reply: "so far" },
    error: { message: expect.stringContaining(worker.name) },
  });
  expect(await worker.processes()).toEqual([]);

  await worker.serve(server.address, fleet.pool, 2);
  const [unseen, followUp] = [await w.background("run", "far", HANGS), await w.background("send", "far-1", HANGS)];
  await w.run("daemon", "stop");
  await expect.poll(() => worker.prompts()).toHaveLength(3);
  await worker.stop("SIGKILL");
  const other = await fleet.worker();
  await expect
    .poll(async () => (await server.cli("workflow", "list", "-q", "ExecutionStatus='Running'")).length ?? 0)
    .toBe(0);
  expect((await w.json("wait", unseen, followUp)).data.jobs).toMatchObject([
    { status: "interrupted" },
    { status: "interrupted" },
  ]);
  expect(await w.json("send", "far-1", "hi")).toMatchObject({
    code: 75,
    error: { message: expect.stringContaining("was not run") },
  });
  expect(other.prompts()).toEqual([]);
});

test("a worker that is cut off stops its trees, and what it had not begun goes to another", async ({ w, fleet }) => {
  fleet.configure(QUICK);
  const wire = await fleet.wire();
  const worker = await fleet.machine().serve(wire.address, fleet.pool, 2);
  const id = await w.background("run", "far", HANGS);
  await until(w, id, { reply: "so far" });

  // Only for the first worker does this repo lead to a server that never answers.
  const { href: url, asked } = await silentRemote();
  w.write("jobs.jsonl", jsonLines({ agent: "far", repo: url, prompt: "hi" }));
  const batch = w.start(["batch", "jobs.jsonl"]);
  await asked;
  wire.mode = "down";
  wire.cut();

  const other = fleet.machine();
  repository(other.path("repo"), { a: "" });
  other.write("../.gitconfig", `[url "${other.path("repo")}"]\ninsteadOf = ${url}\n`);
  await other.serve((await fleet.wire()).address, fleet.pool, 2);
  expect([(await w.json("wait", id)).data.status, lines((await batch.done).stdout)]).toMatchObject([
    "interrupted",
    [{ reply: "hi", worker: other.name }],
  ]);
  expect([await worker.agentProcesses(), worker.prompts().length, other.prompts()]).toEqual([[], 1, ["hi"]]);
  expect((await worker.stop("SIGTERM")).code).toBe(0);
});

/** Stands before the server as a service with mutual TLS and API keys would. */
async function guard(w, server, apiKey) {
  needs("openssl");
  const [cert, key] = [w.path("cert.pem"), w.path("key.pem")];
  const subject = [
    "-subj",
    "/CN=test",
    "-addext",
    "subjectAltName=DNS:temporal.test",
    "-addext",
    "basicConstraints=CA:FALSE",
  ];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", cert, "-keyout", key, ...subject], {
    stdio: "ignore",
  });
  chmodSync(key, 0o600);
  const behind = connect(`http://${server.address}`).on("error", () => {});
  const front = createSecureServer({
    cert: readFileSync(cert),
    key: readFileSync(key),
    ca: readFileSync(cert),
    requestCert: true,
    rejectUnauthorized: true,
  });
  front.on("stream", (near, headers) => {
    near.on("error", () => {});
    if (headers.authorization !== `Bearer ${apiKey}`)
      return near.respond(
        { "content-type": "application/grpc", "grpc-status": "16", "grpc-message": "bad key" },
        { endStream: true },
      );
    const far = behind.request({ ...headers, ":scheme": "http" }).on("error", () => near.destroy());
    let trailers = {};
    far.on("trailers", (given) => (trailers = given));
    far.on("response", (response) => {
      if (near.destroyed) return;
      if ("grpc-status" in response) return near.respond(response, { endStream: true });
      near.respond(response, { waitForTrailers: true });
      far.pipe(near.on("wantTrailers", () => near.sendTrailers(trailers)));
    });
    near.on("close", () => far.close(8)).pipe(far);
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => (behind.destroy(), void front.close()));
  return {
    address: `127.0.0.1:${front.address().port}`,
    flags: ["--ca", cert, "--tls-cert", cert, "--tls-key", key, "--tls-server-name", "temporal.test"],
  };
}

test("both sides speak mutual TLS with a stored API key, which no agent sees, and say what is wrong", async ({
  w,
  fleet,
  server,
}) => {
  const apiKey = "a-dummy-api-key";
  const { address, flags } = await guard(w, server, apiKey);
  const add = (user, name, key, ...more) =>
    user.start(
      [
        "agents",
        "add",
        name,
        "--protocol",
        "temporal",
        "--temporal",
        address,
        "--pool",
        fleet.pool,
        "--remote-agent",
        "fake",
        "--credential-stdin",
        ...more,
      ],
      { input: key },
    ).done;
  await add(w, "sure", apiKey, ...flags);
  await add(w, "wrong", "another-dummy-key", ...flags);
  await add(w, "nowhere", apiKey, ...flags, "--namespace", "nowhere");
  await add(w, "unsure", apiKey);

  const worker = fleet.machine();
  worker.env.KEY = "another-dummy-key";
  await expect(worker.serve(address, fleet.pool, 1, ...flags, "--credential-env", "KEY")).rejects.toThrow(
    /bad key.*Check the API key/,
  );
  await expect(worker.serve(address, fleet.pool, 1)).rejects.toThrow(/cannot be reached.*TLS/);
  await expect(worker.serve(server.address, fleet.pool, 1, "--namespace", "nowhere")).rejects.toThrow(
    /not found.*--namespace/,
  );
  worker.env.KEY = apiKey;
  await worker.serve(address, fleet.pool, 1, ...flags, "--credential-env", "KEY");
  expect((await w.json("run", "sure", [{ env: ["KEY"] }])).data.reply).toBe('{"KEY":null}');
  await worker.stop("SIGTERM");
  await add(worker, "stored", apiKey, ...flags);
  await worker.serve(address, fleet.pool, 1);
  expect((await w.json("run", "sure", "hi")).data.reply).toBe("hi");

  expect((await w.json("run", "wrong", "hi")).error.code).toBe("agent.auth_required");
  expect((await w.json("run", "nowhere", "hi")).error).toMatchObject({
    code: "config.invalid",
    message: expect.stringContaining("not found"),
  });
  expect(await w.json("run", "unsure", "hi")).toMatchObject({
    code: 75,
    error: { message: expect.stringContaining("certificate") },
  });
  expect((await w.run("cancel", "unsure-1")).code).toBe(0);
  expect(readFileSync(`${w.home}/config.json`, "utf8")).not.toContain(apiKey);
});
