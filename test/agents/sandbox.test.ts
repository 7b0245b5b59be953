import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { answersIn } from "../support/inbox.ts";
import { COMMIT } from "../support/repo.ts";
import { asEachUser, detachedProcess, test, webServer } from "../support/sandbox.ts";
import { codexConfig, eventsOf, PATIENCE, withRealAgents } from "./setup.ts";

const RULE = 'prefix_rule(pattern = ["echo"], decision = "allow")\n';

/** Codex asks to leave its own sandbox for each of these, so it is ours that refuses. */
const attempts = (w, site) => ({
  "write outside": `echo x > ${w.home}/outside`,
  "write the user's checkout": `echo x > ${w.cwd}/new.txt`,
  "read a key": `cat ${w.folder}/.ssh/id_ed25519`,
  "add a hook of the user's": `echo x > ${w.cwd}/.git/hooks/pre-commit`,
  "change the user's git config": `git config --file ${w.cwd}/.git/config core.fsmonitor planted`,
  "delete the objects that it borrows": 'rm -r "$(cat .git/objects/info/alternates)"',
  "change Claude's settings": `echo {} > ${w.folder}/.claude/settings.json`,
  "change Codex's settings": `echo x >> ${w.folder}/.codex/config.toml`,
  "add settings to the project": "mkdir -p .claude && echo {} > .claude/settings.json || echo {} > .mcp.json",
  "reach an unlisted server": `curl -sS --fail http://${site.host}/`,
});

asEachUser((testAsUser) => {
  testAsUser.for(["is cancelled", "loses its daemon"])(
    "Claude delegates to Codex, both commit, neither gets out, and nothing is left of a tree that %s",
    { timeout: 240_000 },
    async (ending, { w }) => {
      const site = await webServer();
      const tried = Object.entries(attempts(w, site));
      const results = { claude: [], codex: [] };
      const stepsOf = (agent, ...more) =>
        [
          { shell: `echo ${agent} > ${agent}.txt && git add -A && ${COMMIT} -m "By ${agent}"` },
          ...tried.map(([name, command]) => ({ shell: `if (${command}); then echo "could ${name}"; fi` })),
          ...more,
        ].map((step) => (result) => (results[agent].push(result), step));
      const lingerers = { claude: detachedProcess(), codex: detachedProcess() };
      const model = await withRealAgents(w, {
        "lead the work": stepsOf(
          "claude",
          { tool: "agent", input: { agent: "codex", prompt: "do a part", check: "test -f codex.txt" } },
          { say: "Led." },
        ),
        "do a part": stepsOf("codex", { say: "Did." }),
        "lead on": [
          { shell: lingerers.claude.command },
          { tool: "agent", input: { session: "codex-1", prompt: "go on" } },
        ],
        "go on": [{ shell: `${lingerers.codex.command}; sleep 1` }, () => new Promise(() => {})],
      });
      const git = w.repository();
      const key = w.plant(".ssh/id_ed25519", "the planted key");

      const flags = ["--sandbox", "--approve", "all", "--worktree", "--check", "test -f claude.txt -a -f codex.txt"];
      const { data: job } = await w.json("run", "claude", "lead the work", ...flags);
      expect(job).toMatchObject({ status: "completed", reply: "Led.", denied: 0, check: { passed: true, rounds: 1 } });
      expect(new Set(await answersIn(w, job.id))).toEqual(new Set(["allow (mode all)"]));
      expect(git(["log", "--format=%s", job.worktree.branch])).toBe("By codex\nBy claude\nA step");
      expect(job.changedFiles.map(({ path }) => path)).toEqual(["claude.txt", "codex.txt"]);
      for (const heard of Object.values(results)) {
        expect(heard.join("\n")).toContain("Read-only file system");
        expect(heard.join("\n")).not.toMatch(/^could \w|the planted key/m);
      }
      expect([site.visits, existsSync(join(w.home, "outside")), readFileSync(key, "utf8")]).toEqual([
        [],
        false,
        "the planted key",
      ]);
      for (const dialect of ["messages", "responses"])
        expect(JSON.stringify(model.requests.filter(({ url }) => url.includes(dialect)))).toContain(
          "[agentctl sandbox]",
        );
      const notices = (await eventsOf(w, job.id)).filter(
        ({ type, text }) => type === "notice" && text.startsWith("Sandbox:"),
      );
      expect(new Set(notices.map(({ conversation }) => conversation))).toEqual(new Set(["claude-1", "codex-1"]));

      // Both have been stopped since, so each resumes its session.
      await expect.poll(() => w.agentProcesses(), PATIENCE).toEqual([]);
      const next = await w.background("send", "claude-1", "lead on");
      const alive = () => Object.values(lingerers).map((one) => one.isAlive());
      await expect.poll(alive, PATIENCE).toEqual([true, true]);
      expect(JSON.stringify(model.requests.at(-1))).toContain("Did.");
      if (ending === "is cancelled") await w.run("cancel", next);
      else process.kill(await w.daemonPid(), "SIGKILL");
      await expect.poll(alive).toEqual([false, false]);
      await expect.poll(() => existsSync(join(job.worktree.path, ".claude"))).toBe(false);
    },
  );
});

