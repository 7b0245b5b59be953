import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Journal } from "../../adapters/journal/journal.ts";
import { IN_MEMORY } from "../../adapters/journal/open.ts";
import { realPath } from "../../src/core/policy/paths.ts";
import { ruleOn } from "../../src/core/policy/rule-on.ts";
import { validateSchema, readReply } from "../../src/core/schema/replies.ts";
import { schemaFlaw, validateReply } from "../../src/core/schema/validate.ts";
import { Deadline } from "../../src/core/threads/deadline.ts";
import { Overrun } from "../../src/core/threads/overrun.ts";
import { ThreadGroup } from "../../src/core/threads/thread-group.ts";
import { Threads } from "../../src/core/threads/threads.ts";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "threads-")));
const threads = new Threads(new Journal(IN_MEMORY));
afterAll(async () => {
  await threads.close();
  rmSync(folder, { recursive: true });
});

const BACKTRACKS = { type: "string", pattern: String.raw`^(\w+\s?)*$` };
const TITLE = JSON.stringify("Make the supervisor survive a schema whose pattern backtracks on a plain title.");
const validation = (schema, reply) => ({ name: "validateReply", args: [JSON.stringify(schema), reply] });
const SPIN = validation(BACKTRACKS, TITLE);
const QUICK = validation({}, "1");
const NEVER = { deadline: 3_600_000 };
const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);

describe("a computation in a thread", () => {
  test("ends at its deadline, and those that waited behind it still run", async () => {
    const spinning = Array.from({ length: 5 }, () => threads.compute(SPIN, { deadline: 100 }).catch((error) => error));
    expect(await threads.compute(QUICK, NEVER)).toEqual({ value: 1 });
    for (const error of await Promise.all(spinning)) expect(error).toEqual(new Overrun("takes longer than 0.1 s"));
  });

  test("ends on an abort, running or waiting, and holds up no search meanwhile", async () => {
    const journal = new Journal(join(folder, "journal.db"));
    const own = new Threads(journal);
    onTestFinished(() => own.close().then(() => journal.close()));
    const stop = new AbortController();
    const spinning = Array.from({ length: 5 }, () =>
      own.compute(SPIN, { ...NEVER, signal: stop.signal }).catch((error) => error),
    );
    expect(await own.read({ name: "search", input: { text: "x", limit: 1, within: null } })).toEqual([]);
    stop.abort("cancelled");
    expect(await Promise.all(spinning)).toEqual(Array(5).fill("cancelled"));
    expect(await own.compute(QUICK, NEVER)).toEqual({ value: 1 });
  });

  test("that runs out of memory fails alone", async () => {
    const group = new ThreadGroup({ entry: "compute", size: 1, heapMegabytes: 32 });
    onTestFinished(() => group.close());
    const run = (call) => group.run({ ...call, working: new Int32Array(1) });
    const complaints = validation(
      { items: { required: Array.from({ length: 100 }, (_, index) => `key${index}`) } },
      JSON.stringify(Array.from({ length: 50_000 }, () => ({}))),
    );
    const [greedy, modest] = await Promise.allSettled([run(complaints), run(QUICK)]);
    expect(greedy.reason).toEqual(new Overrun("needs more than 32 MB of memory"));
    expect(modest.value).toEqual({ value: 1 });
  });

  test("whose thread cannot start is rejected, and so is one that a close cuts short", async () => {
    const broken = new ThreadGroup({ entry: "compute", size: 1, heapMegabytes: 1 });
    await expect(broken.run(QUICK)).rejects.toThrow(/memory/);
    const own = new Threads(new Journal(IN_MEMORY));
    const cut = expect(own.compute(SPIN, NEVER)).rejects.toThrow("has closed");
    await own.close();
    await cut;
  });

  test("is charged for its own work alone, and one tick for a pause of the process", () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const deadline = new Deadline(1000);
    vi.advanceTimersByTime(60_000);
    deadline.working[0] = 1;
    vi.setSystemTime(Date.now() + 60_000);
    vi.advanceTimersByTime(1000);
    expect(deadline.signal.aborted).toBe(false);
    vi.advanceTimersByTime(50);
    expect(deadline.signal.reason).toBeInstanceOf(Overrun);
  });

  test("keeps the process alive while it runs, and its idle thread does not", async () => {
    const script = `
      const { Threads } = await import(${JSON.stringify(new URL("../../src/core/threads/threads.ts", import.meta.url))});
      console.log(await new Threads({}).compute(${JSON.stringify(QUICK)}, { deadline: 60000 }));
      setTimeout(() => console.log("still alive"), 5000).unref();`;
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { env: {} });
    expect(stdout).toBe("{ value: 1 }\n");
  });
});

