import { expect } from "vitest";
import { test } from "../support/in-process.ts";

const PLUGIN = `import { writeFileSync } from "node:fs";
writeFileSync(new URL("loaded", import.meta.url), "");
export default { agents: { shout: ({ prompt }) => prompt.toUpperCase(), copy: { protocol: "cli", command: "cat" } } };`;
const states = async (w) => (await w.json("plugins", "list")).data.plugins.map(({ state }) => state);

test("a project grants nothing until it is trusted, and nothing after it or its plugin has changed", async ({ w }) => {
  w.useRealDaemon();
  const project = JSON.stringify({
    plugins: ["./plugin.mjs"],
    rules: [{ kind: "execute", match: "make", action: "allow" }],
  });
  const asks = async () => (await w.json("run", "fake", [{ ask: "make" }])).data.reply;
  w.write(".agentctl.json", project);
  w.write("plugin.mjs", PLUGIN);
  expect((await w.spawn(["trust", "--dry-run"]).done).stdout).toContain(project);
  expect([await asks(), await states(w), w.has("loaded")]).toEqual(["reject_once;", ["untrusted"], false]);
  const { url, token } = (await w.json("web", "--port", "0")).data;
  const listed = await (await fetch(`${url}/api/v1/plugins`, { headers: { authorization: `Bearer ${token}` } })).json();
  expect(listed.plugins[0].reason).toContain("is not trusted");
  expect((await w.json("run", "fake", [{ cli: ["trust"] }])).data.reply).toBe("3 access.denied;");

  for (const withdraw of [
    () => w.write(".agentctl.json", `${project} `),
    () => w.write("plugin.mjs", `${PLUGIN} `),
    () => w.spawn(["trust", "--revoke"]).done,
  ]) {
    await w.run("trust");
    expect([await asks(), (await w.json("run", "shout", "hi")).data.reply]).toEqual(["allow_once;", "HI"]);
    await withdraw();
    expect([await asks(), (await w.json("run", "shout", "hi")).error.code]).toEqual(["reject_once;", "agent.unknown"]);
  }
});

test("the user's plugins add adapters and presets, and a broken one fails alone", async ({ w }) => {
  w.useRealProcesses();
  expect((await w.run("plugins", "list")).stdout).toContain("None loads");
  const broken = ["throw new Error('no')", "export default 1", "export default {agents: {x: {comand: 1}}}", "{{"];
  const plugins = [
    ...broken.map((code, index) => w.write(`${index}.mjs`, code)),
    "missing",
    w.write("plugin.mjs", PLUGIN),
  ];
  w.configure({ plugins, agents: { copy: { useFor: "copies" }, x: { useFor: "nothing" } } });
  expect(await states(w)).toEqual([...Array(5).fill("failed"), "loaded"]);
  expect(await w.run("run", "copy", "hi")).toMatchObject({
    code: 0,
    stdout: "hi\n",
    stderr: expect.stringContaining("did not load"),
  });
  expect((await w.json("agents", "list")).data.agents.map(({ name, useFor }) => [name, useFor])).toEqual([
    ["shout", null],
    ["copy", "copies"],
    ["fake", null],
  ]);
});
