import { execFileSync } from "node:child_process";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { backendFor } from "../../adapters/sandbox/backends.ts";
import { seatbeltProgram } from "../../adapters/sandbox/seatbelt.ts";
import { confined, test } from "../support/sandbox.ts";

test("--dry-run prints the policy, and makes nothing", async ({ w }) => {
  w.repository();
  w.plant(".ssh/key");
  w.configure({ sandbox: { hosts: ["Packages.example.com"] } });
  const flags = ["run", "fake", "hi", "--sandbox", "--dry-run"];
  const { paths, hosts } = (await w.json(...flags)).data.sandbox;
  expect([paths, hosts]).toEqual([
    expect.arrayContaining([
      { path: w.cwd, access: "write", why: "directory" },
      { path: w.path(".git"), access: "read", why: "git" },
      { path: "/", access: "hidden", why: "system" },
      { path: w.folder, access: "private", why: "home" },
    ]),
    ["packages.example.com"],
  ]);
  expect((await w.run(...flags, "--worktree")).stdout).toMatch(/writes [^]*worktrees\/NEW[^]*reaches +packages/);
  expect(w.has(".claude")).toBe(false);
});

test("an MCP server whose env file leads to hidden keys is left out, as --dry-run has said", async ({ w }) => {
  symlinkSync(w.plant(".ssh/key", "KEY=planted\n"), w.path("server.env"));
  w.configure({ agents: { fake: w.agent({}, { mcpServers: { db: { command: "true", envFile: "server.env" } } }) } });
  const notice = `fake runs without the MCP server db: the sandbox hides ${join(w.folder, ".ssh/key")}.`;
  expect((await confined(w, ["true"], "--dry-run")).data.notices).toContain(notice);
  const { id } = (await confined(w, ["true"])).data;
  expect((await w.json("logs", id)).data.events.map(({ text }) => text)).toContain(notice);
  expect(JSON.stringify(w.received("session/new"))).not.toContain("planted");
});

test("an MCP server gets the env file and the variable that its entry names, and the agent does not", async ({ w }) => {
  w.env.DB_TOKEN = "from the variable";
  const db = { command: "true", envFile: w.plant("db.env", "A=from the file\n"), env: { B: "${DB_TOKEN}" } };
  w.configure({ agents: { fake: w.agent({}, { mcpServers: { db } }) } });
  await confined(w, ["echo $DB_TOKEN", "cat ~/db.env"]);
  expect(JSON.stringify(w.received("session/new"))).toMatch(/from the file.*from the variable/);
  expect(w.outputs()).toEqual(["", expect.stringContaining("No such file")]);
});

test("a write that is refused is explained, with the key that would allow it", async ({ w }) => {
  const cache = join(w.folder, "cache");
  w.plant("cache/old");
  w.configure({ sandbox: { read: ["~/cache"] } });
  const commands = [`touch ${cache}/a`, `echo x > ${cache}/b`, `node -e 'fs.mkdirSync(".claude/c")'`];
  const { id } = (await confined(w, commands)).data;
  const notices = (await w.json("logs", id)).data.events
    .filter(({ type }) => type === "notice")
    .map(({ text }) => text);
  expect(notices).toEqual([
    expect.stringContaining(
      `${cache}/a cannot be written, since it is listed only for reading. In the config, "sandbox": {"write": ["${cache}"]}`,
    ),
    expect.stringContaining(`${cache}/b cannot`),
    expect.stringMatching(/\.claude\/c cannot be written.*No key allows that/),
  ]);
  expect(w.received("session/prompt")[0].params.prompt[0].text).toMatch(/^\[agentctl sandbox\].* only in .*project/);
});

test("what an agent leaves running is named as it is stopped, and the sandbox's own bridges are not", async ({ w }) => {
  const hosts = Array.from({ length: 12 }, (_, index) => `localhost:${5400 + index}`);
  w.configure({ sandbox: { hosts }, limits: { idleTimeout: "1s" } });
  const { id } = (await confined(w, ["(sleep 987 >/dev/null 2>&1 &)"])).data;
  await expect
    .poll(async () => (await w.json("logs", id)).data.events.map(({ text }) => text))
    .toContain("What ran in the background was stopped with its agent: sleep 987");
});

test("`sandbox` answers for any path and host", async ({ w }) => {
  w.configure({ sandbox: { hosts: ["*.example.com"] } });
  await confined(w, ["true"], "--approve", "reads");
  const { answers } = (
    await w.json(
      "sandbox",
      "fake-1",
      "a",
      "~/.aws/config",
      "--host",
      "https://api.example.com/v1",
      "--host",
      "localhost:5432",
    )
  ).data;
  expect(answers).toMatchObject([
    { allowed: false, why: expect.stringContaining("--approve edits") },
    { allowed: false, why: expect.stringContaining(`{"read": ["${w.folder}/.aws/config"]}`) },
    { allowed: true },
    { allowed: false, why: expect.stringContaining("loopback of its own") },
  ]);
  await w.run("run", "fake", "hi");
  expect((await w.json("sandbox", "fake-2")).error.message).toContain("no turn in a sandbox");
});

test("it says that a setting which is not reserved can be made, and never advises opening the home", async ({ w }) => {
  await confined(w, ["true"]);
  expect((await w.json("sandbox", "fake-1", ".envrc", ".mcp.json", "/new/file")).data.answers).toMatchObject([
    { allowed: true },
    { allowed: false },
    { why: expect.stringContaining("Create /new.") },
  ]);
});

