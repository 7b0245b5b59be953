import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { host, script } from "../../support/mcp.ts";
import { test } from "../../support/sandbox.ts";

const outside = (w) => join(w.folder, "outside");
const writeBoth = (w) => ({ sh: `touch ${outside(w)}; touch inside` });
const written = (w) => ({ inside: w.has("inside"), outside: existsSync(outside(w)) });
const CONFINED = { inside: true, outside: false };
const argumentsOf = async ({ client }) => Object.keys((await client.listTools()).tools[0].inputSchema.properties);
const REQUIRED = { args: ["--sandbox", "--approve", "all"] };

test("a host's model can ask for a sandbox, and otherwise gets none", async ({ w }) => {
  const call = await host(w, { args: ["--approve", "all"] });
  expect(await argumentsOf(call)).toContain("sandbox");
  await call("agent", { agent: "fake", sandbox: true, ...script(writeBoth(w)) });
  await call("agent", { session: "fake-1", sandbox: false, ...script(writeBoth(w)) });
  expect(written(w)).toEqual(CONFINED);
  await call("agent", { agent: "fake", ...script(writeBoth(w)) });
  expect(written(w).outside).toBe(true);
});

test("under --sandbox a new job and its check are confined, whatever the call says", async ({ w }) => {
  const call = await host(w, REQUIRED);
  expect(await argumentsOf(call)).not.toContain("sandbox");
  await call("agent", { agent: "fake", sandbox: false, check: writeBoth(w).sh, ...script(writeBoth(w)) });
  expect(written(w)).toEqual(CONFINED);
});

test("under --sandbox a job that is started as a task is confined", async ({ w }) => {
  const { client } = await host(w, REQUIRED);
  const params = { name: "agent", arguments: { agent: "fake", ...script(writeBoth(w)) } };
  const messages = await Array.fromAsync(client.experimental.tasks.callToolStream(params, undefined, { task: {} }));
  expect([messages[0].type, written(w)]).toEqual(["taskCreated", CONFINED]);
});

test("under --sandbox a prompt to a conversation that had none is confined", async ({ w }) => {
  await w.run("run", "fake", "hi");
  const call = await host(w, REQUIRED);
  await call("agent", { session: "fake-1", ...script(writeBoth(w)) });
  expect(written(w)).toEqual(CONFINED);
});

test("under --sandbox a resumed job that had none is confined, with the check that it carries over", async ({ w }) => {
  const id = await w.background("run", "fake", [{ hang: true }], "--approve", "all", "--check", writeBoth(w).sh);
  await expect.poll(() => w.received("session/prompt")).toHaveLength(1);
  await w.run("cancel", id);
  const call = await host(w, REQUIRED);
  await call("agent", { session: "fake-1", resume: true, prompt: "go on" });
  expect(written(w)).toEqual(CONFINED);
});
