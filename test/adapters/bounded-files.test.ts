import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { homeThatAsks } from "../../adapters/agents/presets/codex-rules.ts";
import { readJsonc } from "../../adapters/files/jsonc.ts";
import { MIB, readBoundedFile } from "../../adapters/files/read-file.ts";
import { signingKey } from "../../adapters/receipts/key.ts";
import { loadConfig } from "../../src/core/config/load.ts";
import { changeTrust } from "../../src/core/config/project.ts";
import { readCertificate, readCredential, readPrivateKey } from "../../src/core/secrets/credentials.ts";
import { Secrets } from "../../src/core/secrets/secrets.ts";
import { test } from "../support/test.ts";
import { BIN } from "../support/workspace.js";

const UNREADABLE = {
  "it is a pipe": (file) => execFileSync("mkfifo", [file]),
  "it is a device": (file) => symlinkSync("/dev/zero", file),
  "is larger than": (file) => (writeFileSync(file, ""), truncateSync(file, 100 * MIB)),
};

const userConfig = (w) => join(w.home, "config.json");
const load = (w) => loadConfig({ file: userConfig(w), inline: {} }, null, w.cwd);

function loadProject(w) {
  w.write(".agentctl.json", "{}");
  load(w);
}

function loadTrustedPlugin(w) {
  w.write(".agentctl.json", '{"plugins": ["./plugin.cjs"]}');
  changeTrust(userConfig(w), w.cwd, "pin");
  throw new Error(load(w).plugins[0].reason);
}

test.for([
  ["state/config.json", load],
  ["project/.agentctl.json", load],
  ["state/trusted.json", loadProject],
  ["state/rules/rule-1.json", load],
  ["project/plugin.cjs", loadTrustedPlugin],
  ["credential", (_, file) => readCredential({ name: "a", credential: { file } }, {}, new Secrets())],
  ["client.key", (_, file) => readPrivateKey(file, new Secrets())],
  ["ca.pem", (_, file) => readCertificate(file)],
  ["state/signing.key", (w) => signingKey(w.home)],
  [".codex/rules/default.rules", (w) => homeThatAsks({ cwd: w.cwd, env: w.env })],
])("%s is refused by name and cause unless it is a regular file of bounded size", ([name, read], { w }) => {
  const file = join(w.folder, name);
  mkdirSync(dirname(file), { recursive: true });
  for (const [cause, make] of Object.entries(UNREADABLE)) {
    rmSync(file, { force: true });
    make(file);
    expect(() => read(w, file)).toThrow(new RegExp(`${file}.*${cause}`));
  }
});

describe("the reader", () => {
  test("follows a link, takes a file of exactly the limit, and reads /dev/null as empty", ({ w }) => {
    const content = Buffer.alloc(MIB, "abc");
    symlinkSync(w.write("full", content), w.path("link"));
    expect(readBoundedFile(w.path("link")).equals(content)).toBe(true);
    expect(() => readBoundedFile(w.write("over", Buffer.alloc(MIB + 1)))).toThrow("larger than 1 MiB");
    expect(loadConfig({ file: null, inline: {} }, "/dev/null", w.cwd).agents).toEqual({});
  });

  test("stops reading a stream that has no end", () => {
    expect(() => readJsonc("/dev/zero")).toThrow("/dev/zero is larger than 1 MiB");
  });

  test.for(["[", '{"a":', "[},", '[{"a":],"b":'])("refuses %s 10,000 times over", (piece) => {
    expect(() => readJsonc("file", piece.repeat(10_000))).toThrow(/^file:1: this is (nested more|not valid JSON)/);
  });

  test("counts depth, and neither siblings nor brackets in text", () => {
    const deep = (levels) => "[".repeat(levels) + "]".repeat(levels);
    for (const text of [deep(512), `[${"[],".repeat(1000)}"${"[".repeat(1000)}"]`])
      expect(readJsonc("file", text).value).toEqual(JSON.parse(text));
    expect(() => readJsonc("file", `\n${deep(513)}`)).toThrow("file:2: this is nested more than 512 levels deep.");
  });
});

test("a bad project file fails its own request, and the daemon's other jobs run on", async ({ w }) => {
  const running = await w.background("run", "fake", [{ hang: true }]);
  const file = w.write("other/.agentctl.json", "[".repeat(10_000));
  expect((await w.json("-C", dirname(file), "run", "fake", "hi")).error).toEqual({
    code: "config.invalid",
    message: `${file}:1: this is nested more than 512 levels deep.`,
  });
  expect((await w.json("ps")).data.jobs).toMatchObject([{ id: running, settled: false }]);
});

test("--schema takes a pipe", async ({ w }) => {
  w.configure({ agents: { fake: w.agent({ replies: { Judge: [{ say: '{"a": 1}' }] } }) } });
  const script = `exec "$@" --schema <(echo '{"type": "object", "required": ["a"]}')`;
  const program = ["bash", "-c", script, "bash", process.execPath, BIN];
  const { stdout } = await w.start(["--output", "json", "run", "fake", "Judge"], { program }).done;
  expect(JSON.parse(stdout)).toMatchObject({ data: { output: { a: 1 } } });
});
