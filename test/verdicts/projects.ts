// In each language: `sum` is wrong, one test shows that, and another passes.
import { needs } from "../support/needs.js";
import { provide } from "../support/package-managers.ts";
import { repository } from "../support/repo.ts";

export const NODE = {
  check: "npm test",
  prepare: (w) => provide(w, "npm"),
  mend: "sed -i 's/a - b/a + b/' sum.js",
  files: {
    ".gitignore": "node_modules\nlocal.js\n",
    "package.json": JSON.stringify({ name: "sum", scripts: { test: "node --test" } }, null, 2),
    "sum.js": "exports.sum = (a, b) => a - b;\n",
    "test/sum.test.js": `const assert = require("node:assert");
const { test } = require("node:test");
const { sum } = require("../sum.js");
test("zero", () => assert.equal(sum(1, 0), 1));
test("adds", () => assert.equal(sum(2, 3), 5));
`,
  },
};

export const PYTHON = {
  check: "python3 -m pytest",
  prepare: () => needs("python3", "pytest"),
  mend: "sed -i 's/a - b/a + b/' calc.py",
  files: {
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": `from calc import add

def test_zero():
    assert add(1, 0) == 1

def test_adds():
    assert add(2, 3) == 5
`,
  },
};

export const GO = {
  check: "go test ./...",
  prepare(w) {
    provide(w, "go");
    // With a cache for each test, each would compile the standard library.
    w.env.GOCACHE = `${import.meta.dirname}/../../node_modules/.cache/go-build`;
  },
  mend: "sed -i 's/a - b/a + b/' calc/calc.go",
  files: {
    "go.mod": "module example.invalid/sum\n\ngo 1.21\n",
    "doc.go": "package sum\n",
    "calc/calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
    "calc/calc_test.go": `package calc

import "testing"

func TestZero(t *testing.T) { if Add(1, 0) != 1 { t.Fatal("zero") } }
func TestAdds(t *testing.T) { if Add(2, 3) != 5 { t.Fatal("adds") } }
`,
  },
};

export const RUST = {
  check: "cargo test --offline",
  prepare: (w) => ["cargo", "rustc", "rustdoc"].forEach((program) => provide(w, program)),
  mend: "sed -i 's/a - b/a + b/' src/lib.rs",
  files: {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "sum"\nversion = "1.0.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
    "src/lib.rs": `pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    #[test] fn zero() { assert_eq!(super::add(1, 0), 1); }
    #[test] fn adds() { assert_eq!(super::add(2, 3), 5); }
}
`,
  },
};

export const withFiles = (project, check, files) => ({ ...project, check, files: { ...project.files, ...files } });

export function setUp(w, { prepare, files }) {
  prepare(w);
  return repository(w.cwd, files);
}