test.for([
  [{ hide: ["~/taxse"] }, "Is it spelt right?"],
  [{ hide: ["$HOME/taxes"] }, "takes no variable"],
  [{ write: ["~"] }, "is ignored, since it opens all of your home"],
  [{ read: ["~/.."] }, "is ignored, since it opens all of your home"],
  [{ env: ["A=b"] }, "takes a name and no value"],
])("the user is told that %j is not what it seems", async ([sandbox, text], { w }) => {
  w.configure({ sandbox });
  expect((await w.run("run", "fake", "hi", "--sandbox")).stderr).toContain(text);
});

describe("it fails closed", () => {
  test.for([
    ["no bubblewrap", undefined, "apt install bubblewrap"],
    ["an old one", "bwrap: Unknown option --ro-bind-fd", "Upgrade bubblewrap"],
    ["no namespaces", "bwrap: No permissions to create new namespace", /sysctl|In Docker/],
  ])("with %s, and doctor gives the fix", async ([, complaint, fix], { w }) => {
    w.env.PATH = join(w.folder, "bin");
    symlinkSync("/usr/bin/socat", join(w.folder, "bin/socat"));
    if (complaint) chmodSync(w.plant("bin/bwrap", `#!/bin/sh\necho '${complaint}' >&2; exit 1`), 0o755);
    const refusal = { code: 3, error: { code: "sandbox.unavailable", message: expect.stringMatching(fix) } };
    expect([await confined(w, ["true"]), await confined(w, ["true"], "--dry-run"), w.log()]).toMatchObject([
      refusal,
      refusal,
      [],
    ]);
    const check = async () => (await w.json("doctor")).data.checks.find(({ name }) => name === "sandbox");
    expect(await check()).toMatchObject({ status: "skipped", fix: expect.stringMatching(fix) });
    w.configure({ sandbox: { enabled: true } });
    expect((await check()).status).toBe("failed");
  });

  test("doctor fails if no second sandbox starts inside the first, as Codex's must", async ({ w }) => {
    const onlyOnce =
      '#!/bin/sh\n[ "$(cat /proc/1/comm)" != bwrap ] && exec /usr/bin/bwrap "$@"\necho "bwrap: No permissions" >&2; exit 1';
    chmodSync(w.plant("bin/bwrap", onlyOnce), 0o755);
    expect((await w.json("doctor")).data.checks.find(({ name }) => name === "sandbox")).toMatchObject({
      status: "failed",
      fix: expect.stringContaining("AppArmor"),
    });
    expect((await confined(w, ["true"])).code).toBe(0);
  });

  test("on Windows", () => expect(backendFor("win32")).rejects.toMatchObject({ code: "sandbox.unavailable" }));

  test("for a directory that holds the whole home, even to read it", async ({ w }) => {
    expect((await confined(w, ["true"], "-C", "..")).error.message).toContain("all of your home");
    expect((await confined(w, ["true"], "-C", "..", "--approve", "reads")).error.message).toContain("all of your home");
  });
});

test("for macOS the policy becomes a profile, and the program's words stay words", ({ w }) => {
  const rule = (path, access) => ({ path, access, why: "system" });
  const paths = [
    rule("/", "read"),
    rule("/Users/me/.ssh", "hidden"),
    rule(w.folder, "private"),
    rule(join(w.folder, "bin"), "read"),
    rule("/Users/me/a [b]", "write"),
    rule("/Users/me/a [b]/.claude", "read"),
  ];
  const order = {
    policy: { paths, hosts: ["localhost:5432"] },
    folder: w.home,
    files: { [join(w.folder, ".npmrc")]: "fund=false" },
    layers: { shared: join(w.home, "caches") },
    socket: "/Users/me/run/socket",
  };
  const script = 'printf "%s," "$@" "$NO_PROXY" "$(ls -A ~ | xargs)"';
  const program = { command: "sh", args: ["-c", script, "sh", "it's $HOME", "; exit 3"], cwd: w.cwd, env: w.env };
  const { command, args, env } = seatbeltProgram(program, order, 4000);
  // In the place of sandbox-exec: prints the profile, and runs the rest.
  const standIn = w.plant("sandbox-exec", '#!/bin/sh\nprintf "%s\\n" "$2"; shift 2; exec "$@"');
  chmodSync(standIn, 0o755);
  const printed = execFileSync(
    command,
    args.map((arg) => arg.replace("/usr/bin/sandbox-exec", standIn)),
    { env, encoding: "utf8" },
  );
  expect(printed).toMatch(/\(deny default[^]*\nit's \$HOME,; exit 3,localhost,127.0.0.1,::1,.npmrc bin,$/);
  for (const [verb, text] of [
    ["deny file-read", "/Users/me/.ssh"],
    ["allow file-write", "/Users/me/a [b]"],
    ["deny file-write", "/Users/me/a [b]/.claude"],
    ["allow network-outbound", "localhost:4000"],
    ["allow network-outbound", "localhost:*"],
    ["allow network-bind", "*:*"],
    ["allow network-outbound", "/Users/me/run/socket"],
  ])
    expect(
      printed.split(/\n(?=\()/).some((clause) => clause.startsWith(`(${verb}`) && clause.includes(`"${text}"`)),
      `${verb} ${text}`,
    ).toBe(true);
});
