import { expect } from "vitest";
import { test } from "../support/in-process.ts";
import { delegate } from "../support/test.ts";

const found = async (w, text) =>
  (await w.json("search", text)).data.matches.map(
    (match) => `${match.conversation} ${match.status} ${match.isTitle ? "title" : match.in}`,
  );

test("a search gives a job's outcome, and finds a handle in any case", async ({ w }) => {
  await w.background("run", "fake", [{ say: "plum" }, delegate([{ hang: true }], { background: true })]);
  await expect.poll(async () => (await w.json("result", "fake-1")).data.status).toBe("completed");
  expect(await found(w, "plum")).toContain("fake-1 running prompt");
  await w.run("cancel", "fake-1");
  expect(await found(w, "plum")).toContain("fake-1 cancelled prompt");
  await w.run("run", "fake", "hi", "--name", "pear");
  expect(await found(w, "PEAR")).toEqual(["pear completed title"]);
});

test("a total says at least if an earlier turn has no cost", async ({ w }) => {
  await w.run("run", "fake", "hi");
  await w.run("send", "fake-1", [{ cost: 1 }]);
  expect((await w.run("status")).stdout).toContain("at least 1.00 USD in all");
});
