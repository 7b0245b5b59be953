import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { which } from "../../adapters/process/which.ts";
import { answersIn } from "../support/inbox.ts";
import { needs, needsThat } from "../support/needs.js";
import { cargoRegistry, npmRegistry, withNpm } from "../support/registry.ts";
import { filesIn, jsonLines } from "../support/repo.ts";
import { asEachUser, confined, test } from "../support/sandbox.ts";

const TOKEN = "a-token-for-the-registry";
const QUIET = "audit=false\nfund=false\nfetch-retries=0\nupdate-notifier=false\n";
const project = (dependencies = {}, scripts = {}) => ({
  "package.json": JSON.stringify({ name: "it", dependencies, scripts }),
  ".gitignore": "node_modules\n",
});
const authorizing = ({ url }, token = TOKEN) => `${url.replace(/^\w+:/, "")}:_authToken=${token}\n`;

asEachUser((testAsUser) => {
  testAsUser(
    "a cache shows, takes writes that never reach the user's, and lasts until its conversation goes",
    async ({ w }) => {
      w.plant(".cargo/registry/a", "the user's\n");
      w.plant(".cargo/credentials.toml", '[registry]\ntoken = "planted"');
      const change = "cd ~/.cargo/registry && echo more >> a && mkdir b && echo new > b/c && chmod 555 b";
      const { data } = await confined(
        w,
        [change, "cat ~/.cargo/credentials.toml"],
        "--check",
        "cat ~/.cargo/registry/a",
      );
      await w.run("send", "fake-1", [{ sh: "cd ~/.cargo/registry && cat a b/c" }]);
      expect([w.outputs(), data.check.output.trim(), filesIn(join(w.folder, ".cargo/registry"))]).toEqual([
        ["", expect.stringContaining("No such file"), "the user's\nmore\nnew"],
        "the user's",
        { a: "the user's\n" },
      ]);
      expect([(await w.json("rm", "fake-1")).data.kept, readdirSync(join(w.home, "caches/conversations"))]).toEqual([
        [],
        [],
      ]);
    },
  );
});

test("nothing is downloaded that the user's cache has, or that an earlier set-up has fetched", async ({ w }) => {
  withNpm(w);
  const registry = await npmRegistry(w);
  w.plant(".npmrc", `registry=${registry.url}\n${QUIET}`);
  w.repository(project({ a: "1.0.0", b: "1.0.0" }));
  await w.start(["cache", "add", "a"], { program: ["npm"] }).done;
  const users = filesIn(join(w.folder, ".npm/_cacache"));
  w.configure({ worktree: { setup: "npm install" } });
  for (const _ of [1, 2])
    await confined(w, ["rm -r node_modules && npm ci >/dev/null && node -p 'require(`b`)'"], "--worktree");
  expect([w.outputs(), registry.downloads(), filesIn(join(w.folder, ".npm/_cacache"))]).toEqual([
    ["b", "b"],
    ["/a", "/b"],
    users,
  ]);
  await w.run("gc", "--older-than", "30d");
  expect(existsSync(join(w.home, "caches/projects"))).toBe(false);
});

test("an agent that may write adds a dependency with no question, and cannot add a registry", async ({ w }) => {
  withNpm(w);
  const [registry, other] = [await npmRegistry(w), await npmRegistry(w)];
  w.repository({ ...project(), ".npmrc": `registry=${registry.url}\n${QUIET}` });
  const { data } = await confined(w, ["npm install a >/dev/null", `echo @b:registry=${other.url} >> .npmrc`]);
  await w.run("send", "fake-1", [{ sh: "npm view @b/b" }]);
  await confined(w, ["npm view c"], "--approve", "reads");
  expect([w.outputs(), await answersIn(w, data.id), other.requests]).toEqual([
    ["", "", expect.stringContaining("ECONNREFUSED"), expect.stringMatching(/^failed: [^]*403/)],
    [],
    [],
  ]);
});

