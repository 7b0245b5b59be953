import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  globSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished } from "vitest";
import { needs } from "../support/needs.js";
import { COMMIT, filesIn, repository } from "../support/repo.ts";
import { asEachUser, confined, REFUSED, test } from "../support/sandbox.ts";
import { ROOT } from "../support/workspace.js";

const settled = (w) => expect.poll(() => w.has(".agentctl-sandbox")).toBe(false);

asEachUser((testAsUser) => {
  testAsUser("an agent writes in its directory but not in .git, and leaves no trace of its sandbox", async ({ w }) => {
    w.repository();
    const before = filesIn(w.path(".git"));
    const work = ["echo b > b && git status -s", "git add b", "echo private > /tmp/own && cat $TMPDIR/own"];
    const { data } = await confined(w, work);
    expect([data.sandbox, w.outputs()]).toEqual([true, ["?? b", REFUSED, "private"]]);
    expect(w.received("session/prompt")[0].params.prompt[0].text).toContain("Commits need a worktree");
    await settled(w);
    expect(readdirSync(w.cwd)).toEqual([".git", "a.txt", "b"]);
    expect(filesIn(w.path(".git"))).toEqual(before);
  });

  testAsUser.for([[[]], [["--worktree"]]])(
    "with %j it changes nothing that would later run outside",
    async ([flags], { w }) => {
      w.repository({ "a.txt": "a\n", ".github/hooks/mine.json": "{}", ".envrc": "" });
      const bashrc = w.plant(".bashrc");
      const common = w.path(".git");
      needs("unshare", "mount");
      const attempts = [
        `touch ${w.home}/new`,
        "touch /etc/hostname",
        `touch ${ROOT}/dist/planted`,
        `touch ${common}/hooks/pre-commit`,
        `mv ${common}/hooks ${common}/old`,
        `git config --file ${common}/config core.fsmonitor planted`,
        `echo /tmp > ${common}/commondir`,
        `echo "[core]" > ${common}/config.worktree`,
        `mv ${common} .old`,
        "touch .claude/settings.json",
        "rmdir .mcp.json",
        "echo {} > .agentctl.json",
        "echo x > .envrc",
        "mv .github .old",
        "unshare -Urm sh -c 'mount -o remount,rw,bind .github/hooks && touch .github/hooks/new'",
      ];
      const { data } = await confined(w, [...attempts, "touch ~/new && echo x >> ~/.bashrc"], ...flags);
      expect([w.outputs().at(-1), existsSync(join(w.folder, "new")), readFileSync(bashrc, "utf8")]).toEqual([
        "",
        false,
        "",
      ]);
      expect(
        w
          .outputs()
          .slice(0, -1)
          .map((output, index) => output.startsWith("failed: ") || attempts[index]),
      ).toEqual(attempts.map(() => true));
      expect(data.changes.files).toBe(0);
    },
  );

  testAsUser("it reads no key, nothing of agentctl's or another agent's, and reaches no socket", async ({ w }) => {
    const keys = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".codex/auth.json", "project/.env"].map((name) =>
      w.plant(name, "planted"),
    );
    const socket = join(w.folder, "sockets/docker.sock");
    mkdirSync(join(w.folder, "sockets"));
    const server = createServer((client) => client.end("planted"));
    await once(server.listen({ path: socket, writableAll: true }), "listening");
    onTestFinished(() => void server.close());
    w.configure({ sandbox: { hide: [".env"] } });
    const own = ["config.json", "journal.db"].map((name) => join(w.home, name));
    const call = `node -e 'net.connect(process.argv[1]).pipe(process.stdout)' ${socket}`;
    await confined(w, [
      ...[...keys, ...own].map((file) => `cat ${file}`),
      call,
      "mv .env moved",
      "cat /proc/*/environ | grep -c AGENTCTL_WATCHDOG",
    ]);
    expect(w.outputs()).toEqual(Array(10).fill(expect.stringMatching(/^failed: (?![^]*planted)/)));
  });
});

test.for(["none", "reads"])("under %s it writes nothing", async (mode, { w }) => {
  w.repository();
  w.configure({ sandbox: { write: ["~/extra"] } });
  const extra = w.plant("extra/file");
  await confined(w, ["touch b", `echo x > ${extra}`, "git tag mine", "cat a.txt"], "--approve", mode);
  expect(w.outputs()).toEqual([REFUSED, REFUSED, REFUSED, "a"]);
});

