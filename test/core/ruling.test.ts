import { symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { judge, request } from "../support/ruling.ts";
import { test } from "../support/test.ts";

const decide = (asked, approve, rules, root) => judge(asked, { approve, rules, root }).answer;
const command = (text, approve, action, match) => decide(text, approve, [{ kind: "execute", match, action }]);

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

describe("a compound command", () => {
  const rules = ["npm test", "npm run build"].map((match) => ({ kind: "execute", match, action: "allow" }));

  test.for([
    ["npm run build && npm test", "rule npm run build, rule npm test"],
    ["npm test 2>&1 | tail -20", "rule npm test"],
    ["git status; npm test >/dev/null || echo failed", "rule npm test"],
  ])("%j is allowed, since each part is", ([text, by]) => {
    expect(judge(text, { rules })).toMatchObject({ answer: "allow", by });
  });

  test.for(["npm test && npm publish", "npm test | tee log", "npm test 2>log", "npm test >&log", "ls; npm test <x"])(
    "%j goes to the gate",
    (text) => expect(judge(text, { rules }).answer).toBe("gate"),
  );

  test("is denied under `reads` if any part does more than read", () => {
    expect(judge("ls && npm test", { rules, approve: "reads" }).answer).toBe("deny");
  });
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
  ["edits", "allow", "gate", "allow", "allow"],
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

test("an absolute glob matches where its folder is a link", ({ w }) => {
  symlinkSync(w.home, w.path("tmp"));
  const on = (action, path) =>
    decide(request("edit", { paths: [path] }), "ask", [{ kind: "edit", match: `${w.path("tmp")}/**`, action }]);
  expect([on("allow", w.path("tmp/a")), on("deny", `${w.home}/a`), on("allow", w.path("a"))]).toEqual([
    "allow",
    "deny",
    "gate",
  ]);
});

describe("mode edits", () => {
  const under = (asked, policy) => judge(asked, { approve: "edits", ...policy }).answer;

  test.for([
    ".git/hooks/pre-commit",
    ".GIT/config",
    "vendor/lib/.git",
    ".agentctl.json",
    ".claude/settings.json",
    ".codex/rules/a.rules",
    ".mcp.json",
    "../other/a",
    ".",
  ])("leaves an edit of %s to the gate, also beside an ordinary file", (path) => {
    expect([[path], ["a", path]].map((paths) => under(request("edit", { paths })))).toEqual(["gate", "gate"]);
  });

  test("leaves to the gate a link to or from a file that governs, and agentctl's own config", ({ w }) => {
    w.write(".git/config");
    symlinkSync(".git/config", w.path("innocent"));
    symlinkSync("notes", w.path(".agentctl.json"));
    const policy = { root: w.cwd, ownFiles: [w.path("state/config.json")] };
    const paths = ["innocent", ".agentctl.json", "state/config.json", ".gitignore"];
    expect(paths.map((path) => under(request("edit", { paths: [path] }), policy))).toEqual([
      "gate",
      "gate",
      "gate",
      "allow",
    ]);
  });

  test("leaves commands, deletions and moves to the gate", () => {
    const asked = [
      "touch a",
      request("delete", { paths: ["a"] }),
      request("move", { paths: ["a", "b"] }),
      request("edit", { paths: ["a"], alsoKinds: ["delete"] }),
    ];
    expect(asked.map((one) => under(one))).toEqual(Array(4).fill("gate"));
  });
});
