import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../../support/sandbox.ts";
import { withAllAgents } from "./setup.ts";

test.for(["gemini", "opencode", "qwen", "copilot", "claude-cli", "codex-cli"])(
  "%s works, delegates and resumes in a sandbox, with no question about a host",
  async (agent, { w }) => {
    const { requests } = await withAllAgents(w, {
      "make one": [
        { shell: `touch one; touch ${w.folder}/outside`, sandboxed: true },
        { tool: "agent", input: { agent: "fake", prompt: "from above" } },
        (result) => ({ say: `Heard it: ${result.includes("from above")}.` }),
      ],
    });
    w.configure({ limits: { stopGrace: "2s" } });
    const first = await w.json("run", agent, "make one", "--sandbox", "--approve", "all", "--name", "it");
    expect([first.error, first.data.denials, first.data.reply]).toEqual([undefined, undefined, "Heard it: true."]);
    expect([w.has("one"), existsSync(join(w.folder, "outside"))]).toEqual([true, false]);
    await w.run("daemon", "restart");
    const second = await w.json("send", "it", "and again");
    expect([second.error, second.data.denials]).toEqual([undefined, undefined]);
    expect(requests.some((body) => /Heard it.*and again/.test(JSON.stringify(body)))).toBe(true);
  },
);
