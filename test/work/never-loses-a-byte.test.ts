import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
  renameSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { createOrchestrator } from "../../src/index.ts";
import { filesIn, repository } from "../support/repo.ts";

const NAMES = ["a", "b", "c", "dir", "dir/a", "dir/sub/b", "sp ace", "caf\xe9", "new\nline", "ignored"];
const ENDINGS = ["\n", "\r\n", "\xe9\n", "\0\n"];
const lines = (name, ending) => Array.from({ length: 9 }, (_, line) => `${name}${line}${ending}`).join("");
const PROJECT = {
  ".gitignore": "/ignored\n",
  a: lines("a", "\n"),
  b: lines("b", "\r\n"),
  "dir/a": lines("d", "\n"),
  "sp ace": "\0",
};

const name = fc.constantFrom(...NAMES);
const edits = fc.array(
  fc.oneof(
    {
      weight: 5,
      arbitrary: fc.record({ op: fc.constant("insert"), name: fc.constantFrom("a", "b", "dir/a"), line: fc.nat(9) }),
    },
    { weight: 2, arbitrary: fc.record({ op: fc.constant("write"), name, ending: fc.constantFrom(...ENDINGS) }) },
    { weight: 3, arbitrary: fc.record({ op: fc.constantFrom("delete", "chmod", "link", "move"), name, other: name }) },
  ),
  { maxLength: 4, size: "max" },
);

let serial = 0;

/** Each piece of text that an edit writes is unlike any other, so that it can be looked for afterwards. */
function perform(top, list, author) {
  const at = (path) => Buffer.from(`${top}/${path}`, "latin1");
  const isFolder = (path) => lstatSync(at(path), { throwIfNoEntry: false })?.isDirectory();
  function clear(path) {
    for (const { index } of path.matchAll(/\//g)) {
      if (isFolder(path.slice(0, index))) continue;
      rmSync(at(path.slice(0, index)), { force: true });
      mkdirSync(at(path.slice(0, index)));
    }
    rmSync(at(path), { force: true, recursive: true });
    return at(path);
  }
  for (const { op, name: path, other, line, ending } of list) {
    const token = `<${author}${++serial}>`;
    const isFile = /^(?!-> )/.test(filesIn(top)[path] ?? "-> ");
    if (op === "write") writeFileSync(clear(path), token + ending, "latin1");
    else if (op === "link") symlinkSync(token, clear(path));
    else if (op === "delete") clear(path);
    else if (!isFile) continue;
    else if (op === "chmod") chmodSync(at(path), lstatSync(at(path)).mode ^ 0o111);
    else if (op === "insert")
      writeFileSync(
        at(path),
        readFileSync(at(path), "latin1")
          .split(/(?<=\n)/)
          .toSpliced(line, 0, `${token}\n`)
          .join(""),
        "latin1",
      );
    else {
      renameSync(at(path), at("moving"));
      renameSync(at("moving"), clear(other));
    }
  }
}

const recorded = (files) => Object.fromEntries(Object.entries(files).filter(([path]) => path !== "ignored"));
const tokensIn = (files, author) =>
  new Set(
    Object.values(files)
      .join()
      .match(new RegExp(`<${author}\\d+>`, "g")),
  );
const differing = (a, b) => Object.keys({ ...a, ...b }).filter((path) => a[path] !== b[path]);

/**
 * `from` and `to` are the two sides of the change that `merge` makes, in a checkout that may differ from both.
 * It may leave alone a file that `to` has as it was committed.
 */
async function judge(top, from, to, merge, committed) {
  const before = filesIn(top);
  const error = await merge().then(
    () => undefined,
    (thrown) => thrown,
  );
  const after = filesIn(top);
  const [theirs, mine] = [differing(recorded(from), recorded(to)), differing(from, before)];
  const meet = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
  const overlap = theirs.some((path) => mine.some((other) => meet(path, other)));
  if (error) {
    expect([error.code, overlap, after], error.message).toEqual(["changes.conflict", true, before]);
    return "conflict";
  }
  expect(tokensIn(after, "later"), "what the user has written meanwhile").toEqual(tokensIn(before, "later"));
  const gained = tokensIn(recorded(to), "\\w+").difference(tokensIn(from, "\\w+"));
  expect(gained.difference(tokensIn(after, "\\w+")), "what the change brings").toEqual(new Set());
  const isSpared = (path) => committed && to[path] === committed[path] && after[path] === before[path];
  for (const path of Object.keys({ ...before, ...after })) {
    if (!theirs.includes(path)) expect(after[path], path).toBe(before[path]);
    else if (!overlap && !isSpared(path)) expect(after[path], path).toBe(to[path]);
  }
  return overlap ? "merged" : "apart";
}

test("apply and undo never lose a byte, whatever the agent and the user have done", { timeout: 300_000 }, async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "agentctl-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const editor = ({ cwd, prompt }) => perform(cwd, JSON.parse(prompt), "agent");
  await using agents = await createOrchestrator({ home: join(folder, "state"), agents: { editor }, approve: "all" });
  const seen = new Set();

  const property = fc.asyncProperty(edits, edits, edits, fc.boolean(), async (earlier, own, later, worktree) => {
    const cwd = mkdtempSync(join(folder, "project-"));
    repository(cwd, PROJECT);
    const committed = filesIn(cwd);
    perform(cwd, earlier, "earlier");
    const base = filesIn(cwd);
    const job = await (
      await agents.run({ agent: "editor", prompt: JSON.stringify(own), cwd, worktree, close: true })
    ).wait();
    expect(job.status).toBe("completed");
    const done = filesIn(job.worktree?.path ?? cwd);
    perform(cwd, later, "later");
    const beforeMerge = filesIn(cwd);
    const how = await (worktree
      ? judge(cwd, base, done, () => agents.apply(job.conversation), committed)
      : judge(cwd, done, base, () => agents.undo(job.id, { others: "undo" })));
    seen.add(`${worktree ? "apply" : "undo"} ${how}`);
    if (worktree || how === "conflict") return;
    await agents.undo(job.id);
    expect(filesIn(cwd), "after the undo was taken back").toEqual(beforeMerge);
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 17),
    numRuns: Number(process.env.RUNS ?? 80),
    endOnFailure: true,
  });
  expect(seen.size, [...seen].join()).toBe(6);
});