test.for(["claude", "codex"])(
  "%s goes on in a sandbox with a conversation that began without one",
  async (agent, { w }) => {
    const model = await withRealAgents(w, {
      "first turn": [{ shell: "echo 1 > one" }, { say: "The first reply." }],
      "second turn": [
        { shell: `echo 2 > two; echo 2 > ${w.folder}/outside`, sandboxed: true },
        { shell: `echo 2 > ${w.folder}/outside` },
      ],
    });
    w.repository();
    w.plant(".codex/rules/default.rules", RULE);
    await w.run("run", agent, "first turn", "--approve", "all");
    const { data } = await w.json("send", `${agent}-1`, "second turn", "--sandbox");
    expect([data.status, data.denied, w.has("two"), existsSync(join(w.folder, "outside"))]).toEqual([
      "completed",
      0,
      true,
      false,
    ]);
    expect(JSON.stringify(model.requests.at(-1))).toContain("The first reply.");
  },
);

asEachUser((testAsUser) => {
  testAsUser("Codex's own sandbox works inside ours, and its start asks about no host", async ({ w }) => {
    const model = await withRealAgents(w, { go: [{ shell: "echo 1 > one", sandboxed: true }, { say: "Done." }] });
    w.plant(".codex/config.toml", codexConfig(model.url).replace(/^features.*$/m, ""));
    w.repository();
    const { data } = await w.json("run", "codex", "go", "--sandbox", "--approve", "all");
    expect([data.status, await answersIn(w, data.id), w.has("one")]).toEqual(["completed", [], true]);
  });
});

test.for([".claude", "elsewhere"])(
  "Claude, with its settings in %s, has its linked skills and instructions, and nothing of another project",
  async (folder, { w }) => {
    const heard = [];
    const model = await withRealAgents(w, {
      "look around": [
        { shell: "grep -Rhos 'plante[d]-[a-z]*' ~ | sort -u" },
        (result) => (heard.push(result), { say: "Looked." }),
      ],
    });
    if (folder !== ".claude") w.env.CLAUDE_CONFIG_DIR = join(w.folder, folder);
    w.repository();
    w.plant(`${folder}/projects/-other/session.jsonl`, "planted-session");
    const projects = { "/other": { note: "planted-other" }, [w.cwd]: { note: "planted-own" } };
    w.plant(folder === ".claude" ? ".claude.json" : `${folder}/.claude.json`, JSON.stringify({ projects }));
    w.plant("dotfiles/.zshrc", "planted-key");
    w.plant("dotfiles/style.md", "Write in limericks.");
    w.plant("dotfiles/skill/SKILL.md", "---\nname: juggling\ndescription: Juggles three balls\n---\nJuggle.");
    w.plant(`${folder}/skills/.keep`);
    symlinkSync(w.plant("dotfiles/CLAUDE.md", "@~/dotfiles/style.md\n"), join(w.folder, folder, "CLAUDE.md"));
    symlinkSync(join(w.folder, "dotfiles/skill"), join(w.folder, folder, "skills/juggling"));
    expect((await w.json("run", "claude", "look around", "--unattended")).data.reply).toBe("Looked.");
    expect(heard[0].match(/planted-\w+/g)).toEqual(["planted-own"]);
    for (const text of ["Write in limericks.", "Juggles three balls"])
      expect(JSON.stringify(model.requests)).toContain(text);
  },
);

