import { expect, onTestFinished, vi } from "vitest";
import { MARKS_VARIABLE } from "../../adapters/process/family.ts";
import { table } from "../../adapters/process/table.ts";
import { test } from "../support/in-process.ts";

test("a hello reads the process table only if the caller could descend from a child", async ({ w }) => {
  const view = vi.spyOn(table, "view");
  onTestFinished(() => view.mockRestore());
  async function readsTable() {
    view.mockClear();
    expect((await w.run("ps")).code).toBe(0);
    return view.mock.calls.some(([variable]) => variable === MARKS_VARIABLE);
  }
  expect(await readsTable()).toBe(false);
  await w.background("run", "fake", [{ hang: true }]);
  await expect.poll(() => w.received("session/prompt")).toHaveLength(1);
  expect(await readsTable()).toBe(true);
});
