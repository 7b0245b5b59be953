import * as fc from "fast-check";
import { expect, test } from "vitest";
import { splitMarkdown } from "../../src/page/data/split-markdown.ts";

const prose = fc
  .array(fc.tuple(fc.constantFrom("word ", "😀", "\n", "\n\n"), fc.nat(3000)), { maxLength: 12 })
  .map((runs) => runs.map(([piece, times]) => piece.repeat(piece.startsWith("\n") ? 1 : times)).join(""));

test("the page cuts long prose between characters, and loses none", async () => {
  await fc.assert(
    fc.property(prose, (text) => {
      const [first, rest] = splitMarkdown(text) ?? [text, ""];
      expect(first + rest).toBe(text);
      expect(first.length).toBeLessThanOrEqual(16_000);
      expect(first.isWellFormed()).toBe(true);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a code block that is cut begins again in the rest", () => {
  const [first, rest] = splitMarkdown(`~~~~\n${"code\n\n".repeat(4000)}~~~~\n`);
  expect(first).toMatch(/^~~~~\n(code|\n)+$/);
  expect(rest).toMatch(/^~~~~\n(code|\n)+~~~~\n$/);
});