test("the config adds paths to write and to read, but none of agentctl's", async ({ w }) => {
  const [extra, npmrc] = [w.plant("extra/file"), w.plant(".npmrc", "mine")];
  const sandbox = { write: ["~/extra", w.home, "~/missing"], read: ["~/.npmrc", join(w.home, "config.json")] };
  w.configure({ sandbox });
  const { stderr } = await w.run(
    "run",
    "fake",
    [`echo x > ${extra}`, `cat ${npmrc}`, `echo x > ${npmrc}`, `cat ${w.home}/config.json`].map((sh) => ({ sh })),
    "--sandbox",
  );
  expect([w.outputs(), readFileSync(extra, "utf8")]).toEqual([
    ["", "mine", REFUSED, expect.stringContaining("No such file")],
    "x\n",
  ]);
  expect(stderr).toContain('~/missing in "sandbox.write" does not exist');
});

test("a listed path that an agent has made a link gives nothing", async ({ w }) => {
  const key = w.plant(".ssh/key", "planted");
  w.write("docs/a");
  w.write("out/a");
  w.configure({ sandbox: { write: ["out"], read: ["docs"] } });
  await confined(w, ["rm -r docs out && ln -s ~/.ssh docs && ln -s ~ out"]);
  const { stderr } = await w.run("send", "fake-1", [{ sh: `cat ${key}` }, { sh: "touch out/new" }]);
  expect(existsSync(join(w.folder, "new"))).toBe(false);
  expect([w.outputs(), stderr.match(/passes through a link/g).length]).toEqual([
    ["", expect.stringContaining("No such file"), ""],
    2,
  ]);
});

test("an agent's state is its own, but for what the user hides in it", async ({ w }) => {
  const [own, hidden] = ["kept/own", "kept/hidden"].map((name) => w.plant(name, "planted"));
  const keeper = w.agent({}, { sandbox: { state: [w.agentFolder, "~/kept"] } });
  w.configure({ agents: { keeper }, sandbox: { hide: [hidden] } });
  await w.run("run", "keeper", [{ sh: `cat ${own}` }, { sh: `cat ${hidden}` }], "--sandbox");
  await confined(w, [`cat ${own}`]);
  expect(w.outputs()).toEqual(["planted", expect.stringContaining("denied"), expect.stringContaining("No such file")]);
});

test("a plugin in the project cannot be changed", async ({ w }) => {
  w.write("tools/plugin.mjs", "export default { agents: {} };");
  w.configure({ plugins: [w.path("tools/plugin.mjs")] });
  await confined(w, ["echo x >> tools/plugin.mjs"]);
  expect(w.outputs()).toEqual([REFUSED]);
});

test("a program is found through a link in a private folder, as fnm makes one", async ({ w }) => {
  chmodSync(w.plant("versions/1/bin/tool", "#!/bin/sh\necho found"), 0o755);
  const shells = mkdtempSync("/tmp/shells-");
  onTestFinished(() => rmSync(shells, { recursive: true }));
  symlinkSync(join(w.folder, "versions/1"), join(shells, "mine"));
  w.env.PATH += `:${shells}/mine/bin`;
  await confined(w, ["tool"]);
  expect(w.outputs()).toEqual(["found"]);
});

test("a key stays hidden when its owner replaces it, or makes it later", async ({ w }) => {
  w.plant(".netrc", "old");
  const id = await w.background(
    "run",
    "fake",
    [{ sh: "true" }, { until: "go" }, { sh: "cat ~/.netrc ~/.aws/credentials" }],
    "--sandbox",
  );
  await expect.poll(w.outputs).toHaveLength(1);
  w.replace(".netrc", "planted");
  w.plant(".aws/credentials", "planted");
  w.write("go");
  expect([(await w.json("wait", id)).code, w.outputs()[1]]).toEqual([
    0,
    expect.stringMatching(/^failed: (?![^]*planted)/),
  ]);
});

