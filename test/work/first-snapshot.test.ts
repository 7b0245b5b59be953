import { chmodSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { NO_CAPS } from "../../adapters/git/size-caps.ts";
import { compareSnapshots } from "../../adapters/git/snapshot.ts";
import { Snapshotter } from "../../adapters/git/snapshotter.ts";
import { diffOf, project, sh } from "../support/git-work.ts";
import { test } from "../support/in-process.ts";
import { repository, work } from "../support/repo.ts";

const CHANGES = {
  "an edit in place that keeps the size": [(w) => w.write("deep/er/a", "2\n"), "deep/er/a"],
  "a new file": [(w) => w.write("deep/er/new", "2\n"), "deep/er/new"],
  "a deletion": [(w) => rmSync(w.path("deep/er/a")), "deep/er/a"],
  "a new mode": [(w) => chmodSync(w.path("deep/er/a"), 0o755), "deep/er/a"],
  "an ignored file that ceases to be": [(w) => w.write(".git/info/exclude", ""), "ignored"],
};
const cases = Object.keys(CHANGES).flatMap((name) => [0, 1].map((between) => [name, between]));

test.for(cases)("%s is seen at once, with %i snapshots since the first", async ([name, between], { w }) => {
  const [change, path] = CHANGES[name];
  repository(w.cwd, { "deep/er/a": "1\n", b: "1\n" });
  w.write(".git/info/exclude", "ignored\n");
  w.write("ignored", "1\n");
  const [snapshotter, caller] = [new Snapshotter(w.cwd, join(w.folder, "store")), { env: w.env }];
  const first = await snapshotter.takeFirst(caller, { isVerbatim: true });
  // By this time git knows which files to read again.
  const secondOf = (file) => Math.floor(statSync(file).mtimeMs / 1000);
  expect(secondOf(join(snapshotter.folder, "index"))).toBeLessThanOrEqual(secondOf(w.path(".git/index")));
  if (between)
    expect(await snapshotter.take(caller, NO_CAPS)).toMatchObject({ tree: first.tree, ignored: ["ignored"] });
  change(w);
  const now = await snapshotter.take(caller, NO_CAPS);
  const { changes, leftOut } = await compareSnapshots(await snapshotter.store(caller), first, now);
  expect([...changes.map((one) => one.path), ...leftOut]).toEqual([path]);
});

test.for(Object.keys(CHANGES).slice(0, 4))(
  "%s is seen after a first snapshot that is a commit's tree",
  async (name, { w }) => {
    const [change, path] = CHANGES[name];
    project(w, { "deep/er/a": "1\n" });
    const [snapshotter, caller] = [new Snapshotter(w.cwd, join(w.folder, "store")), { env: w.env }];
    const first = await snapshotter.takeFirst(caller, { isVerbatim: true, tree: sh(w, "git rev-parse HEAD^{tree}") });
    change(w);
    const now = await snapshotter.take(caller, NO_CAPS);
    const { changes } = await compareSnapshots(await snapshotter.store(caller), first, now);
    expect(changes.map((one) => one.path)).toEqual([path]);
  },
);

test("an undo of a worktree's first turn brings a private file back as private", async ({ w }) => {
  project(w);
  sh(w, "mkdir deep; echo mine > deep/notes; chmod 600 deep/notes");
  const { worktree } = await work(w, "rm deep/notes", "--worktree");
  await w.run("undo", "fake-1");
  expect(statSync(join(worktree.path, "deep/notes")).mode & 0o777).toBe(0o600);
});

test.for(["true", "echo '* text eol=crlf' > .gitattributes", "git config core.autocrlf true"])(
  "a worktree from a commit starts with no work, after `%s`",
  async (setUp, { w }) => {
    project(w);
    sh(w, `${setUp}; git add .; git commit -q --allow-empty -m More; echo mine > notes`);
    await work(w, "touch a b; echo new > c", "--worktree", "--base", "HEAD");
    expect(await diffOf(w)).toEqual(["+new"]);
  },
);

test("edits in place in the second of the checkout count for the set-up and for the agent, each its own", async ({
  w,
}) => {
  project(w, { c: "1\n", d: "1\n" });
  w.configure({ worktree: { setup: "echo 2 > c" } });
  await work(w, "echo 3 > c; echo 4 > d", "--worktree");
  expect(await diffOf(w)).toEqual(["-2", "+3", "-1", "+4"]);
});

test("files in the place of a submodule that the user has taken out of the index are the agent's work", async ({
  w,
}) => {
  project(w);
  sh(w, "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub && git commit -qm sub");
  sh(w, "git rm -q --cached sub");
  await work(w, "mkdir -p sub && echo new > sub/file", "--worktree");
  expect(await diffOf(w)).toEqual(["+new"]);
});
