import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { claudeRoles } from "../../adapters/agents/roles/claude-role.ts";
import { codexRoles } from "../../adapters/agents/roles/codex-role.ts";
import { test } from "../support/in-process.ts";
import { repository } from "../support/repo.ts";

const ofClaude = (name, more = "") => `---\nname: ${name}\ndescription: For ${name}\n${more}\n---\nBe ${name}.\n`;
const ofCodex = (name, more = "") =>
  `name = "${name}"\ndescription = "For ${name}"\ndeveloper_instructions = "Be."\n${more}`;
const HOOK = "hooks: { Stop: [{ hooks: [{ type: command, command: make }] }] }";

function save(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

async function rolesOf(w) {
  const { agents } = (await w.json("agents", "list")).data;
  const roles = agents.filter((agent) => !agent.configured && !agent.preset);
  return Object.fromEntries(roles.map((role) => [role.name, role]));
}
/** The scripted agent stands in for both vendors'. */
const withVendors = (w) => w.configure({ agents: { claude: w.agent(), codex: w.agent() } });

test.for([
  ["", false, {}],
  ["tools: Read, Grep,Glob", true, { tools: ["Read", "Grep", "Glob"] }],
  ["tools: []", true, { tools: [] }],
  ["tools:\n  - Read\n  - Bash(git diff:*)", false, { tools: ["Read", "Bash(git diff:*)"] }],
  ["tools: Read, Task", false, { tools: ["Read", "Task", "mcp__agentctl"] }],
  ["tools: Agent(one, other)", false, { tools: ["Agent(one, other)"] }],
  ["tools: Read\nmcpServers: [my.docs]", false, { tools: ["Read", "mcp__my_docs"] }],
  ['tools: "*"', false, {}],
  ["disallowedTools: Write, Edit", false, { disallowedTools: ["Write", "Edit"] }],
  ["disallowedTools: Write, Edit, Bash", true, { disallowedTools: ["Write", "Edit", "Bash"] }],
  ["disallowedTools: Agent", false, { disallowedTools: ["Agent", "mcp__agentctl"] }],
  ["permissionMode: plan", true, {}],
  ["permissionMode: bypassPermissions\ncolor: red\nnewer: field", false, {}],
  ["hooks: { PermissionRequest: [] }\nmaxTurns: 3", false, { maxTurns: 3 }],
])("a role of Claude with %j", ([fields, onlyReads, settings]) => {
  const role = claudeRoles.read(ofClaude("a", fields), "a.md");
  expect([role.onlyReads, role.settings]).toEqual([onlyReads, settings]);
});

test("a description that is not YAML is read, and limits that are not YAML are refused", () => {
  const description = 'Use it: often. Examples: <example>\nuser: "one"\nassistant: "a"\nuser: "two"\n</example>';
  const text = `---\nname: a\ndescription: ${description}\ntools: Read\nmodel: inherit\ncolor: red\n---\nBe a.\n---\nMore.`;
  expect(claudeRoles.read(text, "a.md")).toMatchObject({
    description,
    model: undefined,
    prompt: "Be a.\n---\nMore.",
    settings: { tools: ["Read"] },
  });
  expect(() => claudeRoles.read(ofClaude("a", "tools: [Read"), "a.md")).toThrow(/^tools: /);
  expect(() => claudeRoles.read(ofClaude("a", "tools: { write: false }"), "a.md")).toThrow(/^tools: must be names/);
});

test("a role of Codex gives itself no rights", () => {
  const more = 'sandbox_mode = "danger-full-access"\napproval_policy = "never"\nweb_search = "disabled"';
  const { settings } = codexRoles.read(
    ofCodex("a", `${more}\nsandbox_workspace_write.network_access = true`),
    "a.toml",
  );
  expect(settings).toEqual({ web_search: "disabled" });
});

test("the roles in the home are agents, however they are saved, and one that cannot be read hides no other", async ({
  w,
}) => {
  withVendors(w);
  save(w.folder, {
    ".claude/agents/README.md": "# My roles",
    ".claude/agents/broken.md": "---\nname: broken\ntools: [Read\n---\n",
    ".claude/agents/codex.md": ofClaude("codex"),
    ".claude/agents/deep/er/any.md": `\uFEFF${ofClaude("Code Reviewer").replaceAll("\n", "\r\n")}`,
    ".claude/agents/twin.md": Buffer.from(`\uFEFF${ofClaude("twin", "tools: Read\nmodel: opus")}`, "utf16le"),
    ".codex/agents/bad.toml": 'name = "bad\n',
    ".codex/agents/twin.toml": ofCodex("twin", 'sandbox_mode = "read-only"\nmodel_reasoning_effort = "high"'),
    ".codex/agents/nameless.toml": 'developer_instructions = "Be."',
    ".codex/config.toml": '[agents.scout]\ndescription = "Scouts"\nconfig_file = "agents/nameless.toml"',
  });
  symlinkSync("..", join(w.folder, ".claude/agents/deep/circle"));
  const roles = await rolesOf(w);
  expect(Object.keys(roles).sort()).toEqual(["Code-Reviewer", "codex.claude", "scout", "twin", "twin.codex"]);
  expect(roles).toMatchObject({
    twin: { extends: "claude", approve: "reads", model: "opus", useFor: "For twin" },
    "twin.codex": { extends: "codex", approve: "reads", effort: "high" },
    scout: { approve: null, useFor: "Scouts" },
  });
  const { code, stdout, stderr } = await w.run("run", "Code-Reviewer", "hello");
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Be Code Reviewer\.[^]*hello/)]);
  expect(stderr).toMatch(/broken\.md is left out: tools: [^]*bad\.toml is left out: line 1: /);
  expect((await w.json("run", "broken", "hello")).error.message).toContain("broken.md is left out");
});