describe("a schema", () => {
  test.for([
    [{ type: "strnig" }, /not a usable JSON Schema: schema is invalid/],
    [{ pattern: "(" }, /Invalid regular expression/],
    [{ const: JSON.parse(nested(10_000)) }, /nested more than 255 levels/],
  ])("that is unusable is refused (%#)", async ([schema, message]) => {
    await expect(validateSchema(threads, schema)).rejects.toMatchObject({
      code: "usage.invalid",
      message: expect.stringMatching(message),
    });
  });

  test("or a reply that is too long to parse safely is refused", async () => {
    const long = "a".repeat(8_000_000);
    await expect(validateSchema(threads, { const: long })).rejects.toThrow("longer than 8000000 characters");
    expect(await readReply(threads, {}, `"${long}"`)).toEqual({ flaw: "it is longer than 8000000 characters" });
  });

  test("of either dialect is usable", async () => {
    const draft7 = { $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "string" }] };
    await validateSchema(threads, draft7);
    expect(await readReply(threads, draft7, "[1]")).toEqual({ flaw: "reply/0 must be string" });
    expect(await readReply(threads, { prefixItems: draft7.items }, "[1]")).toEqual({ flaw: "reply/0 must be string" });
  });

  test("that is too costly for a reply gives a flaw that names the likely cause", async () => {
    const many = JSON.stringify(Array.from({ length: 100_000 }, (_, id) => ({ id })));
    expect(
      await Promise.all([readReply(threads, BACKTRACKS, TITLE), readReply(threads, { uniqueItems: true }, many)]),
    ).toEqual([
      { flaw: expect.stringMatching(/takes longer than 4 s.*"pattern" that backtracks/) },
      { flaw: expect.stringMatching(/takes longer than 4 s.*"uniqueItems"/) },
    ]);
  });
});

describe("a reply", () => {
  const read = (reply) => validateReply("{}", reply);

  test.for([
    "I could not finish.\n- [ ] retry",
    "[ ] Retry",
    "The field is a string[]",
    "It has the type `string[]`.",
    "The paper says so [1].",
    "The paper says so. [1]",
    "Sources:\n[1] The manual",
    "The value lies in [0, 1] at all times.",
    "It fails on row[0]",
    'It fails on row["id"].',
    "The function returns {} when it fails.",
    "The function returns `{}`.",
    "I got stuck.\n- errors: []\n- retry",
    "```yaml\nerrors: []\n```",
    '{"found": ["a"], "missing": ',
    '[{"id": 1}, ',
  ])("holds no JSON in %j", (reply) =>
    expect(read(reply)).toEqual({ flaw: expect.stringContaining("it holds no JSON") }),
  );

  test.for([
    ["[]", []],
    [" 7\n", 7],
    ["Done [1].\n```json\n[]\n```\nSee string[].", []],
    ['The answer is {"a": [1]}, I think.', { a: [1] }],
    ['["a"] is what I found.', ["a"]],
    ["Here it is: []", []],
    ["**Answer:** `[1]`", [1]],
    ["Nothing is wrong. []", []],
    ["Nothing is wrong.\n\n{}\n\nAnything else?", {}],
    ["[] Nothing was found.", []],
    ["[1]\nThat is all.", [1]],
    ["The primes are [2, 3, 5].", [2, 3, 5]],
    ["[2, 3, 5] are the primes.", [2, 3, 5]],
  ])("holds JSON in %j", ([reply, value]) => expect(read(reply)).toEqual({ value }));

  test.for(["1234567890123456789", "9007199254740993", "1e999", "-1E999", "1e-999", "0.12345678901234567890"])(
    "is refused for the number %s, which would change",
    (number) => {
      expect(read(`{"id": [${number}]}`).flaw).toMatch(`${number} cannot be kept exactly, so write it as a string`);
      expect(read(`["\\"${number}"]`)).toEqual({ value: [`"${number}`] });
    },
  );

  test("keeps numbers that are only spelled differently", () => {
    expect(read("[1.0, 1.50, 15e-1, 1E3, 0.0, 0.1, -1e-7, 1e21, 9007199254740992, 0.00000010]")).toEqual({
      value: [1, 1.5, 1.5, 1000, 0, 0.1, -1e-7, 1e21, 2 ** 53, 1e-7],
    });
  });

  test("is refused for a repeated key, however it is spelled", () => {
    expect(read('{"a": 1, "b": {"a": 2}, "\\u0061": 3}').flaw).toMatch("twice");
    expect(read('[{"a": {"a": "a"}}, {"a": ":"}]')).toHaveProperty("value");
  });

  test("is refused if it is deeper than the journal keeps", () => {
    expect(read(nested(255))).toHaveProperty("value");
    for (const levels of [256, 100_000]) expect(read(nested(levels)).flaw).toMatch("nested more than 255 levels");
  });
});

