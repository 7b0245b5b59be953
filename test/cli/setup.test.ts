import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { HOSTS } from "../../src/cli/setup/hosts.ts";
import { Editor } from "../support/editor.ts";
import { test } from "../support/test.ts";
import { BIN, launcher, ROOT } from "../support/workspace.js";

test.for([
  ["zed", ({ agent_servers: { agentctl } }) => [agentctl.command, ...agentctl.args]],
  ["opencode", ({ mcp }) => mcp.agentctl.command],
])("the snippet for %s names a command that answers", async ([name, commandIn], { w }) => {
  const { stdout, stderr } = await w.run("setup", name);
  const hello = { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 1 } };
  const answer = await w.start([], { program: commandIn(JSON.parse(stdout)), input: JSON.stringify(hello) }).done;
  expect([answer.stdout, stdout, stderr]).toEqual(
    ['"name":"agentctl"', w.home, "Merge this"].map((part) => expect.stringContaining(part)),
  );
});

test("an unknown host is refused with the known ones", async ({ w }) => {
  expect(await w.run("setup", "cluade")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('zed. Did you mean "claude"?'),
  });
});

const AWKWARD = `it's "my" $HOME\\ é`;

/** As under nvm: Node, agentctl and an agent that is a script for `env node` share a folder that only the shell knows. */
function installIn(w, name) {
  const folder = join(w.folder, name);
  mkdirSync(folder, { recursive: true });
  symlinkSync(process.execPath, join(folder, "node"));
  symlinkSync(BIN, join(folder, "agentctl"));
  const agent = JSON.stringify(join(ROOT, "fixtures/scripted-agent/agent.js"));
  writeFileSync(join(folder, "my-agent"), `#!/usr/bin/env node\nimport(${agent});\n`, { mode: 0o700 });
  w.configure({ agents: { fake: { command: "my-agent", env: w.agent().env } } });
  return folder;
}

const printed = async (w, host, env) => (await w.start(["setup", host], { env }).done).stdout;
const zedServer = async (w, env) => JSON.parse(await printed(w, "zed", env)).agent_servers.agentctl;

test("an editor without the shell's PATH finds Node, agentctl and the agent", async ({ w }) => {
  const folder = installIn(w, AWKWARD);
  const { command, args, env } = await zedServer(w, { PATH: `${folder}:.:${folder}` });
  expect([command, env.PATH]).toEqual([join(folder, "node"), folder]);
  // `Editor` adds `acp` itself.
  const editor = await Editor.session(w, {
    program: [command, ...args.slice(0, -1)],
    env: { PATH: "/nowhere", ...env },
  });
  expect([await editor.prompt("hello"), editor.said()]).toEqual([{ stopReason: "end_turn" }, "hello"]);
});

test("a link that lasts only as long as its shell is followed, and a PATH without Node gets ours", async ({ w }) => {
  const folder = installIn(w, "node-versions/v24");
  symlinkSync(folder, join(w.folder, "fnm_multishells"));
  expect(await zedServer(w, { PATH: join(w.folder, "fnm_multishells") })).toMatchObject({
    command: join(folder, "node"),
    env: { PATH: folder },
  });
  expect(await zedServer(w, { PATH: w.cwd })).toMatchObject({
    command: process.execPath,
    env: { PATH: `${w.cwd}:${dirname(process.execPath)}` },
  });
});

test("the server gets the shell's folders for config and state", async ({ w }) => {
  const folders = { XDG_CONFIG_HOME: w.path("config"), XDG_STATE_HOME: w.path("state") };
  expect((await zedServer(w, { AGENTCTL_HOME: "", ...folders })).env).toEqual({ PATH: w.env.PATH, ...folders });
});

test.for(["claude", "gemini"])("the command for %s gives it each word as it is", async (host, { w }) => {
  const folder = installIn(w, AWKWARD);
  writeFileSync(join(w.folder, "bin", host), launcher("printf", String.raw`%s\n`), { mode: 0o700 });
  const { stdout } = await w.start([], { program: ["sh", "-c", await printed(w, host, { PATH: folder })] }).done;
  expect(stdout.split("\n")).toEqual(
    expect.arrayContaining([`--env=PATH=${folder}`, join(folder, "node"), BIN, "mcp"]),
  );
});

test("the command for Codex adds a required server to what its config has", async ({ w }) => {
  const folder = installIn(w, AWKWARD);
  const config = w.write(`${AWKWARD}/config.toml`, 'model = "mine"');
  writeFileSync(join(w.folder, "bin/codex"), launcher("true"), { mode: 0o700 });
  await w.start([], { program: ["sh", "-c", await printed(w, "codex", { PATH: folder, CODEX_HOME: dirname(config) })] })
    .done;
  const escaped = String.raw`${w.folder}/it's \"my\" $HOME\\ é`;
  expect(readFileSync(config, "utf8").split("\n")).toEqual([
    'model = "mine"',
    "[mcp_servers.agentctl]",
    `command = "${escaped}/node"`,
    `args = ["${BIN}", "mcp"]`,
    `env = { PATH = "${escaped}", AGENTCTL_HOME = "${w.home}" }`,
    "required = true",
    "",
  ]);
});

test("on Windows a command is PowerShell's, and Codex gets its table", () => {
  const server = {
    command: String.raw`C:\Program Files\node.exe`,
    args: [String.raw`C:\O'Neil\$a.cjs`],
    env: { Path: String.raw`C:\a;C:\b` },
  };
  const textFor = (host) =>
    HOSTS[host].connect(server, { windows: true, codexConfig: "config.toml", plugin: "plugin" }).text;
  expect(textFor("claude")).toBe(
    String.raw`claude mcp add '--scope' user agentctl '--env=Path=C:\a;C:\b' '--' 'C:\Program Files\node.exe' 'C:\O''Neil\$a.cjs'`,
  );
  expect(textFor("codex")).toMatch(
    /^\[mcp_servers.agentctl\]\ncommand = "C:\\\\Program Files\\\\node.exe"\n.*\nrequired = true$/s,
  );
});
