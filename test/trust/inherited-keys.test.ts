import { generateKeyPairSync, hash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { isKey, keysIn } from "../../src/text/secrets.ts";
import { delegate, test } from "../support/test.ts";
import { filesHolding } from "./files-holding.ts";

const random = (seed, length, encoding = "base64") => hash("sha512", String(seed), encoding).slice(0, length);
const [HEX, MIXED] = [random(1, 32, "hex"), random(2, 60).replaceAll(/\W/g, "").slice(0, 36)];
const UUID = "3f2b8c1e-7a4d-4e9b-b1c6-5d8e2f0a9c47";
const PEM = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs8", format: "pem" });
const PEM_LINES = PEM.split("\n").filter((line) => /^[^-]{8}/.test(line));

describe("a variable", () => {
  test.for([
    ["ANTHROPIC_API_KEY", `sk-ant-api03-${MIXED}`],
    ["GITHUB_TOKEN_WORK", `ghp_${MIXED}`],
    ["AWS_ACCESS_KEY_ID", "AKIAQ3X7T2LM5ZP4WB6N"],
    ["AWS_SECRET_ACCESS_KEY", `/${MIXED}+k2`],
    ["HEROKU_API_KEY", UUID],
    ["MAILGUN_KEY", HEX],
    ["SECRET_KEY_BASE", HEX],
    ["PGPASSWORD", "Summer2024!"],
    ["MYSQL_PWD", "hunter2hunter2"],
    ["SMTP_PASS", "qzxk vjwp abcd efgh"],
    ["RESTIC_PASSWORD", "correct-horse-battery"],
    ["npm_config__authToken", UUID],
    ["BW_SESSION", `${MIXED}==`],
    ["ANYTHING", MIXED],
    ["Authorization", "Bearer plain-looking-words", ["plain-looking-words"]],
    ["DATABASE_URL", "postgres://app:p%40ss-w0rd@db/app", ["p%40ss-w0rd", "p@ss-w0rd"]],
    ["DATABASE_URL", "postgres://app:sunflower@db/app", ["app:sunflower@"]],
    ["https_proxy", "http://me:pw12@proxy:3128", ["me:pw12@"]],
    ["REDIS_URL", `rediss://:${HEX}@cache:6379`, [HEX]],
    ["SENTRY_DSN", `https://${HEX}@errors.example/4`, [HEX]],
    ["FEED", `https://feed.example/?page=2&access_token=${HEX}`, [HEX]],
    ["SLACK_WEBHOOK_URL", `https://hooks.example/services/T01/B02/${MIXED}`, [MIXED]],
    ["ConnectionStrings__Main", "Server=db;User Id=sa;Password=Tr0ub4dor3;", ["Tr0ub4dor3"]],
    ["JAVA_TOOL_OPTIONS", "-Xmx2g -Dhttp.proxyPassword=Tr0ub4dor3", ["Tr0ub4dor3"]],
    ["OTEL_EXPORTER_OTLP_HEADERS", `Authorization=Bearer ${HEX},team=web`, [HEX]],
    ["DEPLOY", PEM, PEM_LINES],
    ["DEPLOY", PEM.replaceAll("\n", "\r\n"), PEM_LINES],
    ["DEPLOY", PEM.replaceAll("\n", "\\n"), PEM_LINES],
    ["GOOGLE_CREDENTIALS", JSON.stringify({ project_id: "my-shop-123456", private_key: PEM }), PEM_LINES],
  ])("%s holds a key (%#)", ([name, value, keys = [value]]) => expect(keysIn(name, value)).toEqual(keys));

  test("of an ordinary kind holds none", () => {
    const ordinary = `PWD=/Users/Bob/Projects/App2/packages/web
      OLDPWD=/tmp/${MIXED}
      TMPDIR=/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/
      SSH_AUTH_SOCK=/private/tmp/com.apple.launchd.k3Jd9xQ2Lp/Listeners
      SSH_KEY=~/.ssh/id_ed25519
      TLS_PRIVATE_KEY=/etc/ssl/Private/MyCompany2024/ServerKey
      APP_SECRET=C:\\Users\\Bob\\secret
      GOOGLE_APPLICATION_CREDENTIALS=config/my-shop-4f9a1c2b7d3e.json
      OPENAI_API_KEY=op://Private/OpenAI/credential
      OPENAI_API_KEY=<your-key-here>
      NPM_TOKEN=\${NPM_TOKEN}
      TERM_SESSION_ID=w0t0p0:${UUID}
      WT_SESSION=${UUID}
      SESSION_KEY=${UUID}
      ATUIN_SESSION=${HEX}
      STARSHIP_SESSION_KEY=2817461930284756
      OPENCODE_SESSION=ses_${MIXED.slice(0, 26)}
      DESKTOP_SESSION=ubuntu-wayland
      TMUX_SESSION=my-big-project-2024
      DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/1000/bus,guid=${HEX}
      SONAR_PROJECT_KEY=acme_checkout-service2
      CACHE_KEY=linux-node-${HEX}
      GPG_KEY=${HEX.toUpperCase()}
      GIT_CONFIG_KEY_0=credential.helper
      GIT_AUTHOR_EMAIL=bob.smith1984@example.com
      GITHUB_SHA=${random(3, 40, "hex")}
      GITHUB_HEAD_REF=feature/ABC-1234-AddOAuth2ToTheV3Api
      MAX_THINKING_TOKENS=100000000
      TOKENIZERS_PARALLELISM=false
      USE_TOKEN=true
      NEXT_AUTH=credentials
      JWT_SECRET=development
      POSTGRES_PASSWORD=postgres
      DB_PASSWORD=my-project
      DATABASE_URL=postgres://postgres:postgres@localhost:5432/app
      REMOTE=ssh://git@example.com:22/me/app.git
      REGISTRY=https://example.com:8443/@scope/name
      CONDA_DEFAULT_ENV=sk-learn-experiments-2024
      LS_COLORS=rs=0:di=01;34:ln=01;36:*.key=00;90:*.tar=01;31
      PS1=\\u@\\h: \\w
      PROMPT=Basic understanding`;
    expect(ordinary.split(/\n\s*/).filter((line) => isKey(...line.split(/=(.*)/, 2)))).toEqual([]);
  });

  test("with a random key is recognised, whatever the draw", () => {
    const draws = Array.from({ length: 2000 }, (_, seed) => [
      ["AWS_SECRET_ACCESS_KEY", random(seed, 40)],
      ["SERVICE_KEY", random(seed, 32, "hex")],
      ["SERVICE_KEY", random(seed, 43, "base64url")],
      ["SERVICE_TOKEN", random(seed, 16, "base64url")],
    ]);
    expect(draws.flat().filter(([name, value]) => !keysIn(name, value).includes(value))).toEqual([]);
  });
});

const INHERITED = {
  ANTHROPIC_API_KEY: `sk-ant-api03-${random(4, 80, "base64url")}`,
  AWS_SECRET_ACCESS_KEY: random(5, 40),
  DATABASE_URL: "postgres://app:Tr0ub4dor3@db.example/shop",
  DEPLOY_KEY: PEM,
};
const KEYS = [INHERITED.ANTHROPIC_API_KEY, INHERITED.AWS_SECRET_ACCESS_KEY, "Tr0ub4dor3", ...PEM_LINES];
const stored = (w, keys) => keys.flatMap((key) => filesHolding(w.home, key));

test("the agent gets the keys that it inherits, and nothing that agentctl writes has them", async ({ w }) => {
  w.configure({ agents: { fake: w.agent({}, { env: { ENTRY_TOKEN: HEX } }) } });
  const script = [{ sh: "env" }, { env: Object.keys(INHERITED) }, delegate([{ sh: "env" }])];
  const args = ["run", "fake", script, "--approve", "all", "--check", "env; false", "--rounds", "1"];
  const { stdout, stderr } = await w.start(args, { env: INHERITED }).done;
  const exported = (await w.run("export", "fake-1", "--format", "jsonl")).stdout;
  const keys = [...KEYS, HEX];
  expect(keys.filter((key) => !w.log("sh")[0].output.includes(key))).toEqual([]);
  expect(exported).toContain("postgres://app:[credential]@db.example/shop");
  expect(keys.filter((key) => (stdout + stderr + exported).includes(key))).toEqual([]);
  expect([stored(w, KEYS), stored(w, [HEX])]).toEqual([[], ["config.json"]]);
});

test("a tree that is revived after a restart hides the keys of the caller who revives it", async ({ w }) => {
  const script = [{ onReport: [{ env: ["AWS_SECRET_ACCESS_KEY"] }] }, delegate([{ hang: true }], { background: true })];
  const id = await w.background("run", "fake", script);
  await expect.poll(async () => (await w.json("result", id)).data.status).toBe("completed");
  process.kill(await w.daemonPid(), "SIGKILL");
  await expect.poll(() => w.agentProcesses()).toEqual([]);
  await w.start(["wait", id], { env: INHERITED }).done;
  expect((await w.run("export", "fake-1")).stdout).toContain('{"AWS_SECRET_ACCESS_KEY":"[credential]"}');
});

test.for([
  ["claude", ".claude", ".credentials.json", { claudeAiOauth: { accessToken: MIXED, refreshToken: HEX, id: UUID } }],
  ["codex", ".codex", "auth.json", { tokens: { id_token: MIXED, refresh_token: HEX, account_id: UUID } }],
])("the tokens in the sign-in of %s are hidden", async ([name, folder, file, content], { w }) => {
  mkdirSync(join(w.folder, folder));
  writeFileSync(join(w.folder, folder, file), `\uFEFF${JSON.stringify(content, null, 2)}\r\n`);
  w.configure({ agents: { [name]: w.agent() } });
  await w.run("run", name, `${MIXED} ${HEX} ${UUID}`, "--approve", "all", "--name", "mine");
  expect(JSON.stringify(w.received("session/prompt"))).toContain(`${MIXED} ${HEX}`);
  expect((await w.run("export", "mine")).stdout).toContain(`[credential] [credential] ${UUID}`);
});

test("a password that names the project's folder leaves the stored paths whole", async ({ w }) => {
  const cwd = w.path("my-big-shop");
  mkdirSync(cwd);
  const run = (...args) => w.start(args, { env: { ...INHERITED, DB_PASSWORD: "my-big-shop" } }).done;
  await run("run", "fake", "hi", "--cwd", cwd);
  await w.stopDaemon();
  expect((await run("send", "fake-1", [{ history: true }])).stdout).toBe("2 prompts\n");
  expect((await w.run("export", "fake-1", "--format", "jsonl")).stdout).not.toContain("[credential]");
});
