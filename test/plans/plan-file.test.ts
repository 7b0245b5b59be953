import { describe, expect, test } from "vitest";
import { MAX_TASKS, readPlan } from "../../adapters/plan-file/read-plan.ts";
import { tickTask } from "../../adapters/plan-file/tick-task.ts";

const tasksOf = (text, anyOrder = false) => readPlan(text, { anyOrder }).tasks;
const namesOf = (text) => tasksOf(text).map(({ id, title }) => `${id}|${title}`);
const orderOf = (text, anyOrder = false) =>
  tasksOf(text, anyOrder)
    .map(({ id, after }) => `${id}<${after.join(",")}`)
    .join(" ");
const list = (...items) => items.map((item) => `- [ ] ${item}\n`).join("");
const refusal = (message) => expect.objectContaining({ code: "plan.invalid", message: expect.stringMatching(message) });

const PHASES = `---
tags:
- [ ] not a task
---
# Tasks: a lending desk

- **[P]**: may run beside its neighbours

<!--
- [ ] T000 A sample
-->

## Phase 1

- [X] T001 Lay out the folders
- [ ] T002 [P] [US1] Model a loan in src/loans/__init__.py
- [ ] T003 [P] [US1] Model a **reader** in \`reader.py\`

## Phase 2

- [ ] T004 [P] List the loans (depends on T001)
- [ ] T005 [P] Renew a loan
- [ ] T006 Remind by post 📮

\`\`\`md
- [ ] T007 An example
\`\`\`

## Notes

- [P] marks tasks in different files
- [x](https://example.com) is a link
`;

const STEPS = `# Lending

## Task 1: Model a loan

- [x] Write the test
- [x] Make it pass

## Task 2 - Renew a loan

**Dependencies:** Task 1 (the model).

### Task 2.1: Steps

- [x] Write the test
- [ ] Make it pass
  - [~] Twice

\`\`\`
- [ ] An example
## Task 9: An example
\`\`\`

## Task 3

Remind by post.

## Afterwards

- [ ] Celebrate
`;

