import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { needs, needsThat } from "../support/needs.js";
import { repository } from "../support/repo.ts";
import { asEachUser, confined, test, webServer } from "../support/sandbox.ts";
import { delegate } from "../support/test.ts";

const random = () => randomBytes(6).toString("hex");
const MISSING = expect.stringMatching(/^failed: (?![^]*planted)/);
const program = (w, name, text) => chmodSync(w.plant(name, `#!/bin/sh\n${text}`), 0o755);
const noticesOf = async (w, id) =>
  (await w.json("logs", id)).data.events.flatMap(({ type, text }) => (type === "notice" ? text : []));

asEachUser((testAsUser) => {
  testAsUser.for([[["--unattended"]], [["--unattended", "--no-worktree"]]])(
    "with %j no process of the tree reads a file or a variable with a random name",
    async ([flags], { w }) => {
      const [ignored, variable] = [random(), `V${random()}`];
      w.repository({ "a.txt": "a\n", ".gitignore": `${ignored}\n` });
      const places = ["", ".", ".config/", ".cache/", ".local/share/", ".cargo/", ".npm/_logs/", ".claude/", "other/"];
      const files = [...places.map((place) => place + random()), `project/${ignored}`].map((name) =>
        w.plant(name, "planted"),
      );
      w.env[variable] = "planted";
      const look = `cat ${files.join(" ")} /proc/*/environ 2>/dev/null | tr '\\0' '\\n' | grep -c 'plante[d]$'; grep -rls 'plante[d]$' ~ /tmp/* | wc -l`;
      const recorded = `test "$(echo $(${look}))" = "0 0"`;
      w.configure({
        worktree: { setup: recorded.replace(files.at(-1), "").replace(/; grep -rls.*wc -l/, "; echo 0") },
      });
      const child = delegate([{ sh: recorded }]);
      const { data, error } = await w.json("run", "fake", [{ sh: recorded }, child], ...flags, "--check", recorded);
      expect([error, data.check.passed, w.outputs()]).toEqual([undefined, true, ["", ""]]);
      await w.run("run", "fake", [{ sh: look }]);
      expect(w.outputs()[2], "the same search, with no sandbox").toMatch(/^[1-9]\d*\n[1-9]/);
    },
  );
});

