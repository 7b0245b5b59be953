import { expect } from "vitest";
import { test } from "../support/in-process.ts";
import { repository, work } from "../support/repo.ts";

const status = async (w) => (await w.run("status")).stdout;

test("a status says that the checkout still has a turn that was undone", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  await work(w, "echo new > notes", "--apply");
  await w.run("undo", "fake-1");
  expect(await status(w)).toContain("1 file in your checkout from before a later turn or an undo");
  await w.run("apply", "fake-1");
  expect(await status(w)).not.toMatch(/in your checkout|applied/);
});

test("a status recalls conflict markers until they are resolved", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  await work(w, "echo theirs > notes", "--worktree");
  w.write("notes", "mine\n");
  await w.run("apply", "fake-1", "--markers");
  expect(await status(w)).toMatch(/conflict markers to resolve in notes/);
  w.write("notes", "theirs\n");
  expect(await status(w)).toMatch(/-1, applied/);
});
