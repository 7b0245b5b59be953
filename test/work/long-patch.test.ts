import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import * as fc from "fast-check";
import { expect } from "vitest";
import { openPatchesOf } from "../../src/core/requests/open-patches.ts";
import { hideInPieces } from "../../src/core/secrets/hide-in-pieces.ts";
import { Secrets } from "../../src/core/secrets/secrets.ts";
import { test } from "../support/in-process.ts";
import { filesIn, jsonLines, repository, shell } from "../support/repo.ts";

const KEY = "sk-made-up-0123456789abcdefghij";

test("a long patch is whole, applies, and hides a key wherever its parts are cut", async ({ w }) => {
  const git = repository(w.path("repo"), { a: "1\n" });
  w.write("new/b-one-line", "é€😀".repeat(100_000));
  w.write("new/c-latin", Buffer.from(`${"line\n".repeat(100_000)}café\n`, "latin1"));
  w.write("new/d-headings", "diff --git a/x b/x\n".repeat(30_000));
  w.write("new/e-keys", KEY.repeat(30_000));
  w.write("jobs.jsonl", jsonLines({ agent: "fake", repo: "repo", prompt: [shell(`cp ${w.path("new")}/* .`)] }));
  await w.start(["batch", "jobs.jsonl", "--output", "json"], { env: { MADE_UP_API_KEY: KEY } }).done;
  const result = JSON.parse(readFileSync(w.path("jobs.results.jsonl"), "utf8"));
  expect([result.status, result.rest, result.patch.match(/GIT binary patch/g).length]).toEqual([
    "completed",
    undefined,
    1,
  ]);
  git(["apply"], result.patch);
  const expected = { ...filesIn(w.path("new")), a: "1\n", "e-keys": "[credential]".repeat(30_000) };
  const applied = filesIn(w.path("repo"));
  expect(Object.keys(expected).filter((name) => applied[name] !== expected[name])).toEqual([]);
  if (process.platform !== "linux") return;
  const targets = readdirSync("/proc/self/fd").map((name) =>
    Promise.try(() => readlinkSync(`/proc/self/fd/${name}`)).catch(() => ""),
  );
  expect((await Promise.all(targets)).filter((path) => path.startsWith(w.home) && path.includes("scratch"))).toEqual(
    [],
  );
});

test("a patch is read only as far as it is asked for, by its caller alone, and is closed when that one goes", async () => {
  const [open, seen] = [openPatchesOf({}), { pieces: 0, closed: false }];
  async function* endless() {
    using _ = { [Symbol.dispose]: () => void (seen.closed = true) };
    for (;;) yield (seen.pieces++, "x".repeat(100_000));
  }
  const { rest } = await open.nextPart(open.add(endless()));
  await expect(openPatchesOf({}).nextPart(rest)).rejects.toMatchObject({ code: "usage.invalid" });
  await open.close();
  expect(seen).toEqual({ pieces: 2, closed: true });
});

test("pieces hide what the whole text would, also where one credential overlaps another", async () => {
  const known = ["plain-looking-words", "plain-looking-words-and-more", "words-that-overlap-p"];
  const secrets = new Secrets();
  for (const secret of known) secrets.add(secret);
  const words = fc.array(fc.constantFrom(...known, "plain", "p", "-and-", "-that-overlap-p", " ", "\n"));
  const sizes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 100, maxLength: 100 });
  const property = fc.asyncProperty(words, sizes, async (all, size) => {
    const whole = all.join("");
    async function* pieces() {
      for (let at = 0; at < whole.length;) yield whole.slice(at, (at += size.pop() ?? 1));
    }
    expect((await Array.fromAsync(hideInPieces(secrets, pieces()))).join("")).toBe(secrets.hide(whole));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
