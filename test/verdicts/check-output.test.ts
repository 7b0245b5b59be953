import { join } from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import { CheckOutput } from "../../adapters/checks/check-output.ts";
import { test } from "../support/test.ts";

const LINES = [
  "setting up\n",
  "\n",
  "building\r\n",
  "\u001b[31mnot ok 1 - adds\u001b[0m\n",
  "TypeError: no\n",
  "# pass 3\n",
];
const LONG_END = "a line of no note\n".repeat(1000);

test("a check's excerpt is the same however the pipe cuts its output", async ({ w }) => {
  function read(chunks) {
    using output = new CheckOutput(join(w.folder, "check.log"), (text) => text);
    for (const chunk of chunks) output.add(chunk);
    return output.finish();
  }
  const chunk = fc.tuple(fc.constantFrom(...LINES), fc.constantFrom(1, 2, 5, 6, 50)).map(([line, n]) => line.repeat(n));
  await fc.assert(
    fc.property(fc.array(chunk, { maxLength: 8 }), (chunks) => {
      expect(read([...chunks, LONG_END])).toEqual(read([chunks.join("") + LONG_END]));
    }),
    { seed: 1, numRuns: 200 },
  );
});
