import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { filesIn, repository, shell, work } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { open } from "./setup.ts";

const edit = (turn) => `echo ${turn} > notes; echo ${turn} > made-in-${turn}`;

/** Each uses the page, and says whether it could. */
const STEPS = {
  async apply(page, { inCheckout }) {
    const { files } = await page.api("/conversations/fake-1/diff?stat=true");
    if (files.length === 0 && !inCheckout?.pending) return false;
    const answered = page.waitForResponse("**/apply");
    await page.button(files.length > 0 ? "Apply fake-1" : "Take it out of your checkout").click();
    await answered;
    return page.shows(/Applied \d|Took the work out|No file has changed in/).then(() => true);
  },
  async undo(page, { discarded, turns }) {
    if (discarded) return false;
    const verb = (await page.api("/jobs/fake-1")).undone ? "Redo" : "Undo";
    await page.button(`${verb} turn ${turns}`).click();
    await page.button(verb, page.dialog).click();
    return page.shows(/(Un|Re)did turn/).then(() => true);
  },
  async revert(page, { inCheckout }) {
    if (!inCheckout) return false;
    await page.button("Take out the last apply").click();
    await page.button("Take it out", page.dialog).click();
    return page.shows(/Took the work out|No file has changed in/).then(() => true);
  },
  async followUp(page, { discarded, turns }) {
    if (discarded) return false;
    await page.getByLabel("Follow up").fill(JSON.stringify([shell(edit(turns + 1))]));
    await page.button("Send").click();
    return page.shows(`A made-in-${turns + 1}`).then(() => true);
  },
  async discard(page, { discarded }) {
    if (discarded) return false;
    await page.button("Discard fake-1").click();
    await page.button("Discard", page.dialog).click();
    return page.shows(/worktree has been discarded/).then(() => true);
  },
};

const MOVES = ["apply", "apply", "undo", "revert", "followUp"];
const drawn = (seed) =>
  [...hash("sha256", String(seed), "buffer").subarray(0, 7)].map((byte) => MOVES[byte % MOVES.length]);

const SEQUENCES = [
  ["apply", "undo", "apply", "undo", "apply", "undo", "discard", "apply"],
  ...[1, 2].map((seed) => ["apply", ...drawn(seed), "discard", "apply", "revert"]),
];

test.for(SEQUENCES.map((steps) => steps.join(" ")))(
  "the page agrees with git status along: %s",
  async (steps, { w }) => {
    const git = repository(w.cwd, { notes: "0\n" });
    const { worktree } = await work(w, edit(1), "--worktree");
    const page = await open(w, "#/c/fake-1?tab=changes");
    async function said() {
      const text = await page.locator(".standing").innerText();
      const files = [...text.matchAll(/(\d+) files? in your checkout/g)].reduce(
        (sum, [, count]) => sum + Number(count),
        0,
      );
      return { files, hasAll: text.includes("It has been applied"), hasNone: text.includes("has none of it") };
    }
    let ofWork = filesIn(worktree.path);
    for (const step of steps.split(" ")) {
      const before = await page.api("/conversations/fake-1");
      if (!(await STEPS[step](page, before))) continue;
      if (!before.discarded && step !== "discard") ofWork = filesIn(worktree.path);
      const files = git(["status", "--porcelain"]).split("\n").filter(Boolean).length;
      const hasAll = files > 0 && isDeepStrictEqual(filesIn(w.cwd), ofWork);
      await expect
        .poll(said, { message: `after ${step}` })
        .toMatchObject({ files, hasAll, ...(files > 0 && { hasNone: false }) });
    }
  },
);
