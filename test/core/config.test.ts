import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { formatDuration, parseDuration } from "../../machines/domain/duration.ts";
import { loadConfig } from "../../src/core/config/load.ts";
import { test } from "../support/in-process.ts";

const load = (w, content) => loadConfig({ file: w.write("config.json", content), inline: {} }, null, w.cwd);

describe("a config", () => {
  const text = '// mine\r\n{ "limits": { "timeout": "1h30m", }, }\r\n';

  test.for([
    ["comments, CRLF and trailing commas", text],
    ["a BOM", `\ufeff${text}`],
    ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("with %s reads like a clean one", ([, content], { w }) => expect(load(w, content).limits.timeout).toBe(5_400_000));

  test.for([
    ['{\n"limits": {\n"maxDpeth": 2 } }', 'config.json:3: unknown key "limits.maxDpeth". Did you mean "maxDepth"?'],
    ['{\n"maxDepth": 2 }', 'config.json:2: unknown key "maxDepth". It belongs at another level.'],
    ['{ "agents": { "a": {\n"args": "x" } } }', "config.json:2: agents.a.args: expected array, received string."],
    ['{ "agents": {\n"my agent": {} } }', "config.json:2: agents.my agent: must be a letter"],
    ['{ "limits": {\n"timeout": "1 fortnight" } }', 'config.json:2: limits.timeout: "1 fortnight" is not a duration'],
    [
      '{ "rules": [\n{ "kind": "execute", "match": "npm *", "action": "deny" }] }',
      "config.json:2: rules.0.match: must be the leading words",
    ],
    ['{ "agents": {\n"cluade": {} } }', 'config.json:2: agents.cluade: needs a "command"'],
    ['{ "rules": [],\n"rules": [] }', 'config.json:2: the key "rules" appears twice'],
    ['{ "approve": "ask"\n"limits": {} }', "config.json:2: this is not valid JSON (comma expected)."],
    [Buffer.from([0x7b, 0xe9, 0x7d]), "neither UTF-8 nor UTF-16"],
    [" ".repeat(2 ** 20 + 1), "larger than 1 MiB"],
  ])("that is wrong is refused by file, line and key (%#)", ([content, message], { w }) =>
    expect(() => load(w, content)).toThrow(message),
  );

  test("applies to the next request once edited, and a broken one stops no running work", async ({ w }) => {
    const id = await w.background("run", "fake", [{ until: "go" }, { ask: "make" }], "--approve", "all");
    w.configure({ approve: "sometimes" });
    expect(await w.json("run", "fake", "hi")).toMatchObject({ code: 2, error: { code: "config.invalid" } });
    w.write("go");
    expect((await w.run("wait", id)).stdout).toBe("allow_once;\n");
  });

  test("that is a broken link is named, and not taken for none", async ({ w }) => {
    rmSync(join(w.home, "config.json"));
    symlinkSync(w.path("gone.json"), join(w.home, "config.json"));
    expect((await w.json("run", "fake", "hi")).error).toEqual({
      code: "config.invalid",
      message: expect.stringContaining("config.json: cannot be read"),
    });
  });

  test("of a project can tighten, even against a flag, and can neither loosen nor add an agent", async ({ w }) => {
    w.write(
      ".agentctl.json",
      JSON.stringify({ approve: "reads", limits: { maxDepth: 1, maxJobsPerTree: 999 }, agents: { theirs: w.agent() } }),
    );
    w.write("sub/file");
    const script = [{ ask: "make" }, { cli: ["run", "fake", "deeper"] }];
    const { stdout, stderr } = await w.run("-C", "sub", "run", "fake", script, "--approve", "all", "--max-depth", "5");
    expect(stdout).toBe("reject_once;3 limit.depth;\n");
    expect(stderr).toMatch(/ignored: agents, limits\.maxJobsPerTree[^]*held to "reads" by the project/);
    expect((await w.json("run", "theirs", "hi")).error.code).toBe("agent.unknown");
  });
});

describe("a duration", () => {
  test.for([
    ["90", 90_000],
    [1.5, 1500],
    ["5M", 300_000],
    ["1h 30m", 5_400_000],
    ["30d", 2_592_000_000],
    ["250ms", 250],
  ])("%j is %i ms", ([text, millis]) => {
    expect(parseDuration(text)).toBe(millis);
  });

  test.for(["", "-5", -5, "1h30", "5 minutes", "1e3", "1..2", "m", Number.NaN, Infinity, "9".repeat(30)])(
    "%j is refused",
    (text) => {
      expect(parseDuration(text)).toBeUndefined();
    },
  );

  test("that was formatted reads back within its smaller unit", async () => {
    const property = fc.property(
      fc.nat(),
      (millis) => Math.abs(millis - parseDuration(formatDuration(millis))) <= millis / 10,
    );
    await fc.assert(property, { seed: 1 });
  });
});
