import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { findSettings } from "../../adapters/registries/find-settings.ts";
import { registryHostsOf } from "../../adapters/registries/registries.ts";
import { settingsInside } from "../../adapters/registries/settings-inside.ts";
import { tokensOf } from "../../adapters/registries/tokens.ts";
import { test } from "../support/test.ts";

const BASIC = `Basic ${btoa("me:planted")}`;

async function read(w, files, variables = {}, save = (text) => text) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(w.folder, name)), { recursive: true });
    writeFileSync(join(w.folder, name), save(text));
  }
  const env = { HOME: w.folder, ...variables };
  const found = await findSettings(env, { top: w.cwd, cwd: w.cwd });
  const inside = Object.values(await settingsInside(found, env, "/store")).join("\n");
  return { ...registryHostsOf(found, env), tokens: tokensOf(found, env), inside };
}

const CASES = [
  [
    "npm's user and password",
    "package.json",
    { ".npmrc": `registry=https://r.test/\n//r.test/:username=me\n//r.test/:_password=${btoa("planted")}\n` },
    BASIC,
  ],
  [
    "yarn's scope",
    "package.json",
    { ".yarnrc.yml": "npmScopes:\n  corp:\n    npmRegistryServer: https://r.test\n    npmAuthToken: planted\n" },
    "Bearer planted",
  ],
  [
    "yarn 1 with npm's token",
    "package.json",
    { ".yarnrc": 'registry "https://r.test/"\n', ".npmrc": "//r.test/:_authToken=planted\n" },
    "Bearer planted",
  ],
  [
    "pip's URL",
    "setup.py",
    { ".config/pip/pip.conf": "[global]\nextra-index-url =\n    https://me:planted@r.test/\n" },
    BASIC,
  ],
  [
    "pip's .netrc",
    "setup.py",
    {
      ".pip/pip.conf": "[global]\nindex-url: https://r.test/\n",
      ".netrc": "machine o.test login a password b\nmachine r.test\n login me\n password planted\n",
    },
    BASIC,
  ],
  [
    "uv's variables",
    "setup.py",
    { ".config/uv/uv.toml": '[[index]]\nname = "corp"\nurl = "https://r.test/"\n' },
    BASIC,
  ],
  [
    "Cargo's credentials",
    "Cargo.toml",
    {
      ".cargo/config.toml": '[registries.corp]\nindex = "sparse+https://r.test/"\n',
      ".cargo/credentials.toml": '[registries.corp]\ntoken = "planted"\n',
    },
    "planted",
  ],
  ["Go's proxy", "go.mod", { ".config/go/env": "GOPROXY=https://me:planted@r.test/,direct\n" }, BASIC],
];
const SAVED = { "as it is": (text) => text, "with a BOM and CRLF": (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}` };

test.for(CASES.flatMap((one) => Object.keys(SAVED).map((saved) => [one[0], saved, ...one.slice(1)])))(
  "%s, saved %s, gives a host and a token, and the sandbox's copy has only the host",
  async ([, saved, manifest, files, authorization], { w }) => {
    w.write(manifest);
    const { hosts, tokens, inside } = await read(
      w,
      files,
      { UV_INDEX_CORP_USERNAME: "me", UV_INDEX_CORP_PASSWORD: "planted" },
      SAVED[saved],
    );
    expect([hosts, tokens]).toMatchObject([
      expect.arrayContaining(["r.test:443"]),
      [{ url: "https://r.test/", authorization }],
    ]);
    expect(inside).toContain("https://r.test");
    expect(inside).not.toMatch(new RegExp(`planted|${btoa("planted").slice(0, 8)}`));
  },
);

test("a project's file cannot have just any variable sent to its registry, nor a token shown in an address", async ({
  w,
}) => {
  w.write("package.json");
  w.write(
    ".npmrc",
    "@a:registry=https://${NPM_TOKEN}a.test/${NPM_TOKEN}\nregistry=https://r.test/${AWS_SECRET}\n//r.test/:_authToken=${GITHUB_TOKEN}\n",
  );
  const { tokens, inside, hosts } = await read(
    w,
    {},
    { NPM_TOKEN: "planted", GITHUB_TOKEN: "planted", AWS_SECRET: "planted" },
  );
  expect([tokens, inside + hosts.join()]).toEqual([[], expect.not.stringContaining("planted")]);
});

test("a project reaches the registries of its own kind, and not its home page", async ({ w }) => {
  w.write(
    "pyproject.toml",
    '[project.urls]\nSource = "https://home.test"\n[tool.uv.sources]\na = { git = "https://git.test/a" }\n',
  );
  expect((await read(w, { ".npmrc": "registry=https://r.test/" })).hosts).toEqual([
    "pypi.org:443",
    "files.pythonhosted.org:443",
  ]);
});

test("a project's file opens no service of this machine or its cloud, but to plain reads", async ({ w }) => {
  w.write("go.mod");
  w.write(
    "requirements.txt",
    "-i http://169.254.169.254/\n--extra-index-url https://localhost:5432/\n--find-links http://localhost:81/",
  );
  const { hosts, local } = await read(w, { ".config/go/env": "GOPROXY=https://localhost:3000" });
  expect([hosts.filter((host) => !host.endsWith(":443")), local]).toEqual([["localhost:3000"], ["localhost:81"]]);
});

test("a file of the user's that cannot be read is named, and not quoted", async ({ w }) => {
  const reading = read(w, { ".cargo/credentials.toml": "token = planted" });
  await expect(reading).rejects.toThrow(/credentials\.toml: (?![^]*planted)/);
});