describe("a private registry", () => {
  const SEARCH = `cat ~/.npmrc .npmrc /proc/*/environ 2>/dev/null | grep -ac ${TOKEN.replace(/.$/, "[$&]")} || true`;

  test.for([
    [
      "over TLS",
      { tls: true, address: "localhost" },
      (w, registry) => w.plant(".npmrc", `@corp:registry=${registry.url}\n${authorizing(registry)}${QUIET}`),
    ],
    [
      "on the loopback, in a file from Windows",
      { address: "127.0.0.1" },
      (w, registry) =>
        w.plant(".npmrc", `\uFEFFregistry=${registry.url}\n${authorizing(registry)}${QUIET}`.replaceAll("\n", "\r\n")),
    ],
    [
      "that the project names, with a token from a variable",
      {},
      (w, registry) => {
        w.env.NPM_TOKEN = TOKEN;
        w.write(".npmrc", `registry=${registry.url}\n${authorizing(registry, "${NPM_TOKEN}")}${QUIET}`);
      },
    ],
  ])("%s serves the set-up, and no process has the token", async ([, options, configure], { w }) => {
    withNpm(w);
    const registry = await npmRegistry(w, { token: TOKEN, ...options });
    w.repository(project({ "@corp/a": "1.0.0" }, { postinstall: `(${SEARCH}) > seen` }));
    configure(w, registry);
    w.configure({ worktree: { setup: "npm install" } });
    const { data, error } = await confined(
      w,
      ["node -p 'require(`@corp/a`)'", "cat seen", SEARCH, "npm view @corp/b"],
      "--worktree",
    );
    expect([error, w.outputs(), await answersIn(w, data.id)]).toEqual([
      undefined,
      ["@corp/a", "0", "0", expect.stringContaining("401")],
      [],
    ]);
  });

  test("of Cargo serves the install, whose crates the check then finds in its cache", async ({ w }) => {
    const cargo = which("cargo", process.env, "/");
    needsThat(cargo !== undefined, "needs cargo");
    Object.assign(w.env, {
      PATH: `${w.env.PATH}:${dirname(cargo)}`,
      RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    });
    const { index, checksum } = await cargoRegistry(w, TOKEN);
    w.plant(".cargo/config.toml", `[registries.corp]\nindex = "${index}"\n`);
    w.plant(".cargo/credentials.toml", `[registries.corp]\ntoken = "${TOKEN}"\n`);
    w.repository({
      "Cargo.toml":
        '[package]\nname = "it"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nsecret = { version = "1", registry = "corp" }\n',
      "Cargo.lock": `version = 3\n[[package]]\nname = "it"\nversion = "0.1.0"\ndependencies = ["secret"]\n[[package]]\nname = "secret"\nversion = "1.0.0"\nsource = "${index}"\nchecksum = "${checksum}"\n`,
      "src/main.rs": 'fn main() { print!("{}", secret::ANSWER) }',
      ".gitignore": "target\n",
    });
    const { data } = await confined(w, ["true"], "--worktree", "--check", "cargo run -q", "--rounds", "1");
    expect([data.check.output, existsSync(join(w.folder, ".cargo/registry"))]).toEqual(["42", false]);
  });

  test("that only a clone's own file names gets no token from a variable", async ({ w }) => {
    needs("curl");
    const registry = await npmRegistry(w, { token: TOKEN });
    w.env.NPM_TOKEN = TOKEN;
    w.repository({ ...project(), ".npmrc": `registry=${registry.url}\n${authorizing(registry, "${NPM_TOKEN}")}` });
    w.configure({ worktree: { setup: `curl -s ${registry.url}a` } });
    w.write("../jobs.jsonl", jsonLines({ agent: "fake", prompt: "hi", repo: w.cwd }));
    await w.run("batch", "../jobs.jsonl", "--sandbox");
    expect(registry.requests).toMatchObject([{ isAllowed: false }]);
  });

  test("gets its token with no request that writes, and with none from a worktree that an agent has prepared", async ({
    w,
  }) => {
    needs("curl");
    const registry = await npmRegistry(w, { token: TOKEN });
    w.repository(project());
    w.plant(".npmrc", `registry=${registry.url}\n${authorizing(registry)}`);
    w.configure({ worktree: { setup: `curl -s ${registry.url}a; curl -s -X PUT ${registry.url}a` } });
    await w.run("run", "fake", [{ tool: "agent", agent: "fake", prompt: "hi", worktree: true }], "--unattended");
    expect(registry.requests).toMatchObject([
      { method: "GET", isAllowed: true },
      { method: "GET", isAllowed: false },
    ]);
  });
});