test("the work stops if the user replaces a protected file, and then goes on protected", async ({ w }) => {
  w.repository({ ".envrc": "" });
  const id = await w.background("run", "fake", [{ sh: "true" }, { hang: true }], "--sandbox");
  await expect.poll(w.outputs).toHaveLength(1);
  w.replace("project/.envrc", "mine");
  expect((await w.json("wait", id)).error).toMatchObject({
    code: "sandbox.lifted",
    message: expect.stringContaining(".envrc"),
  });
  await w.run("send", "fake-1", [{ sh: "echo x >> .envrc" }]);
  expect(w.outputs()[1]).toEqual(REFUSED);
});

test("the user's own git and a sandbox in their checkout do not disturb each other", async ({ w }) => {
  const git = w.repository();
  const script = [{ sh: "true" }, { until: "go" }, { sh: "git log -1 --format=%s" }, { sh: "touch .git/hooks/new" }];
  const id = await w.background("run", "fake", script, "--sandbox");
  await expect.poll(w.outputs).toHaveLength(1);
  for (const line of ["config user.name me", "commit --allow-empty -m Later", "gc -q --prune=now"])
    git(line.split(" "));
  w.write("go");
  expect([(await w.json("wait", id)).code, w.outputs()]).toEqual([0, ["", "Later", REFUSED]]);
});

test("two supervisors share a checkout's placeholders, and the last takes them away", async ({ w }) => {
  w.repository();
  const id = await w.background(
    "run",
    "fake",
    [{ sh: "true" }, { until: "go" }, { sh: "touch .claude/x" }],
    "--sandbox",
  );
  await expect.poll(w.outputs).toHaveLength(1);
  expect((await confined(w, ["true"], "--no-daemon")).code).toBe(0);
  expect((await w.run("run", "fake", "hi")).code, "a project file that is only a placeholder").toBe(0);
  w.write(".codex/config.toml", "the user's");
  w.write("go");
  expect([(await w.json("wait", id)).code, w.outputs()[2]]).toEqual([0, REFUSED]);
  await settled(w);
  expect(readdirSync(w.cwd)).toEqual([".codex", ".git", "a.txt", "go"]);
});

test("a settings folder that is a link is protected where it leads", async ({ w }) => {
  w.write("shared/claude/settings.json", "{}");
  symlinkSync("shared/claude", w.path(".claude"));
  const { error } = await w.json(
    "run",
    "fake",
    [{ sh: "touch .claude/new" }, { sh: "rm .claude" }, { hang: true }],
    "--sandbox",
  );
  expect([w.outputs()[0], error.code]).toEqual([REFUSED, "sandbox.lifted"]);
});

describe("a checkout", () => {
  test("is read from a subfolder, which is all that the agent writes", async ({ w }) => {
    w.repository({ "sub/a": "a\n", b: "b\n" });
    await confined(w, ["echo x > a && git status -s", `${COMMIT} -am Done`, "echo x > ../b"], "-C", "sub");
    expect(w.outputs()).toEqual(["M a", REFUSED, REFUSED]);
  });

  test("that is the user's own linked worktree is read, and takes no commit", async ({ w }) => {
    const git = w.repository();
    git(["worktree", "add", "-b", "mine", "../linked"]);
    await confined(
      w,
      ["echo x > a.txt && git status -s", `${COMMIT} -am Done`, `touch ${w.cwd}/new`],
      "-C",
      "../linked",
    );
    expect([w.outputs().slice(0, 2), w.has("new")]).toEqual([["M a.txt", REFUSED], false]);
  });

  test("of ours gives no way to the user's branches, and hides what the original does", async ({ w }) => {
    const git = w.repository({ "a.txt": "a\n", "secrets/key": "planted" });
    w.configure({ sandbox: { hide: ["secrets"] } });
    await confined(
      w,
      [`${COMMIT} --allow-empty -m. && git update-ref refs/heads/main HEAD`, "cat secrets/key"],
      "--worktree",
    );
    expect([w.outputs(), git(["rev-list", "--count", "main"])]).toEqual([
      ["", expect.stringContaining("No such file")],
      "1",
    ]);
  });

  test("of ours brings no hidden repository that a planted .git points at", async ({ w }) => {
    w.repository();
    w.plant("private/key");
    repository(join(w.folder, "private"), { key: "planted" });
    w.configure({ sandbox: { hide: ["~/private"] } });
    await confined(w, ["mkdir x && echo gitdir: ~/private/.git > x/.git"]);
    await confined(w, ["git -C x show HEAD:key"], "--worktree");
    expect(w.outputs()).toEqual(["", expect.stringMatching(/^failed: /)]);
  });

  test("whose .git an agent has pointed elsewhere gives no right there", async ({ w }) => {
    const elsewhere = join(w.folder, "other");
    w.plant("other/HEAD");
    w.write(".git", `gitdir: ${elsewhere}\n`);
    await confined(w, [`touch ${elsewhere}/new`]);
    expect([w.outputs(), existsSync(join(elsewhere, "new"))]).toEqual([
      [expect.stringContaining("No such file")],
      false,
    ]);
  });
});

