import { writeFileSync } from "node:fs";
import { createConnection } from "node:net";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { VERSION } from "../../adapters/wire/version.ts";
import { connect } from "../../fixtures/scripted-agent/rpc.js";
import { versionOfSources } from "../../scripts/source-version.js";
import { installOtherVersion, OTHER } from "../support/other-version.js";
import { test } from "../support/pair.ts";

const versionOfDaemon = async (w) => (await w.json("daemon", "status")).data.version;
const refusal = (words) => ({ code: 75, stderr: expect.stringMatching(words) });

async function greetAs(w, version) {
  const socket = createConnection(join(w.home, "run/socket")).on("error", () => {});
  const peer = connect(socket, socket);
  await peer.request("hello", { version, pid: process.pid, env: {} });
  return { request: (method) => peer.request(method, {}), [Symbol.dispose]: () => socket.destroy() };
}

test("the version follows the sources, and neither their line endings nor stray files", ({ w }) => {
  w.write("package.json", '{"version": "1.2.3"}');
  const after = (file, text) => (w.write(file, text), versionOfSources(w.cwd));
  const first = after("src/a.ts", "one\ntwo\n");
  expect(first).toMatch(/^1\.2\.3\+\w{10}$/);
  expect([after("src/a.ts", "one\r\ntwo\r\n"), after("src/.DS_Store", "x")]).toEqual([first, first]);
  expect(new Set([first, after("src/a.ts", "one\n"), after("adapters/deep/b.ts", "")]).size).toBe(3);
});

test("a daemon serves no caller of another version, but stops for one", async ({ w }) => {
  await w.run("daemon", "start");
  using caller = await greetAs(w, OTHER);
  for (const method of ["list", "startAndFollow", "web.status"])
    expect(await caller.request(method)).toMatchObject({ error: { data: { code: "daemon.version" } } });
  expect(await caller.request("daemon.stop")).toEqual({});
  await expect.poll(() => w.processes()).toEqual([]);
});

describe("a daemon of another version", () => {
  test("is replaced while idle, by several commands at once, and its conversations go on", async ({ w }) => {
    await installOtherVersion(w).run("run", "fake", "hi");
    expect(await versionOfDaemon(w)).toBe(OTHER);
    const [sent, listed] = await Promise.all([w.json("send", "fake-1", [{ history: true }]), w.run("ps")]);
    expect([sent.data?.reply, listed.code, await versionOfDaemon(w)]).toEqual(["2 prompts", 0, VERSION]);
  });

  test("stays while a job is under way, and can be restarted all the same", async ({ w }) => {
    const other = installOtherVersion(w);
    await other.run("run", "fake", [{ hang: true }], "--background");
    expect(await w.run("run", "fake", "hi")).toMatchObject(refusal(/jobs are under way.*daemon restart --when-idle/));
    expect((await other.run("ps")).stdout).not.toContain("fake-2");
    expect((await w.json("daemon", "restart")).data.version).toBe(VERSION);
  });

  test("stays for a conversation that cannot resume, a page, and a program that is connected", async ({ w }) => {
    const other = installOtherVersion(w);
    w.configure({ agents: { fake: w.agent({ resume: false }) } });
    await other.run("run", "fake", "hi");
    expect(await w.run("ps")).toMatchObject(refusal("fake-1 would be lost"));
    await other.run("close", "fake-1");
    await other.run("web", "--port", "0");
    expect(await w.run("ps")).toMatchObject(refusal("serves the page"));
    await other.run("web", "stop");
    {
      using _ = await greetAs(w, OTHER);
      expect(await w.run("ps")).toMatchObject(refusal("other programs are connected"));
    }
    expect((await w.json("daemon", "start")).data).toMatchObject({ version: VERSION, reused: false });
  });

  test("stays if a service manager runs it", async ({ w }) => {
    const service = w.start(["daemon", "start", "--foreground"], installOtherVersion(w));
    await expect.poll(() => versionOfDaemon(w)).toBe(OTHER);
    expect(await w.run("ps")).toMatchObject(refusal("where it was started"));
    process.kill(await w.daemonPid(), "SIGTERM");
    await service.done;
  });

  test("stays if the caller has outlived its own installation", async ({ w }) => {
    const other = installOtherVersion(w);
    writeFileSync(join(other.folder, "dist/build.json"), JSON.stringify({ version: VERSION }));
    const { pid } = (await w.json("daemon", "start")).data;
    expect(await other.run("ps")).toMatchObject(refusal("start the program again"));
    expect(await w.daemonPid()).toBe(pid);
  });
});

test("a host of another version gets no job, and one that it has is followed through its upgrade", async ({
  w,
  host,
}) => {
  const id = await w.background("run", "far", [{ say: "begun" }, { hang: true }]);
  await expect.poll(async () => (await w.json("result", id)).data.reply).toBe("begun");
  await installOtherVersion(host).run("daemon", "restart");
  expect((await w.json("wait", id)).data.status).toBe("interrupted");
  expect((await w.json("run", "far", "hi")).error).toMatchObject({
    code: "daemon.version",
    message: expect.stringMatching(/runs agentctl 0\.0\.1\+other.*Nothing has run/),
  });
  await host.run("daemon", "restart");
  expect((await host.json("ps", "--all")).data.jobs).toHaveLength(1);
});