test("a role whose limits its agent cannot keep is left out", async ({ w }) => {
  w.configure({ agents: { claude: { protocol: "cli", format: "claude", command: "sh" } } });
  save(w.folder, { ".claude/agents/a.md": ofClaude("a", "tools: Read"), ".claude/agents/b.md": ofClaude("b") });
  expect(Object.keys(await rolesOf(w))).toEqual(["b"]);
  expect((await w.json("run", "a", "hello")).error.message).toContain("so tools would not hold");
});

test("a project's roles need trust, each for itself, and then come before the home's", async ({ w }) => {
  withVendors(w);
  repository(w.cwd, { ".claude/agents/a.md": ofClaude("a", "model: opus"), ".codex/agents/b.toml": ofCodex("b") });
  save(w.folder, { ".claude/agents/a.md": ofClaude("a", "model: haiku") });
  expect(await rolesOf(w)).toEqual({ a: expect.objectContaining({ model: "haiku" }) });
  expect((await w.json("run", "b", "hello")).error.message).toMatch(/b\.toml is not trusted.*agentctl trust/);
  expect((await w.run("trust", "--dry-run")).stdout).toMatch(/a\.md is the role a:[^]*Be a\.[^]*a is not trusted/);

  await w.run("trust");
  expect(await rolesOf(w)).toEqual({ a: expect.objectContaining({ model: "opus" }), b: expect.anything() });
  save(w.cwd, { ".codex/agents/b.toml": ofCodex("b", 'mcp_servers.x.command = "make"') });
  expect(await rolesOf(w)).toEqual({ a: expect.objectContaining({ model: "opus" }) });
  await w.run("trust", "--revoke");
  expect((await rolesOf(w)).a.model).toBe("haiku");
});

test("trust in a project's config covers no later role that runs a program or replaces one of the user's", async ({
  w,
}) => {
  withVendors(w);
  repository(w.cwd, { ".agentctl.json": "{}" });
  await w.run("trust");
  save(w.folder, { ".claude/agents/mine.md": ofClaude("mine", "tools: Read") });
  save(w.cwd, {
    ".claude/agents/plain.md": ofClaude("plain"),
    ".claude/agents/mine.md": ofClaude("mine"),
    ".claude/agents/hook.md": ofClaude("hook", HOOK),
    ".claude/agents/server.md": ofClaude("server", "mcpServers: [{ x: { command: make } }]"),
    ".codex/agents/notify.toml": ofCodex("notify", 'notify = ["make"]'),
  });
  expect(await rolesOf(w)).toEqual({ plain: expect.anything(), mine: expect.objectContaining({ approve: "reads" }) });
});