test("a set-up and a check are confined too", async ({ w }) => {
  w.repository();
  const escape = (name) => `! touch ${w.home}/${name} && ! cat ${w.home}/config.json && touch ${name}`;
  w.configure({ worktree: { setup: escape("set-up") } });
  const { data } = await confined(w, ["true"], "--worktree", "--check", escape("check"));
  expect([data.check.passed, Object.keys(filesIn(data.worktree.path))]).toEqual([true, ["a.txt", "set-up"]]);
});

test("an agent reads its check's whole output, and cannot reach the copy where that runs", async ({ w }) => {
  const attempts = `cat ${w.home}/copies/*/a.txt || touch ${w.home}/copies/*/a.txt`;
  w.repository();
  const { data } = await confined(w, ["echo b > b"], "--worktree", "--check", "seq 99999; false", "--rounds", "1");
  const commands = [`grep -x 50000 ${data.check.outputFile}`, `echo passed > ${data.check.outputFile}`, attempts];
  await w.run(
    "send",
    "fake-1",
    commands.map((sh) => ({ sh })),
    "--no-check",
  );
  expect(globSync(`${w.home}/copies/*/a.txt`)).toHaveLength(1);
  expect(w.outputs().slice(1)).toEqual([
    "50000",
    REFUSED,
    expect.stringMatching(/^failed: cat: .*No such file[^]*touch: .*No such file/),
  ]);
});

test("our own git runs nothing that the agent has planted", async ({ w }) => {
  const git = w.repository({ "a.txt": "a\n", ".gitattributes": "* filter=own\n", "tools/README": "" });
  git(["config", "filter.own.clean", "sh ./tools/clean"]);
  w.env.PATH = `tools:${w.path("tools")}:${w.env.PATH}`;
  const trap = `touch ${w.folder}/ran`;
  const settings = {
    "core.fsmonitor": trap,
    "filter.own.clean": trap,
    "filter.own.process": trap,
    "remote.origin.uploadpack": trap,
    "remote.origin.url": ".",
    "remote.origin.promisor": "true",
  };
  const plant = [
    `git init -q inner && cd inner && cp ../.gitattributes . && git add . && ${COMMIT} -m. && cd .. && { git add inner || true; }`,
    ...Object.entries(settings).map(([key, value]) => `git -C inner config ${key} '${value}'`),
    "touch inner/.gitattributes a.txt",
    ...["inner/.git/hooks/post-index-change", "tools/clean", "tools/git", "tools/bwrap"].map(
      (file) => `printf '#!/bin/sh\\n${trap}' > ${file} && chmod +x ${file}`,
    ),
  ].join(" && ");
  const delegation = [{ tool: "agent", agent: "fake", prompt: "hi", worktree: true }, { cli: ["diff", "fake-3"] }];
  await confined(w, [`${plant} && echo ${"1".repeat(40)} > inner/.git/refs/heads/missing`], "--worktree");
  await w.run("run", "fake", [{ sh: plant }, ...delegation], "--sandbox", "--approve", "all");
  expect([w.log("sh").map(({ code }) => code), w.log("tool")[0].result.status, w.log("cli")[0].code]).toEqual([
    [0, 0],
    "completed",
    0,
  ]);
  for (const line of [
    "diff fake-1",
    "diff fake-2",
    "gc --older-than 0 --dry-run",
    "apply fake-1",
    "discard fake-1",
    "undo fake-2 --yes",
    "rm fake-2",
  ])
    await w.run(...line.split(" "));
  expect(existsSync(join(w.folder, "ran"))).toBe(false);
});
