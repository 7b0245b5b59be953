import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/workspace.js";

const FOLDER = join(ROOT, "dist/library");
const withoutHashes = (text) => text.replace(/-[\w-]{8}(?=\.(js|d\.ts))/g, "");

// Whatever is in the snapshot is promised for good. `npm test -- test/package/surface -u` takes in an addition.
test("the public surface is the one that was reviewed", async () => {
  const files = readdirSync(FOLDER).filter((name) => name.endsWith(".d.ts"));
  const declarations = files.map((name) => {
    const code = readFileSync(join(FOLDER, name), "utf8").replace(/^\s*(\/\*\*[^]*?\*\/|\/\/.*|import .*)\n/gm, "");
    return withoutHashes(`// ${name}\n${code}`);
  });
  await expect(declarations.toSorted((a, b) => a.localeCompare(b)).join("\n")).toMatchFileSnapshot("surface.txt");
});
