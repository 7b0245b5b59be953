import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { VERSION } from "../../adapters/wire/version.ts";
import { answersIn, nextIn } from "../support/inbox.ts";
import { withHost } from "../support/pair.ts";
import { COMMIT, jsonLines, repository } from "../support/repo.ts";
import {
  asEachUser,
  confined,
  detachedProcess,
  needsSandbox,
  REFUSED,
  SandboxWorkspace,
  test,
  viaProxy,
  webServer,
} from "../support/sandbox.ts";
import { delegate, testIn } from "../support/test.ts";

const lead = (w, steps, ...flags) => w.json("run", "fake", steps, "--sandbox", "--approve", "all", ...flags);
const toolErrors = (w) => w.log("tool").map(({ result }) => result.error?.code);

asEachUser((testAsUser) => {
  testAsUser.for(["cancel", "end", "death of the daemon"])(
    "a detached process with no environment ends at the tree's %s",
    async (ending, { w }) => {
      const lingerer = detachedProcess();
      const id = await w.background(
        "run",
        "fake",
        [delegate([{ sh: lingerer.command }, { until: "go" }])],
        "--sandbox",
      );
      await expect.poll(lingerer.isAlive).toBe(true);
      if (ending === "cancel") await w.run("cancel", id);
      else if (ending === "end") w.write("go");
      else process.kill(await w.daemonPid(), "SIGKILL");
      await expect.poll(() => [lingerer.isAlive(), w.has(".claude")]).toEqual([false, false]);
    },
  );
});

test("the daemon knows a caller by its socket, whatever that says of itself", async ({ w }) => {
  await w.background("run", "fake", [{ ask: "make" }]);
  const approval = await nextIn(w);
  const asTheUser = `node -e '
    const socket = net.connect(process.env.AGENTCTL_SOCKET);
    const send = (id, method, params) => socket.write(JSON.stringify({ jsonrpc: "2.0", id, method, params }) + "\\n");
    send(1, "hello", { version: "${VERSION}", pid: ${process.pid}, env: {} });
    send(2, "answer", { id: "${approval.id}", answer: "allow", by: "me" });
    socket.on("data", (data) => String(data).includes("error") && (console.log(String(data)), process.exit()))'`;
  await confined(w, [asTheUser, 'env -i "$(command -v agentctl)" run fake hi 2>/dev/null']);
  expect(w.outputs()).toEqual([expect.stringContaining("access.denied"), "hi"]);
  expect((await w.json("ps", "--all")).data.jobs.at(-1)).toMatchObject({ depth: 2, sandbox: true });
  expect((await nextIn(w)).id).toBe(approval.id);
});

