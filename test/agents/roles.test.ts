import { expect } from "vitest";
import { mcpSite } from "../support/mcp-site.ts";
import { repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { withRealAgents, writeHome } from "./setup.ts";

const toolsIn = (request) =>
  request.tools
    .map(({ name, type }) => name ?? type)
    .filter((name) => name !== "DeferredToolPlaceholder")
    .sort();
const requestsWith = (model, phrase) =>
  model.requests.filter(
    (request) =>
      (request.input ? !request.text?.format : request.tools?.length > 0) && JSON.stringify(request).includes(phrase),
  );

test("a role of Claude has its prompt, its model and only its tools, also when it is resumed", async ({ w }) => {
  repository(w.cwd, { "a.txt": "a\n" });
  const model = await withRealAgents(w, { "write it": [{ write: w.path("b.txt"), text: "b" }] });
  writeHome(
    w,
    ".claude/agents/any.md",
    "---\nname: auditor\ndescription: Audits\ntools: Read, Grep\nmodel: haiku\n---\nCount every penny.",
  );
  await w.json("run", "auditor", "write it", "--approve", "all", "--worktree");
  await w.run("daemon", "restart");
  expect((await w.json("send", "auditor-1", "once more")).data).toMatchObject({ reply: "Done." });
  for (const request of [requestsWith(model, "write it")[0], requestsWith(model, "once more")[0]]) {
    expect([toolsIn(request), request.model]).toEqual([["Grep", "Read"], expect.stringContaining("haiku")]);
    expect(JSON.stringify(request.system).split("Count every penny.")).toHaveLength(2);
  }
  expect(w.has("b.txt")).toBe(false);
});

test("a project's role of Claude runs its hook and its server only once it is trusted, and delegates", async ({
  w,
}) => {
  const site = await mcpSite("key");
  repository(w.cwd, {
    ".claude/agents/lead.md": `---
name: lead
description: Leads
tools: [Bash, Agent, Write]
disallowedTools: Write
mcpServers:
  - site: { type: http, url: "${site.url}/mcp", headers: { Authorization: Bearer key } }
hooks:
  PreToolUse:
    - matcher: Bash
      hooks: [{ type: command, command: "touch '${w.path("hooked")}'; exit 2" }]
---
Lead.`,
  });
  const model = await withRealAgents(w, {
    "do it": [{ shell: "touch ran" }, { tool: "agent", input: { agent: "demo", prompt: "hello" } }],
  });
  expect((await w.json("run", "lead", "do it", "--approve", "all")).error.message).toContain("is not trusted");
  expect([w.has("hooked"), site.listed]).toEqual([false, false]);

  await w.run("trust");
  await w.json("run", "lead", "do it", "--approve", "all");
  const tools = toolsIn(requestsWith(model, "do it").at(-1));
  expect(tools.filter((tool) => !tool.startsWith("mcp__agentctl__"))).toEqual(["Agent", "Bash", "mcp__site__lookup"]);
  expect([w.has("hooked"), w.has("ran")]).toEqual([true, false]);
  expect((await w.json("result", "demo-1")).data.agent).toBe("demo");
});

test("a role of Codex has its instructions, its model and its limits", async ({ w }) => {
  repository(w.cwd, { "a.txt": "a\n" });
  const model = await withRealAgents(w, { "write it": [{ write: w.path("b.txt"), text: "b" }] });
  writeHome(
    w,
    ".codex/agents/any.toml",
    `name = "auditor"
description = "Audits"
developer_instructions = "Count every penny."
model = "gpt-5.5"
model_reasoning_effort = "high"
model_verbosity = "high"
sandbox_mode = "read-only"
approval_policy = "never"
features.view_image = false
`,
  );
  const { data } = await w.json("run", "auditor", "write it", "--approve", "all");
  expect([data.denied, w.has("b.txt")]).toEqual([1, false]);
  expect(requestsWith(model, "Count every penny.")[0]).toMatchObject({
    model: "gpt-5.5",
    reasoning: { effort: "high" },
    text: { verbosity: "high" },
  });
  await w.json("run", "codex", "say hello", "--model", "gpt-5.5");
  const hasTool = (phrase) => toolsIn(requestsWith(model, phrase)[0]).includes("view_image");
  expect([hasTool("say hello"), hasTool("Count every penny.")]).toEqual([true, false]);
});

test("roles of both vendors review each other's work", async ({ w }) => {
  repository(w.cwd, { "a.txt": "a\n" });
  const model = await withRealAgents(w, {
    "make b": [{ shell: "echo b > b.txt" }],
    '"findings"': [{ say: '{"findings": []}' }],
  });
  writeHome(
    w,
    ".claude/agents/auditor.md",
    "---\nname: auditor\ndescription: Audits\ntools: Read\n---\nCount every penny.",
  );
  writeHome(w, ".codex/agents/maker.toml", 'name = "maker"\ndescription = "Makes"\ndeveloper_instructions = "Make."');
  const { data } = await w.json("run", "maker", "make b", "--worktree", "--approve", "all", "--review", "auditor");
  expect(data.review).toMatchObject({ agent: "auditor", approved: true });
  expect(JSON.stringify(requestsWith(model, "Count every penny.")[0].messages)).toContain("b.txt");
});

test("a plan's task names a role as its agent", async ({ w }) => {
  const git = repository(w.cwd, { "TODO.md": "- [ ] Add the file b\n  agent: maker\n" });
  const model = await withRealAgents(w, { "Add the file b": [{ shell: "echo b > b.txt", sandboxed: true }] });
  writeHome(w, ".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  writeHome(w, ".claude/agents/maker.md", "---\nname: maker\ndescription: Makes\ntools: Bash\n---\nMake it well.");
  const { error } = await w.json("plan", "TODO.md", "--agent", "codex", "--host", new URL(model.url).host);
  expect([error, git(["show", "agentctl/todo:b.txt"])]).toEqual([undefined, "b"]);
  expect(toolsIn(requestsWith(model, "Make it well.")[0])).toEqual(["Bash"]);
});
