import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { delegate, test } from "../support/test.ts";
import { BIN, ROOT } from "../support/workspace.js";
import { withRealAgents } from "./setup.ts";

const CLAUDE = join(
  ROOT,
  `fixtures/real-agents/node_modules/@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`,
);
const HOSTS = {
  claude: ["-p", "hand it over", "--allowedTools", "mcp__agentctl,Bash"],
  // Unless a server is required, Codex waits a second for it, and a busy machine takes longer.
  codex: [
    "exec",
    "-c",
    "mcp_servers.agentctl.required=true",
    "--skip-git-repo-check",
    "--dangerously-bypass-approvals-and-sandbox",
    "hand it over",
  ],
};

test.for(Object.keys(HOSTS))(
  "%s, connected by `setup`, delegates, and its shell cannot approve",
  async (name, { w }) => {
    const results = [];
    const noting = (step) => (result) => (results.push(result), step(result));
    await withRealAgents(w, {
      "hand it over": [
        { tool: "agent", input: { agent: "fake", prompt: "an echo" } },
        noting(() => ({
          tool: "agent",
          input: { agent: "fake", prompt: JSON.stringify([{ ask: "make" }]), background: true },
        })),
        {
          shell:
            'PATH=~/bin:$PATH; until id=$(agentctl approvals | grep -om1 "approval-[0-9a-f]*"); do sleep 0.1; done; agentctl approve $id 2>&1',
          sandboxed: true,
        },
        noting(() => ({ say: "Done." })),
      ],
    });
    w.configure();
    symlinkSync(CLAUDE, join(w.folder, "bin/claude"));
    symlinkSync(BIN, join(w.folder, "bin/agentctl"));
    const added = await w.start([], { program: ["sh", "-c", (await w.run("setup", name)).stdout], input: "" }).done;
    expect(added.code, added.stderr).toBe(0);

    const { code, stderr } = await w.start(HOSTS[name], { program: [name], input: "" }).done;
    expect([code, ...results], stderr).toEqual([
      0,
      expect.stringMatching(/completed.*an echo/s),
      expect.stringContaining("is for a person to answer"),
    ]);
  },
);

test("acpx runs a tree through `agentctl acp`, and finds its session again", async ({ w }) => {
  const program = [process.execPath, join(ROOT, "fixtures/acpx/node_modules/acpx/dist/cli.js")];
  const options = ["--agent", `${process.execPath} ${BIN} acp`, "--approve-all", "--format", "quiet", "--ttl", "1"];
  async function acpx(...args) {
    const { code, stdout, stderr } = await w.start([...options, ...args], { program, input: "" }).done;
    expect(code, stderr).toBe(0);
    return stdout.trim();
  }
  expect(await acpx("exec", [delegate([{ ask: "make" }])])).toBe("completed(allow_once;);");
  await acpx("sessions", "new");
  expect(await acpx("prompt", "hello")).toBe("hello");
  // acpx lets go of its agent before it stops listening, and refuses a prompt that comes in between.
  const isAcpx = (pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("acpx/dist");
  await expect.poll(async () => (await w.processes()).filter(isAcpx)).toEqual([]);
  await expect.poll(async () => (await w.json("ps")).data.conversations.some(({ attached }) => attached)).toBe(false);
  expect(await acpx("prompt", [{ history: true }])).toBe("2 prompts");
});