describe("what a task is", () => {
  test("Spec Kit's phases", () => {
    expect(namesOf(PHASES)).toEqual([
      "T001|Lay out the folders",
      "T002|[US1] Model a loan in src/loans/__init__.py",
      "T003|[US1] Model a reader in reader.py",
      "T004|List the loans",
      "T005|Renew a loan",
      "T006|Remind by post 📮",
    ]);
    expect(orderOf(PHASES)).toBe("T001< T002< T003< T004<T001,T002,T003 T005<T002,T003 T006<T004,T005");
    const { prose, tasks } = readPlan(PHASES, { anyOrder: false });
    expect(tasks[0]).toMatchObject({ line: 15, done: true, text: "- [X] T001 Lay out the folders" });
    expect(prose).toContain("## Phase 1\n\n## Phase 2\n\n```md");
    expect(prose).toContain("- [P] marks tasks");
  });

  test("Kiro's marks, optional tasks and nested steps", () => {
    const first =
      "- [-] 1. Store loans\n\n\n  - [x] 1.1 A table\n  - [ ]* 1.2 A test (depends on 1.1)\n    - _Requirements: 2.1_";
    const text = `${first}\n\n- [ ]* 2. Load test\n- [x]* 2.1 Soak test\n- [~] 3. Report (after 1.2)\n`;
    expect(namesOf(text)).toEqual(["1|Store loans", "2|Load test", "2.1|Soak test", "3|Report"]);
    expect(tasksOf(text).map(({ done }) => done)).toEqual([false, false, true, false]);
    expect(tasksOf(text)[0].text).toBe(first);
    expect(orderOf(text, true)).toBe("1< 2< 2.1< 3<1");
  });

  test("headings, whose checkboxes are steps", () => {
    expect(namesOf(STEPS)).toEqual(["1|Model a loan", "2|Renew a loan", "3|Task 3"]);
    const { prose, tasks } = readPlan(STEPS, { anyOrder: true });
    expect(tasks.map(({ done, after }) => [done, after])).toEqual([
      [true, []],
      [false, ["1"]],
      [false, []],
    ]);
    expect(tasks[1].text).toMatch(/^## Task 2 [^]*```$/);
    expect(prose).toBe("# Lending\n\n## Afterwards\n\n- [ ] Celebrate");
  });

  test.each([
    ["## 1. Build\n- [ ] 1.1 A\n- [ ] 1.10 B\n## 2. Ship\n- [ ] 2.1. C", ["1.1|A", "1.10|B", "2.1|C"]],
    ["* A\n  * nested\n* B\n*\n", ["1|A", "2|B"]],
    ["3. A\n4. B\n  - two spaces\n7. C", ["3|A", "4|B", "7|C"]],
    ["1. [ ] A\n1. [ ] B", ["1|A", "2|B"]],
    ["- [] A\n- [?] B\n- [✔️] C\n- [ ]D\n- [ ] \n", ["1|A", "2|B", "3|C", "4|D"]],
    [list("404 page", "1.5x faster", "**T7a**: Bold"), ["1|404 page", "2|1.5x faster", "T7a|Bold"]],
    [list("Lint src/*.ts and lib/*.js <!-- soon -->"), ["1|Lint src/*.ts and lib/*.js"]],
    [list("Read `(after 9)` and `[P]` in [a file](x.md)"), ["1|Read (after 9) and [P] in a file"]],
    [list("Greet (after login)\n  More about it", "Red\u001b[31m\ttext"), ["1|Greet (after login)", "2|Red [31m text"]],
    ["### Task 1 [P]: A\n### task 2. B (after 1)\n### Tasks 3\n### Task force", ["1|A", "2|B"]],
  ])("%j", (text, names) => expect(namesOf(text)).toEqual(names));

  test.each([
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["CR", (text) => text.replaceAll("\n", "\r")],
    ["a BOM", (text) => `\uFEFF${text}`],
  ])("%s changes nothing", (_, save) => {
    for (const text of [PHASES, STEPS])
      expect(readPlan(save(text), { anyOrder: false })).toEqual(readPlan(text, { anyOrder: false }));
  });
});

describe("the order", () => {
  test("a ticked task passes it on", () => {
    expect(orderOf("- [ ] A\n- [x] B\n- [ ] C\n- [x] [P] D\n- [x] [P] E\n- [ ] F")).toBe("1< 2< 3<1 4< 5< 6<3");
    expect(orderOf("- [ ] A\n- [ ] [P] B\n- [x] [P] C\n- [ ] [P] D\n- [ ] E")).toBe("1< 2<1 3< 4<1 5<2,4");
  });

  test.each([
    ["D (after 1, 3)", "1,3"],
    ["D (Depends on Task 1 and #2)", "1,2"],
    ["D (depends on T001-T003)", "1,2,3"],
    ["D (after 1,\n  2)", "1,2"],
    ["D (after 5)", "5"],
    ["D\n  Dependencies: Tasks 1–2 (the tables), 3.", "1,2,3"],
    ["D\n  - **Depends on**: 2", "2"],
    ["D\n  - Dependencies:\n    - Task 1\n    - Task 3\n  - 2", "1,3"],
    ["D\n  - _Dependencies: None (start at once)_", ""],
    ["D\n  - Give up (after 3 tries)", ""],
    ["D\n  ```\n  Dependencies: 1\n  ```\n  <!-- (after 2) -->", ""],
  ])("%j waits for %j", (item, after) => {
    expect(tasksOf(list("A", "B", "C", item, "E"), true)[3].after.join()).toBe(after);
  });

  test("a dependency that cannot be read keeps its task in the file's order", () => {
    const text = list("[P] A", "[P] B", "[P] C\n  Dependencies: the tables");
    expect(orderOf(text)).toBe("1< 2< 3<1,2");
    expect(() => tasksOf(text, true)).toThrow(refusal(/Line 4 .*"Dependencies: the tables".*--any-order/));
  });

  test("the most tasks, in two large groups and a chain, make few dependencies", () => {
    const many = (count, title) => list(title).repeat(count);
    const tasks = tasksOf(`${many(1000, "[P] A")}# Next\n${many(1000, "[P] B")}${many(MAX_TASKS - 2000, "C")}`);
    expect(tasks).toHaveLength(MAX_TASKS);
    expect([1000, 1001, 2000, 2001].map((position) => tasks[position].after.length)).toEqual([1000, 1, 1000, 1]);
    expect(tasks[1999].after).toEqual(["1001"]);
  });
});

describe("a task's own agent and check", () => {
  test.each([
    ["agent: codex\n  check: make lint", { agent: "codex", check: "make lint" }],
    ["- **Agent:** `codex`\n  - **check**: `make lint`", { agent: "codex", check: "make lint" }],
    ["check: ls *.a *.b | grep '\\.a' && test __x__", { check: "ls *.a *.b | grep '\\.a' && test __x__" }],
    ["check: `a` && `b`", { check: "`a` && `b`" }],
    ["- Check: the page loads\n  - Agent: any that is free\n  - [ ] check: by eye", {}],
    ["```yaml\n  check: rm x\n  ```", {}],
    ["More <!--\n  check: rm x\n  -->", {}],
  ])("%j", (nested, settings) => {
    const [first, second] = tasksOf(list(`A\n  ${nested}`, "check: the title"));
    expect({ agent: first.agent, check: first.check }).toEqual(settings);
    expect(second.check).toBeUndefined();
  });
});

test.each([
  ["no task", "# Soon\n\n```\n- [ ] A\n```", /no task.*- \[ \]/],
  ["too many", "- A\n".repeat(MAX_TASKS + 1), /5001 tasks.*5000.*line 5001/],
  ["two alike", list("T1 A", "T2 B", "T1 C"), /lines 1 and 3 both have the id T1/],
  ["an unknown id", list("A", "B (after 7)"), /Line 2 waits for 7, and no task/],
  ["itself", list("A (after 1)"), /circle: 1 \(line 1\), which waits for 1 /],
  ["a circle", list("A (after 2)", "B (after 1)"), /1 \(line 1\).*2 \(line 2\).*Take out/],
  ["a later task", list("A (after 3)", "B", "C"), /1 \(line 1\).*3 \(line 3\).*2 \(line 2\).*--any-order/],
  ["two checks", list("A\n  check: a\n  check: b"), /Lines 2 and 3 .*&&/],
  ["a mistyped item", "- [ ] A\n-[ ] B", /Line 2 has a checkbox/],
])("refuses %s", (_, text, message) => expect(() => tasksOf(text)).toThrow(refusal(message)));

describe("ticking", () => {
  const tick = (text, id, title) => {
    const bytes = tickTask(Buffer.from(text), { id, title });
    return bytes && Buffer.from(bytes).toString();
  };

  test.each([
    ["UTF-8", (text) => Buffer.from(text)],
    ["a BOM and CRLF", (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`)],
    ["CR", (text) => Buffer.from(text.replaceAll("\n", "\r"))],
    ["UTF-16LE", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["UTF-16BE with no BOM", (text) => Buffer.from(text, "utf16le").swap16()],
  ])("changes one mark in %s", (_, save) => {
    const text = `${PHASES}\n- [-]*\tT008 Café\n  - [ ] A step`;
    expect(tickTask(save(text), { id: "T008", title: "Café" })).toEqual(save(text.replace("[-]", "[x]")));
  });

  test("ticks a heading's steps", () => {
    expect(tick(STEPS, "2", "Renew a loan")).toBe(STEPS.replace("[ ] Make", "[x] Make").replace("[~]", "[x]"));
  });

  test("finds a task that has moved, and tells equal titles apart by id", () => {
    expect(tick(list("New", "A"), "1", "A")).toBe("- [ ] New\n- [x] A\n");
    expect(tick(list("A", "A"), "2", "A")).toBe("- [ ] A\n- [x] A\n");
    expect(tick(list("A (after 9)"), "1", "A")).toBe("- [x] A (after 9)\n");
  });

  test("may have nothing to tick", () => {
    expect(tick("- [x] A", "1", "A")).toBeUndefined();
    expect(tick("- A", "1", "A")).toBeUndefined();
    expect(tick(list("B"), "1", "A")).toBeUndefined();
    expect(tick(list("A", "A"), "3", "A")).toBeUndefined();
    expect(tickTask(Uint8Array.of(0xc3, 0x28), { id: "1", title: "A" })).toBeUndefined();
  });
});
