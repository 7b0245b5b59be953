import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/workspace.js";

// The linter finds a circle of values. These also count imports of types, and late ones.
const files = globSync("{src,adapters,machines}/**/*.{ts,tsx}", { cwd: ROOT });
const imports = new Map(
  files.map((file) => {
    const found = readFileSync(join(ROOT, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g);
    return [file, [...found].map(([, path]) => join(dirname(file), path))];
  }),
);

function reachedFrom(file) {
  const reached = new Set(imports.get(file));
  for (const other of reached) for (const next of imports.get(other) ?? []) reached.add(next);
  return reached;
}

test("no circle of imports has more than four files", () => {
  const reach = new Map(files.map((file) => [file, reachedFrom(file)]));
  const circles = files.map((file) => [...reach.get(file)].filter((other) => reach.get(other)?.has(file)));
  expect(circles.find(({ length }) => length > 4)).toBeUndefined();
});

test("at most ten files import the supervisor", () => {
  const importers = files.filter((file) => imports.get(file).includes(join("src/core/supervisor.ts")));
  expect(importers).toContain(join("src/host/core.ts"));
  expect(importers.slice(10)).toEqual([]);
});