describe("a child", () => {
  test("writes no more than its parent, wherever it is started", async ({ w }) => {
    w.repository({ "sub/a": "", ".vscode/tasks.json": "" });
    const writing = (cwd, more) => delegate([{ sh: "touch new" }], { cwd, ...more });
    await lead(w, [writing("sub"), writing(".vscode"), writing(".git/hooks"), writing("sub", { approve: "reads" })]);
    await lead(w, [writing(w.cwd)], "--worktree");
    expect([w.outputs(), toolErrors(w).at(-1)]).toEqual([["", REFUSED, REFUSED, REFUSED], "access.denied"]);
  });

  test("is not started where its parent cannot see, nor in a worktree of a repository that its parent has made", async ({
    w,
  }) => {
    w.repository({ "secrets/key": "" });
    w.configure({ sandbox: { hide: ["secrets"] } });
    const own = { sh: `git init -q own && cd own && ${COMMIT} --allow-empty -m.` };
    await lead(w, [delegate("hi", { cwd: "secrets" }), own, delegate("hi", { cwd: "own", worktree: true })]);
    expect(toolErrors(w)).toEqual(["access.denied", "access.denied"]);
  });

  test("gains nothing if its directory becomes a link", async ({ w }) => {
    await lead(w, [{ sh: "mkdir sub" }, delegate("hi", { cwd: "sub" })]);
    await w.run("send", "fake-1", [
      { sh: "rm -r sub && ln -s ~ sub" },
      { tool: "agent", session: "fake-2", prompt: [{ sh: "touch ~/new" }] },
    ]);
    expect([toolErrors(w).at(-1), existsSync(join(w.folder, "new"))]).toEqual(["usage.invalid", false]);
  });

  test("commits in a worktree, which its parent applies only where that may write", async ({ w }) => {
    w.repository({ "sub/a": "" });
    const child = (sh) => delegate([{ sh }], { worktree: true });
    const apply = (session, more) => ({ tool: "agent_apply", session, ...more });
    const steps = [child(`touch b && git add b && ${COMMIT} -m.`), apply("fake-2"), { cli: ["discard", "fake-2"] }];
    expect((await lead(w, steps)).data.status).toBe("completed");
    await lead(w, [child("touch ../c"), apply("fake-4")], "-C", "sub");
    expect([w.outputs(), toolErrors(w), w.has("b"), w.has("c")]).toEqual([
      ["", ""],
      [undefined, undefined, undefined, "access.denied"],
      true,
      false,
    ]);
  });

  test("shows its parent nothing that the user has changed meanwhile in a hidden file", async ({ w }) => {
    w.repository({ "a.txt": "a\n", secret: "old\n" });
    w.configure({ sandbox: { hide: ["secret"] } });
    const steps = [delegate([{ sh: "echo b > a.txt" }, { until: "go" }]), { cli: ["diff", "fake-2"] }];
    const id = await w.background("run", "fake", steps, "--sandbox", "--approve", "all");
    await expect.poll(w.outputs).toHaveLength(1);
    w.write("secret", "planted\n");
    w.write("go");
    await w.run("wait", id);
    const [theirs, mine] = [w.log("cli")[0].result.data.patch, (await w.run("diff", "fake-2")).stdout];
    expect([theirs.includes("+b"), theirs.includes("planted"), mine.includes("planted")]).toEqual([true, false, true]);
  });

  test("gains nothing from a config that changes meanwhile", async ({ w }) => {
    const extra = w.plant("extra/file");
    w.configure({ sandbox: { enabled: true } });
    const id = await w.background("run", "fake", [
      { sh: "true" },
      { until: "go" },
      delegate([{ sh: `echo x > ${extra}` }]),
    ]);
    await expect.poll(w.outputs).toHaveLength(1);
    w.configure({ sandbox: { enabled: false, write: ["~/extra"] } });
    w.write("go");
    await w.run("wait", id);
    expect([w.outputs()[1], readFileSync(extra, "utf8")]).toEqual([expect.stringMatching(/^failed: /), ""]);
  });
});

describe("an agent that never asks", () => {
  const unasking = { protocol: "cli", command: "sh", args: ["-c", "cat > /dev/null; touch made"] };

  test.for([
    ["reads", false],
    ["ask", false],
    ["edits", true],
  ])("starts under %s with no approval, and can write: %s", async ([mode, writes], { w }) => {
    w.configure({ agents: { unasking } });
    const { data } = await lead(w, [delegate("hi", { agent: "unasking" })], "--approve", mode);
    expect([await answersIn(w, data.id), w.log("tool")[0].result.status, w.has("made")]).toEqual([
      [],
      writes ? "completed" : "failed",
      writes,
    ]);
  });

  test("needs no worktree to read side by side", async ({ w }) => {
    w.configure({ agents: { unasking } });
    const { data } = await w.json("run", "unasking,unasking", "hi", "--sandbox", "--approve", "reads");
    expect([data.jobs.map(({ worktree }) => worktree), w.has("made")]).toEqual([[null, null], false]);
  });
});

describe("a conversation", () => {
  const outside = (w) => ({ sh: `touch ${w.home}/outside` });

  test("gets a sandbox from a later turn on, keeps it, and has it follow its mode", async ({ w }) => {
    await w.run("run", "fake", "hi");
    await w.run("send", "fake-1", [outside(w), { sh: "touch a" }], "--sandbox");
    await w.run("send", "fake-1", [{ sh: "touch b" }], "--approve", "reads");
    const { data } = await w.json(
      "send",
      "fake-1",
      [outside(w), { sh: "touch c" }, { history: true }],
      "--approve",
      "all",
    );
    expect([w.outputs(), data.reply]).toEqual([[REFUSED, "", REFUSED, REFUSED, ""], "4 prompts"]);
  });

  test("that cannot resume is refused another sandbox, and is not lost", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ resume: "none" }) } });
    await confined(w, ["git init -q inner"]);
    expect((await w.json("send", "fake-1", "hi", "--approve", "reads")).error.message).toContain("cannot resume");
    expect((await w.json("send", "fake-1", [{ history: true }])).data.reply).toBe("2 prompts");
  });

  test("keeps it for the report of an earlier turn that had none", async ({ w }) => {
    const child = delegate([{ until: "go" }], { background: true });
    const first = await w.background("run", "fake", [child, { say: "begun" }]);
    await expect.poll(() => w.log("tool")).toHaveLength(1);
    await w.run("send", "fake-1", "hi", "--sandbox");
    w.write("go");
    await w.run("wait", first);
    const { jobs } = (await w.json("ps", "--all")).data;
    expect(jobs.find(({ origin }) => origin === "report")).toMatchObject({ status: "completed", sandbox: true });
  });

  test("is not steered from outside its sandbox", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ steer: true }) } });
    const first = await w.background("run", "fake", [{ sh: "true" }, { until: "go" }]);
    await expect.poll(w.outputs).toHaveLength(1);
    const second = await w.background("send", "fake-1", [outside(w)], "--sandbox", "--on-busy", "steer");
    w.write("go");
    await w.run("wait", second);
    expect([second === first, w.outputs()[1]]).toEqual([false, REFUSED]);
  });
});

