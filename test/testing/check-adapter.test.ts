import { once } from "node:events";
import { describe, expect } from "vitest";
import { checkAdapter, script, scriptedAgent } from "../../src/testing/index.ts";
import { NODE_FLAGS } from "../support/snapshot.js";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

const steps = (...list) => JSON.stringify(list);
const said = { say: "hi" };

describe("our own adapters pass", () => {
  test("acp", async ({ w }) => {
    const prompts = {
      reply: "hi",
      hang: steps(said, { hang: true }),
      ask: steps({ ask: "make" }),
      fail: steps({ fail: "No" }),
      crash: steps({ exit: 1 }),
    };
    expect(await checkAdapter(w.agent(), { prompts, timeout: "1m" })).toContain("crash → ask → allow → reply");
  });

  test("scv", async ({ w }) => {
    const agent = { ...w.agent(), protocol: "scv", args: [...NODE_FLAGS, `${ROOT}fixtures/fake-scv/server.js`] };
    const fail = steps({ end: "turn.failed", code: "provider_error", message: "No" });
    const prompts = { reply: "hi", hang: steps(said, { hang: true }), ask: steps({ ask: "make", tell: true }), fail };
    expect(await checkAdapter(agent, { prompts, timeout: "1m" })).toContain("ask → deny → reply");
  });

  const OUTPUT = {
    claude: [
      { session_id: "id", type: "assistant", message: { id: "m", content: [{ type: "text", text: "hi" }] } },
      { type: "result", subtype: "success" },
    ],
    codex: [
      { type: "item.completed", item: { id: "m", type: "agent_message", text: "hi" } },
      { type: "turn.completed" },
    ],
    gemini: [
      { type: "message", role: "assistant", content: "hi" },
      { type: "result", status: "success" },
    ],
    text: ["hi"],
  };
  test.for(Object.entries(OUTPUT))("cli, as %s", async ([format, print], { w }) => {
    const agent = { ...w.agent(), protocol: "cli", format, args: [...NODE_FLAGS, `${ROOT}fixtures/fake-cli/cli.js`] };
    const prompts = {
      reply: steps({ print }),
      hang: steps({ print: print.slice(0, 1), stay: true }),
      crash: steps({ exit: 1 }),
    };
    expect(await checkAdapter(agent, { prompts, timeout: "1m" })).toContain("hang → cancel → reply");
  });

  test("a function", async () => {
    const prompts = {
      reply: "hi",
      hang: script(said, { hang: true }),
      ask: script({ ask: "make" }),
      fail: script({ fail: "No" }),
    };
    expect((await checkAdapter(scriptedAgent, { prompts })).length).toBeGreaterThan(15);
  });
});

test.for([
  [
    "ignores a cancel",
    { hang: ({ say }) => (say("hi"), new Promise(() => {})) },
    "hang → cancel → reply: it did not stop by itself",
  ],
  ["streams nothing", { hang: ({ signal }) => once(signal, "abort") }, "no text came while the turn ran"],
  [
    "takes a no for a yes",
    { ask: ({ ask }) => ask({ kind: "edit", title: "Edit" }).then(() => "Done") },
    "the same to a yes and a no",
  ],
  ["never asks", { ask: () => "Done" }, "it did not ask"],
  ["hides a failure", { fail: () => "Error: no" }, "should be failed, but is completed"],
])("an agent that %s fails", async ([, behaviour, complaint]) => {
  const prompts = Object.fromEntries(["reply", ...Object.keys(behaviour)].map((name) => [name, name]));
  const agent = (turn) => behaviour[turn.prompt]?.(turn) ?? "hi";
  await expect(checkAdapter(agent, { prompts, timeout: "500ms" })).rejects.toThrow(complaint);
});
