import { describe, expect } from "vitest";
import { PRESETS } from "../../adapters/agents/presets/index.ts";
import { readAgentRules } from "../../src/core/jobs/admission/agent-rules.ts";
import { rulingOn } from "../../src/core/policy/ruling.ts";
import { test } from "../support/in-process.ts";

const run = (command) => ({ kind: "execute", command });
const edit = (path) => ({ kind: "edit", paths: [path] });
const fetching = (url) => ({ kind: "fetch", input: { url } });

function read(w, name, file, text) {
  w.write(file, text);
  const agent = { name, quirks: PRESETS[name].quirks, entry: {}, env: {}, unsetEnv: [] };
  return readAgentRules({ agent, cwd: w.cwd, root: w.cwd, env: { HOME: w.folder } });
}

function answer(w, rules, request) {
  const whole = { title: "", command: null, paths: [], input: null, content: [], ...request };
  const policy = { approve: "all", rules, roots: [w.cwd], cwd: w.cwd, searchPath: "/usr/bin:/bin" };
  return rulingOn(whole, policy).verdict?.answer ?? "ask";
}

const claude = (w, permissions) =>
  read(w, "claude", ".claude/settings.json", `\uFEFF${JSON.stringify({ permissions })}`);

test.for([
  ["Bash(git push:*)", run("cd a && sudo git push -f"), run("git pushy")],
  ["Bash(git * main)", run("git checkout main"), run("git checkout other")],
  ["Bash(npm run build)", run("npm run build"), run("npm run build:docs")],
  ["Bash", run("ls"), edit("a")],
  ["Edit(/docs/**)", edit("docs/a/b.md"), edit("src/docs/b.md")],
  ["Edit(*.lock)", { kind: "delete", paths: ["deep/a.lock"] }, edit("a.locks")],
  ["Edit(//etc/**)", edit("/etc/hosts"), edit("etc/hosts")],
  ["Read(./.env)", run("cat .env"), run("git diff")],
  ["WebFetch(domain:*.test)", fetching("https://a.test:1/b"), fetching("https://example.com/a.test")],
  ["WebFetch", fetching("https://a.test"), { kind: "execute", command: "npm ci", alsoKinds: ["fetch"] }],
  ["mcp__mail", { kind: "other", tool: "mcp__mail__send" }, { kind: "other", tool: "mcp__mailbox__list" }],
])("Claude's rule %s covers %j, and not %j", ([rule, covered, other], { w }) => {
  for (const action of ["deny", "ask"]) {
    const { rules } = claude(w, { [action]: [rule], allow: ["Bash"] });
    if (action === "deny" || !rule.startsWith("Read")) expect(answer(w, rules, covered)).toBe(action);
    expect(answer(w, rules, other)).toBe("allow");
  }
});

test("Codex's rules are read with their alternatives and comments, and those that allow are left out", ({ w }) => {
  const text = `# prefix_rule(["ls"], decision="forbidden")\r
prefix_rule(\r
    pattern = ["git", ["push", 'reset']],  # "both" (really)\r
    decision = "forbidden",\r
    justification = "Use a pull request (please) # always",\r
    match = [["git", "push"]],\r
)\r
prefix_rule(["rm"], decision="prompt")\r
prefix_rule(pattern=["make"], decision="allow")\r
`;
  const { rules, notices } = read(w, "codex", "../.codex/rules/default.rules", text);
  const answers = ["git reset --hard", "git pull", "rm a", "ls", "make"].map((line) => answer(w, rules, run(line)));
  expect([answers, notices]).toEqual([["deny", "allow", "ask", "allow", "allow"], []]);
});

test("Gemini's policies are read, and one that goes by arguments is put to a person", ({ w }) => {
  const rule = (fields) => `[[rule]]\npriority = 1\ndecision = "deny"\n${fields}\n`;
  const text = [
    'toolName = "run_shell_command"\ncommandPrefix = ["git push", "rm"]',
    'toolName = "run_shell_command"\ncommandRegex = "npm (publish|login)"',
    'toolName = ["write_file", "replace"]\nargsPattern = "secret"',
    'toolName = "web_fetch"\nmodes = ["plan"]',
  ];
  const { rules } = read(w, "gemini", "../.gemini/policies/mine.toml", text.map(rule).join(""));
  const requests = [run("git push"), run("npm login"), run("npm test"), edit("a"), fetching("https://a.test")];
  expect(requests.map((request) => answer(w, rules, request))).toEqual(["deny", "deny", "allow", "ask", "allow"]);
});

describe("a notice names", () => {
  test.for([
    ["claude", ".claude/settings.json", '{"permissions": {"deny": ["Agent(Explore)"]}}', "Agent(Explore)"],
    ["claude", ".claude/settings.json", '{"permissions": ', "settings.json, which cannot be read"],
    ["codex", ".codex/rules/a.rules", '[prefix_rule([one], decision="forbidden") for one in ["a"]]', "is computed"],
    ["codex", ".codex/rules/a.rules", 'prefix_rule(pattern=GIT + ["push"], decision="prompt")', "computed pattern"],
    ["gemini", ".gemini/policies/a.toml", '[[rule]]\nmcpName = "mail"\ndecision = "deny"', "mail"],
  ])("what cannot be carried over from %s's %s: %s", ([agent, file, text, named], { w }) => {
    expect(read(w, agent, file, text)).toEqual({ rules: [], notices: [expect.stringContaining(named)] });
  });
});

test.for([
  ["secrets/", "secrets/k.pem", "secretsx/k.pem"],
  ["secrets", "a/secrets/b/k.pem", "a/secrets.txt"],
  ["*.pem", "secrets/k.pem", "secrets/k.pub"],
  ["a/secrets", "a/secrets/k.pem", "b/a/secrets/k.pem"],
])("the config's deny rule for %s covers %s and not %s, as in .gitignore", ([match, covered, other], { w }) => {
  const rules = [{ kind: "edit", action: "deny", match }];
  expect([covered, other].map((path) => answer(w, rules, edit(path)))).toEqual(["deny", "allow"]);
});
