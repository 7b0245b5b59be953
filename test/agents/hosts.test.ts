import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Editor, text } from "../support/editor.ts";
import { repository } from "../support/repo.ts";
import { delegate, test } from "../support/test.ts";
import { BIN, ROOT } from "../support/workspace.js";
import { withRealAgents } from "./setup.ts";

const CLAUDE = join(
  ROOT,
  `fixtures/real-agents/node_modules/@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`,
);
const HOSTS = {
  claude: ["-p", "hand it over", "--allowedTools", "mcp__agentctl,Bash"],
  codex: ["exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "hand it over"],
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

test("Codex reads what `setup` wrote as it was meant, also after a second time", async ({ w }) => {
  await withRealAgents(w, {});
  const folder = join(w.folder, `it's "my" $HOME\\ é`);
  mkdirSync(folder);
  const sh = (line) => w.start([], { program: ["sh", "-c", line], input: "" }).done;
  const PATH = `${folder}:${w.env.PATH}`;
  for (const env of [{}, { PATH }]) {
    const added = await sh((await w.start(["setup", "codex"], { env }).done).stdout);
    expect(added.code, added.stderr).toBe(0);
  }
  expect(JSON.parse((await sh("codex mcp get agentctl --json")).stdout).transport).toMatchObject({
    args: [BIN, "mcp"],
    env: { PATH },
  });
  expect(readFileSync(join(w.folder, ".codex/config.toml"), "utf8")).toMatch(
    /model_provider = "fake".*required = true/s,
  );
});

test.for([
  ["claude", []],
  ["codex", [expect.stringContaining('codex began this turn under "all", and may act on that without asking')]],
])(
  "an editor with the system's PATH runs %s, tightens its turn, and sees the work",
  async ([name, warnings], { w }) => {
    repository(w.cwd, { "C#/Main.cs": "class Main {}\n" });
    let editor;
    const model = await withRealAgents(w, {
      "write two": [
        { write: w.path("first.txt"), text: "one" },
        async () => (await editor.choose("approve", "reads"), { write: w.path("second.txt"), text: "two" }),
      ],
      "write a third": [{ write: w.path("third.txt"), text: "three" }],
    });
    const { command, args, env } = JSON.parse((await w.run("setup", "zed")).stdout).agent_servers.agentctl;
    editor = await Editor.session(w, {
      program: [command, args[0]],
      args: ["--agent", name, "--check", "test -e first.txt"],
      env: { PATH: "/usr/bin:/bin", ...env },
    });
    await editor.choose("approve", "all");
    const link = { type: "resource_link", name: "Main.cs", uri: `file://${w.cwd}/C#/Main.cs?column=5#L1:1` };
    const answer = await editor.request("session/prompt", {
      sessionId: editor.sessionId,
      prompt: [...text("write two"), link],
    });
    const titles = (id) =>
      editor.updates("tool_call").flatMap(({ toolCallId, title }) => (id.test(toolCallId) ? title : []));
    const wroteSecond = warnings.length > 0;
    expect([answer, titles(/\/mode-/), w.has("second.txt"), titles(/\/(check|changes)$/)]).toEqual([
      { stopReason: "end_turn" },
      warnings,
      wroteSecond,
      ["Check passed: test -e first.txt", wroteSecond ? "Changed 2 files +2 -0" : "Changed 1 file +1 -0"],
    ]);
    expect(JSON.stringify(model.requests)).toContain(`file://${w.cwd}/C%23/Main.cs?column=5#L1:1`);
    await editor.prompt("write a third");
    expect([w.has("third.txt"), (await w.json("result", editor.sessionId)).data.denied]).toEqual([false, 1]);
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
