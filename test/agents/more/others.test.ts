import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test as sandboxTest } from "../../support/sandbox.ts";
import { test } from "../../support/test.ts";
import { PATIENCE } from "../setup.ts";
import { withGateway, withSignedIn, withSignedOut } from "./other-setup.ts";

const HELLO = { ok: true, data: { reply: "Hello from the fake model." } };
const OTHER_MODEL = { droid: "custom:other", goose: "gpt-4o", grok: "other", kimi: "other", pi: "fake/other" };

/** Pi has no MCP client. */
const delegation = (agent) => [
  agent === "pi"
    ? { shell: "agentctl run fake 'from above'" }
    : { tool: "agent", input: { agent: "fake", prompt: "from above" } },
  (result) => ({ say: result.includes("from above") ? "Heard it: true." : result }),
];

const scriptsFor = (w, agent) => ({
  "greet me": [{ say: "Hello from the fake model." }],
  "make one": [{ shell: "cp /dev/null one" }],
  "make two": [{ shell: "cp /dev/null two" }],
  "write three": [{ write: w.path("three"), text: "3" }],
  "look around": [{ shell: "ls -la | head" }],
  "take your time": [{ shell: "touch running; tail -f /dev/null" }],
  "hand it on": delegation(agent),
  "break down": [{ status: 400 }],
});

const send = (w, ...args) => w.json("send", "it", ...args);

describe.for(Object.keys(OTHER_MODEL))("%s", (agent) => {
  test("replies, resumes, delegates, fails when its model does, takes a model, and is cancelled", async ({ w }) => {
    const { requests } = await withSignedIn(w, agent, scriptsFor(w, agent));
    expect(await w.json("run", agent, "greet me", "--name", "it")).toMatchObject(HELLO);
    await w.run("daemon", "restart");
    expect(await send(w, "greet me again")).toMatchObject(HELLO);
    expect(requests.some((body) => /Hello from the fake model.*greet me again/.test(JSON.stringify(body)))).toBe(true);

    expect(await send(w, "hand it on", "--approve", "none")).toMatchObject({
      ok: true,
      data: { denied: 0, reply: "Heard it: true." },
    });
    expect((await w.json("ps", "--all")).data.jobs.at(-1)).toMatchObject({ agent: "fake", depth: 2 });
    expect(await send(w, "break down")).toMatchObject({
      code: 1,
      error: { message: expect.stringContaining("The fake model refused") },
    });
    expect(await send(w, "greet me", "--model", OTHER_MODEL[agent])).toMatchObject(HELLO);
    expect(requests.map(({ model }) => model)).toContain(OTHER_MODEL[agent].replace(/.*[:/]/, ""));

    await w.background("send", "it", "take your time", "--approve", "all");
    await expect.poll(() => w.has("running"), PATIENCE).toBe(true);
    expect((await w.json("cancel", "it")).data.jobs).toMatchObject([{ status: "cancelled" }]);
    expect(await w.processes()).toEqual([await w.daemonPid()]);
  });

  test("says how to sign in", async ({ w }) => {
    await withSignedOut(w, agent);
    expect((await w.json("run", agent, "greet me")).error).toMatchObject({
      code: "agent.auth_required",
      message: expect.stringContaining(`To sign in, run \`${agent}`),
    });
  });

  sandboxTest("works, delegates and resumes in a sandbox, with no question about a host", async ({ w }) => {
    const { requests, url } = await withSignedIn(w, agent, {
      "make one": [{ shell: `touch one; touch ${w.folder}/outside` }, ...delegation(agent)],
    });
    w.configure({ limits: { stopGrace: "2s" }, sandbox: { hosts: [new URL(url).host] } });
    const first = await w.json("run", agent, "make one", "--sandbox", "--approve", "all", "--name", "it");
    expect([first.error, first.data.denials, first.data.reply]).toEqual([undefined, undefined, "Heard it: true."]);
    expect([w.has("one"), existsSync(join(w.folder, "outside"))]).toEqual([true, false]);
    await w.run("daemon", "restart");
    const second = await send(w, "and again");
    expect([second.error, second.data.denials]).toEqual([undefined, undefined]);
    expect(requests.some((body) => /Heard it.*and again/.test(JSON.stringify(body)))).toBe(true);
  });
});

test.for(["droid", "goose", "grok", "kimi"])(
  "%s asks once for a command, and its requests are ruled by what they would do",
  async (agent, { w }) => {
    await withSignedIn(w, agent, scriptsFor(w, agent));
    const pending = async () => (await w.json("approvals")).data.approvals;
    const id = await w.background("run", agent, "make one", "--name", "it");
    await expect.poll(pending, PATIENCE).toMatchObject([{ summary: "[it depth 1] cp /dev/null one" }]);
    await w.run("approve", (await pending())[0].id);
    expect([(await w.run("wait", id)).code, w.has("one")]).toEqual([0, true]);

    // A resume is where agents forget their mode.
    await w.run("daemon", "restart");
    for (const prompt of ["make two", "write three"])
      expect((await send(w, prompt, "--approve", "none")).data.denied).toBe(1);
    expect([w.has("two"), w.has("three")]).toEqual([false, false]);
    expect([(await send(w, "write three", "--approve", "edits")).data.denied, w.has("three")]).toEqual([0, true]);
    expect((await send(w, "look around", "--approve", "reads")).data.denied).toBe(0);
  },
);

test("openclaw replies through its gateway, resumes, and fails when its model does", async ({ w }) => {
  const { requests, stop } = await withGateway(w, scriptsFor(w, "openclaw"));
  expect(await w.json("run", "openclaw", "greet me", "--name", "it")).toMatchObject(HELLO);
  await w.run("daemon", "restart");
  expect(await send(w, "greet me again")).toMatchObject(HELLO);
  expect(requests.some((body) => /Hello from the fake model.*greet me again/.test(JSON.stringify(body)))).toBe(true);
  expect((await send(w, "break down")).error).toMatchObject({ code: "agent.failed" });
  await stop();
});
