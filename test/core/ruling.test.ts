import { symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { rule } from "../../src/core/policy/ruling.ts";
import { test } from "../support/test.ts";

const request = (kind, fields) => ({ kind, title: "", command: null, paths: [], input: null, content: [], ...fields });
const decide = (asked, approve, rules, root = "/project") =>
  rule(asked, { approve, rules, roots: [root], cwd: root })?.answer ?? "gate";
const command = (text, approve, action, match) =>
  decide(request("execute", { command: text }), approve, [{ kind: "execute", match, action }]);

describe("an allow rule for `npm test`", () => {
  test.for(["npm test", "npm  test -- --grep 'a; b'", `"npm" te'st' src/*.js`, "npm test # why not"])(
    "allows %j",
    (text) => {
      expect(command(text, "ask", "allow", "npm test")).toBe("allow");
    },
  );

  test.for([
    "npm testing",
    "./npm test",
    "npm test; rm x",
    "npm test\nrm x",
    "npm test && rm x",
    "npm test | sh",
    "npm test &",
    "npm test > x",
    "npm test <<< x",
    "npm test $(rm x)",
    'npm test "`rm x`"',
    "npm test <(rm x)",
    "npm test ${X:=y}",
    "npm test $X",
    "NODE_OPTIONS=-r./x npm test",
    "(npm test)",
    "! npm test",
    "npm test 'unclosed",
  ])("leaves %j to the gate", (text) => expect(command(text, "ask", "allow", "npm test")).toBe("gate"));
});

describe("a deny rule for `git push`, even under `all`,", () => {
  test.for([
    "git push -f",
    "make && git push",
    "/usr/bin/git pu'sh'",
    "echo $(git push)",
    "if true; then git push; fi",
    "X=1 sudo -u me env Y=2 git push",
    `bash -lc 'cd x; sh -c "git push"'`,
    "eval git push",
    "env eval ".repeat(40),
    "git push 'unclosed",
  ])("denies %j", (text) => expect(command(text, "all", "deny", "git push")).toBe("deny"));

  test.for(["git status", "echo git push", "git commit -m 'git push'"])("lets %j through", (text) => {
    expect(command(text, "all", "deny", "git push")).toBe("allow");
  });

  test("denies whatever comes before it on the line", async () => {
    const before = fc.string({ unit: fc.constantFrom(..."ab ;|&()$`{}>".split("")) });
    await fc.assert(
      fc.property(before, (text) => command(`${text}; git push`, "all", "deny", "git push") === "deny"),
      { seed: 1, numRuns: 500 },
    );
  });
});

test.for([
  ["none", "deny", "deny", "deny", "deny"],
  ["reads", "allow", "deny", "deny", "deny"],
  ["ask", "allow", "gate", "gate", "allow"],
  ["all", "allow", "allow", "allow", "allow"],
])("mode %s: a read inside, a read outside, an edit, an edit that a rule allows", ([mode, ...answers]) => {
  const asked = [
    ["read", "a"],
    ["read", "../project-2/a"],
    ["edit", "a"],
    ["edit", "docs/.hidden/a"],
  ];
  const rules = [{ kind: "edit", match: "docs/**", action: "allow" }];
  expect(asked.map(([kind, path]) => decide(request(kind, { paths: [path] }), mode, rules))).toEqual(answers);
});

test("a path is judged by where it really leads", ({ w }) => {
  w.write("docs/a");
  w.write("secrets/.key");
  symlinkSync(w.home, w.path("docs/out"));
  symlinkSync(`${w.home}/new`, w.path("docs/dangling"));
  symlinkSync("secrets/.key", w.path("innocent"));
  const rules = [
    { kind: "edit", match: "docs/**", action: "allow" },
    { kind: "read", match: "secrets/**", action: "deny" },
  ];
  const on = (kind, ...paths) => decide(request(kind, { paths }), "ask", rules, w.cwd);
  expect(["docs/out/x", "docs/out/../x", "docs/dangling", "docs/../x"].map((path) => on("edit", path))).toEqual(
    Array(4).fill("gate"),
  );
  expect([on("edit", "docs/new"), on("edit", "docs/a", "b"), on("edit")]).toEqual(["allow", "gate", "gate"]);
  expect([on("read", "docs/out/config.json"), on("read", "~/.ssh/id"), on("read", "innocent")]).toEqual([
    "gate",
    "gate",
    "deny",
  ]);
});