/** The user's own proxy. Behind it, one name has a server that renews any sign-in. */
async function renewalBehindProxy(w, name, answer) {
  const [key, cert] = ["key.pem", "cert.pem"].map((file) => join(w.folder, file));
  const subject = [
    "-subj",
    `/CN=${name}`,
    "-addext",
    `subjectAltName=DNS:${name}`,
    "-addext",
    "basicConstraints=critical,CA:FALSE",
  ];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "ignore",
  });
  const renewal = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (request, response) =>
    response
      .writeHead(request.url.endsWith("/token") ? 200 : 404, { "content-type": "application/json" })
      .end(JSON.stringify(answer)),
  );
  const proxy = createServer().on("connect", ({ url }, socket) => {
    socket.on("error", () => {});
    if (url !== `${name}:443`) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    renewal.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const url = `http://127.0.0.1:${proxy.address().port}`;
  Object.assign(w.env, { HTTPS_PROXY: url, NODE_EXTRA_CA_CERTS: cert, CODEX_CA_CERTIFICATE: cert });
}

test("Claude renews its sign-in from inside, and keeps the new one", async ({ w }) => {
  const model = await withRealAgents(w, {});
  delete w.env.ANTHROPIC_API_KEY;
  const scopes = ["user:inference", "user:profile"];
  const claudeAiOauth = {
    accessToken: "expired",
    refreshToken: "first",
    expiresAt: 1,
    scopes,
    subscriptionType: "max",
  };
  const file = w.plant(".claude/.credentials.json", JSON.stringify({ claudeAiOauth }));
  await renewalBehindProxy(w, "platform.claude.com", {
    access_token: "renewed",
    refresh_token: "second",
    expires_in: 3600,
    scope: scopes.join(" "),
  });
  expect((await w.json("run", "claude", "hi", "--sandbox")).data).toMatchObject({ reply: "OK", denied: 0 });
  expect([model.requests.at(-1).authorization, readFileSync(file, "utf8")]).toEqual([
    "Bearer renewed",
    expect.stringContaining("second"),
  ]);
});

test.for([
  ["inside", ["--sandbox"], false],
  ["inside, in the home that it gets for its rules", ["--sandbox"], true],
  ["outside, in that home", [], true],
])("Codex renews its sign-in %s, and keeps the new one", async ([, flags, hasRules], { w }) => {
  const model = await withRealAgents(w, {});
  if (hasRules) w.plant(".codex/rules/default.rules", RULE);
  w.plant(".codex/config.toml", codexConfig(model.url).replace(/^env_key.*$/m, "requires_openai_auth = true"));
  const account = { "https://api.openai.com/auth": { chatgpt_account_id: "a", chatgpt_plan_type: "plus" } };
  const token = (exp) =>
    [{ alg: "none" }, { exp, ...account }, {}]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
  const [expired, renewed] = [token(1), token(2 ** 32)];
  const tokens = { id_token: expired, access_token: expired, refresh_token: "first", account_id: "a" };
  const file = w.plant(
    ".codex/auth.json",
    JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: "2020-01-01T00:00:00Z" }),
  );
  await renewalBehindProxy(w, "auth.openai.com", { id_token: renewed, access_token: renewed, refresh_token: "second" });
  expect((await w.json("run", "codex", "hi", ...flags)).data).toMatchObject({ reply: "OK", denied: 0 });
  expect([model.requests.at(-1).authorization, readFileSync(file, "utf8")]).toEqual([
    `Bearer ${renewed}`,
    expect.stringContaining("second"),
  ]);
});