test("a project can turn the sandbox on and hide its own files, and does more only once it is trusted", async ({
  w,
}) => {
  const [extra, rules] = [w.plant("extra/file"), w.plant("rules", "mine")];
  w.write(".env", "planted");
  w.write(
    ".agentctl.json",
    JSON.stringify({ sandbox: { enabled: true, write: ["~/extra"], hide: [".env", "~/rules"] } }),
  );
  w.configure({ sandbox: { read: ["~/rules", "~/extra"] } });
  const steps = [{ sh: "cat .env" }, { sh: `cat ${rules}` }, { sh: `echo x > ${extra}` }];
  expect((await w.run("run", "fake", steps)).stderr).toContain("sandbox.write");
  await w.run("trust");
  await w.run("run", "fake", steps);
  const hidden = expect.stringContaining("Permission denied");
  expect(w.outputs()).toEqual([hidden, "mine", REFUSED, hidden, hidden, ""]);

  w.configure({ sandbox: { enabled: true } });
  w.write(".agentctl.json", JSON.stringify({ sandbox: { enabled: false } }));
  expect((await w.json("run", "fake", "hi")).data.sandbox).toBe(true);
});

test("a batch's flag confines every line, in its clone", async ({ w }) => {
  w.repository();
  const prompt = [
    { sh: `touch b && git add b && ${COMMIT} -m.` },
    { sh: "touch $(cat .git/objects/info/alternates)/x" },
  ];
  w.write("../jobs.jsonl", jsonLines({ agent: "fake", prompt, repo: w.cwd, sandbox: false }));
  await w.run("batch", "../jobs.jsonl", "--sandbox");
  expect([w.outputs(), readFileSync(w.path("../jobs.results.jsonl"), "utf8")]).toEqual([
    ["", REFUSED],
    expect.stringContaining("b/b"),
  ]);
});

test("a clone is confined if its own project file asks for that", async ({ w }) => {
  w.plant("other/a");
  repository(join(w.folder, "other"), { ".agentctl.json": JSON.stringify({ sandbox: { enabled: true } }) });
  const prompt = [{ sh: `touch ${w.home}/outside` }];
  w.write("jobs.jsonl", jsonLines({ agent: "fake", prompt, repo: join(w.folder, "other") }));
  await w.run("batch", "jobs.jsonl");
  expect(w.outputs()).toEqual([REFUSED]);
});

describe("a remote agent", () => {
  const withRemote = withHost(testIn(SandboxWorkspace, needsSandbox));

  withRemote("is confined by its host, whose unlisted hosts come to our gate even under all", async ({ w, host }) => {
    const site = await webServer("127.0.0.2");
    const steps = [{ sh: `touch ${host.home}/outside` }, { sh: viaProxy(site.host) }];
    const { data } = await lead(w, [delegate(steps, { agent: "far" })]);
    expect([host.outputs(), await answersIn(w, data.id)]).toEqual([
      [REFUSED, expect.stringContaining("403")],
      ["deny (unattended)"],
    ]);
  });

  withRemote("is refused by a host that has no sandbox", async ({ w, host }) => {
    host.env.PATH = join(host.folder, "bin");
    await host.run("web");
    expect([await w.json("run", "far", "hi", "--sandbox"), host.log()]).toMatchObject([
      { code: 3, error: { code: "sandbox.unavailable" } },
      [],
    ]);
  });

  withRemote("is confined unasked if its token demands that", async ({ w, host }) => {
    host.token = (await host.json("tokens", "create", "strict", "--sandbox")).data.token;
    await host.addAs("strict");
    await w.run("run", "strict", [{ sh: `touch ${host.home}/outside` }], "--approve", "all");
    expect(host.outputs()).toEqual([REFUSED]);
  });
});