test.for(["/opt", "/var/lib"])("what lies beside a project in %s does not show", async (place, { w }) => {
  needsThat(process.getuid() === 0, "needs root");
  const folder = mkdtempSync(join(place, "agentctl-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  repository(join(folder, "project"), { a: "a" });
  writeFileSync(join(folder, "beside"), "planted");
  for (const flags of [[], ["--worktree"]])
    await confined(w, [`cat ${folder}/beside`, "cat a"], "-C", join(folder, "project"), ...flags);
  expect(w.outputs()).toEqual([MISSING, "a", MISSING, "a"]);
});

describe("variables", () => {
  const SHOW = "echo $LANG $GITHUB_TOKEN $APP_A $APP_B $EXTRA $PIP_INDEX_URL";
  const GIVEN = {
    LANG: "C",
    GITHUB_TOKEN: "g",
    APP_A: "a",
    APP_B: "b",
    EXTRA: "e",
    PIP_INDEX_URL: "https://me:pw@x.test/",
  };

  test("are the same for the agent, its child and the check, and --env lasts for the conversation", async ({ w }) => {
    Object.assign(w.env, GIVEN);
    w.configure({ sandbox: { env: ["APP_*"] } });
    const { data } = await w.json(
      "run",
      "fake",
      [{ sh: SHOW }, delegate([{ sh: SHOW }])],
      "--sandbox",
      "--env",
      "EXTRA",
      "--check",
      SHOW,
    );
    await w.run("send", "fake-1", [{ sh: SHOW }]);
    expect([...w.outputs(), data.check.output.trim()]).toEqual(Array(4).fill("C a b e https://x.test/"));
  });

  test("are shown by name in a dry run, each agent with its own sign-in", async ({ w }) => {
    Object.assign(w.env, GIVEN, {
      ANTHROPIC_API_KEY: "k",
      OPENAI_API_KEY: "k",
      ANTHROPIC_ADMIN_KEY: `sk-ant-${random()}${random()}`,
    });
    for (const name of ["claude-agent-acp", "codex-acp"]) program(w, `bin/${name}`, "");
    const passed = async (agent) =>
      (await w.json("run", agent, "hi", "--sandbox", "--dry-run", "--env", "EXTRA")).data.sandbox.env;
    const usual = ["EXTRA", "HOME", "LANG", "PATH", "PIP_INDEX_URL", "TERM"];
    expect([await passed("claude"), await passed("codex")]).toEqual([
      ["ANTHROPIC_API_KEY", ...usual],
      [...usual, "OPENAI_API_KEY"].sort(),
    ]);
    expect((await w.run("run", "fake", "hi", "--sandbox", "--dry-run", "--env", "TYPO")).stdout).toMatch(
      /variables +HOME LANG PATH[^]*TYPO is not set/,
    );
  });

  test("of an agent's sign-in reach neither its check nor another agent", async ({ w }) => {
    w.env.OWN_KEY = "own";
    w.configure({ agents: { lead: w.agent({}, { sandbox: { env: ["OWN_KEY"] } }) } });
    const show = { sh: "echo key: $OWN_KEY" };
    const { data } = await w.json("run", "lead", [show, delegate([show])], "--sandbox", "--check", show.sh);
    expect([...w.outputs(), data.check.output.trim()]).toEqual(["key: own", "key:", "key:"]);
  });

  test.for([[[]], [["--sandbox", "--env", "APP_*"]]])(
    "in unsetEnv may be patterns, and the check lacks them too, with %j",
    async ([flags], { w }) => {
      Object.assign(w.env, { APP_A: "a", APP_KEY_1: "b" });
      w.configure({ agents: { fake: w.agent({}, { unsetEnv: ["APP_KEY_*"] }) } });
      const show = "echo $APP_A $APP_KEY_1";
      const { data } = await w.json("run", "fake", [{ sh: show }], "--check", show, ...flags);
      expect([...w.outputs(), data.check.output.trim()]).toEqual(["a", "a"]);
    },
  );

  test("and hosts are the user's to add, and no agent's", async ({ w }) => {
    const asking = (...flags) => ({ cli: ["run", "fake", "hi", ...flags] });
    await w.run("run", "fake", [asking("--env", "GITHUB_TOKEN"), asking("--host", "example.com")], "--sandbox");
    expect(w.log("cli").map(({ result }) => result.error.message)).toEqual(
      Array(2).fill(expect.stringContaining("Only the user")),
    );
  });
});

describe("the home", () => {
  test("shows the toolchains that PATH and its links lead to, and not what lies beside them", async ({ w }) => {
    program(w, "tools/one/bin/one", 'cat "$(dirname "$0")/../lib/data"');
    w.plant("tools/one/lib/data", "one");
    w.plant("tools/one/credentials", "planted");
    program(w, "venvs/two/bin/two", "cat ~/venvs/two/data");
    w.plant("venvs/two/pyvenv.cfg");
    w.plant("venvs/two/data", "two");
    symlinkSync("../venvs/two/bin/two", join(w.folder, "bin/two"));
    w.plant(".pyenv/version", "3.12");
    w.env.PATH += `:${w.folder}/tools/one/bin:${w.folder}`;
    await confined(w, ["one", "two", "cat ~/.pyenv/version", "cat ~/tools/one/credentials"]);
    expect(w.outputs()).toEqual(["one", "two", "3.12", MISSING]);
  });

  test("shows nothing for a link that an agent has put on the PATH", async ({ w }) => {
    const key = w.plant(".ssh/bin/key", "planted");
    w.env.PATH += `:${w.path("bin")}:${w.path("tools")}`;
    await confined(w, [`ln -s ~/.ssh/bin bin && mkdir tools && ln -s ${key} tools/key`]);
    await w.run("send", "fake-1", [{ sh: `cat ${key}` }]);
    expect(w.outputs()).toEqual(["", MISSING]);
  });

  test("has git's identity and ignored names, and none of its other settings", async ({ w }) => {
    const git = w.repository();
    w.plant(
      ".gitconfig",
      `[user]\nname = "A \\"B\\" C"\n[includeIf "gitdir:~/project/"]\npath = work\n[github]\ntoken = planted\n[commit]\ngpgsign = true\n`,
    );
    w.plant("work", "[user]\nemail = a@work.test\n");
    w.plant(".config/git/ignore", "*.scratch\n");
    const { data } = await confined(
      w,
      ["touch b c.scratch && git add . && git commit -qm b", "git config github.token", "git config --global a.b c"],
      "--worktree",
    );
    expect([w.outputs(), git(["show", "--name-only", "--format=%an %ae", data.worktree.branch])]).toEqual([
      ["", "failed: ", ""],
      'A "B" C a@work.test\n\nb',
    ]);
  });

  test("shows the Python that the project's venv was made from, and no other folder that a venv names", async ({
    w,
  }) => {
    program(w, "pythons/3/bin/python", "echo ran");
    w.plant("pythons/3/lib/python3.12/os.py");
    w.write(".venv/pyvenv.cfg", `home = ${w.folder}/pythons/3/bin\n`);
    w.write("venv/pyvenv.cfg", `home = ${dirname(w.plant("other/bin/key", "planted"))}\n`);
    await confined(w, ["~/pythons/3/bin/python", "cat ~/other/bin/key"]);
    expect(w.outputs()).toEqual(["ran", MISSING]);
  });

  test("stays closed if it is a repository of dotfiles, with the work in a folder of it", async ({ w }) => {
    execFileSync("git", ["init", "-q", w.folder]);
    const key = w.plant(".ssh/key", "planted");
    await confined(w, [`cat ${key}`, "touch a"]);
    expect(w.outputs()).toEqual([MISSING, ""]);
  });

  test("says what would show a file that the work has looked for", async ({ w }) => {
    w.repository({ ".gitignore": ".env\n" });
    w.write(".env", "planted");
    const settings = w.plant(".toolrc");
    const { data } = await confined(w, [`cat ${settings}`, "cat .env", "cat ~/nothing"], "--worktree");
    expect((await noticesOf(w, data.id)).filter((text) => text.startsWith("Sandbox:"))).toEqual([
      expect.stringContaining(`{"read": ["${settings}"]}`),
      expect.stringContaining('"worktree": {"copy": [".env"]}'),
    ]);
  });
});

describe("the user's checkout", () => {
  test("leads to the worktree, also by a name that nothing has rewritten", async ({ w }) => {
    w.repository({ "src/a": "old\n" });
    const { data } = await confined(w, [`echo new > ${w.cwd}/src/a && cat src/a`], "--worktree");
    expect([w.outputs(), readFileSync(w.path("src/a"), "utf8"), data.changes.files]).toEqual([["new"], "old\n", 1]);
  });

  test.for([[[]], [["--worktree"]]])("has no password in its remotes, with %j", async ([flags], { w }) => {
    const git = w.repository();
    git(["remote", "add", "origin", "https://me:planted@git.test/a"]);
    git(["remote", "add", "other", "ssh://git@git.test/a"]);
    git(["config", "http.https://git.test/.extraheader", "AUTHORIZATION: basic planted"]);
    await confined(w, ["git config --local --list | grep -E 'url|plante[d]'"], ...flags);
    expect(w.outputs()).toEqual(["remote.origin.url=https://git.test/a\nremote.other.url=ssh://git@git.test/a"]);
  });

  test("can be read by the user's own set-up, and by no agent", async ({ w }) => {
    w.repository({ ".gitignore": ".env\nother\n" });
    w.write(".env", "copied");
    w.write("other", "planted");
    w.configure({ worktree: { setup: 'cp "$AGENTCTL_ORIGIN/.env" .' } });
    await confined(w, ["cat .env", `cat ${w.path("other")}`], "--worktree");
    expect(w.outputs()).toEqual(["copied", MISSING]);
  });

  test("shows its dependencies and what the agent has made, and no other ignored file, however the agent asks", async ({
    w,
  }) => {
    w.repository({ ".gitignore": ".env\nnode_modules\n*.log\n" });
    w.write(".env", "planted");
    w.write("node_modules/a/index.js", "a");
    const inCopy = { tool: "agent", agent: "fake", prompt: JSON.stringify([{ sh: "cat .env" }]), worktree: true };
    await confined(
      w,
      ["cat .env", "cat node_modules/a/index.js", "echo own > own.log; echo '*.log' > .gitignore"],
      "--approve",
      "all",
    );
    await w.run("send", "fake-1", [{ sh: "cat .env" }, { sh: "cat own.log" }, inCopy]);
    expect(w.outputs()).toEqual([MISSING, "a", "", MISSING, "own", MISSING]);
  });
});

test("the user may delete an ignored file while an agent works in the checkout, and the work stops if one is replaced", async ({
  w,
}) => {
  w.repository({ ".gitignore": ".*\n!.gitignore\n" });
  for (const name of [".env", ".a.swp"]) w.write(name, "planted");
  const id = await w.background(
    "run",
    "fake",
    [{ sh: "true" }, { until: "go" }, { sh: "true" }, { hang: true }],
    "--sandbox",
  );
  await expect.poll(w.outputs).toHaveLength(1);
  rmSync(w.path(".a.swp"));
  w.write("go");
  await expect.poll(w.outputs).toHaveLength(2);
  w.replace("project/.env", "planted");
  expect((await w.json("wait", id)).error).toMatchObject({
    code: "sandbox.lifted",
    message: expect.stringContaining(".env"),
  });
});

describe("a server of the user's", () => {
  test("is named with the --host that reaches it, once a connection is refused", async ({ w }) => {
    const { port } = await webServer();
    const check = `node -e 'net.connect(${port}, "127.0.0.1").end()'`;
    const { data } = await confined(w, ["true"], "--check", check, "--rounds", "1");
    expect(await noticesOf(w, data.id)).toContainEqual(
      expect.stringContaining(`--host localhost:${port} would allow it`),
    );
    expect((await w.json("send", "fake-1", "hi", "--check", check, "--host", `localhost:${port}`)).code).toBe(0);
    expect((await w.json("send", "fake-1", "hi", "--check", check)).code).toBe(0);
  });

  test("that is listed is reached by Java, which ignores the proxy's usual variables", async ({ w }) => {
    needs("java");
    const site = await webServer("127.0.0.2");
    const fetching = `System.out.print(new String(new java.net.URL("http://${site.host}/").openStream().readAllBytes()));`;
    w.write("Get.java", `class Get { public static void main(String[] args) throws Exception { ${fetching} } }`);
    await confined(w, ["java Get.java 2>/dev/null"], "--host", site.host);
    expect(w.outputs()).toEqual(["served"]);
  });
});