describe("a ruling", () => {
  const UNREADABLE = { verdict: { answer: "deny", by: "unreadable request" } };
  const decide = (fields, rules, signal) =>
    ruleOn(
      async () => threads,
      { title: "", command: null, paths: [], input: null, content: [], ...fields },
      { approve: "ask", rules, roots: [folder], cwd: folder },
      signal,
    );
  const exactly = [{ kind: "execute", match: "cat notes", exact: true, action: "allow" }];

  test("comes at once unless a rule of its kind has a match", () => {
    expect(decide({ kind: "read", paths: ["a"] }, exactly).verdict).toEqual({ answer: "allow", by: "mode ask" });
  });

  test("in a thread heeds the command's directory, however deep the rest of its input is", async () => {
    const cat = (workdir) =>
      decide({ kind: "execute", command: "cat notes", input: { workdir, rest: JSON.parse(nested(10_000)) } }, exactly);
    expect(await cat(".")).toEqual({ verdict: { answer: "allow", by: "rule cat notes" } });
    expect(await cat("/")).toEqual({ verdict: null });
    expect(await cat("a/".repeat(20_000))).toEqual({ verdict: null });
  });

  test("leaves a command to the gate when one word is too long for a path", async () => {
    expect(await decide({ kind: "execute", command: `cat ${"a".repeat(5000)}` }, exactly)).toEqual({ verdict: null });
  });

  test("denies what cannot be read, or not in time, and withdraws what is aborted", async () => {
    const backtracks = [{ kind: "edit", match: `${"*a".repeat(30)}b`, action: "allow" }];
    const edit = { kind: "edit", paths: ["a".repeat(200)] };
    expect(await decide({ kind: "read", paths: ["a/".repeat(20_000)] }, [])).toEqual(UNREADABLE);
    expect(await decide(edit, backtracks)).toEqual(UNREADABLE);
    expect(await decide(edit, backtracks, AbortSignal.abort())).toMatchObject({ verdict: { answer: "withdrawn" } });
  });
});

describe("a real path", () => {
  test("is refused if it is longer than the system allows", () => {
    expect(() => realPath("/a".repeat(20_000), "/")).toThrow(
      expect.objectContaining({ code: "usage.invalid", message: expect.stringMatching(/has 40000 bytes/) }),
    );
    expect(realPath(`${"a/".repeat(2000)}b`, folder)).toBe(`${folder}/${"a/".repeat(2000)}b`);
  });

  test("follows links past absent parts and circles", () => {
    mkdirSync(join(folder, "deep/er"), { recursive: true });
    symlinkSync("deep/er", join(folder, "link"));
    symlinkSync("/absent/target", join(folder, "dangling"));
    symlinkSync("circle/circle/circle", join(folder, "circle"));
    expect(realPath("absent/../link/../new", folder)).toBe(join(folder, "deep/new"));
    expect(realPath("circle/../dangling/new", folder)).toBe("/absent/target/new");
    expect(realPath("circle", folder)).toBe(join(folder, "circle"));
    expect(() => realPath(`${"link/../../".repeat(41)}new`, folder)).toThrow("more than 40 links");
  });
});

test("a schema may have a bound that was rounded, and no choice that was", () => {
  expect(schemaFlaw('{"maximum": 9223372036854775807, "enum": [1, "9007199254740993"]}')).toBeUndefined();
  expect(schemaFlaw('{"items": {"enum": [1, 9007199254740993]}}')).toContain('"enum" has a number too large');
  expect(schemaFlaw('{"const": 12345678901234567890}')).toContain('"const" has a number too large');
});
