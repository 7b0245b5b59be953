import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { test } from "../support/test.ts";
import { answerEach, intercept, open } from "./setup.ts";

const THRICE = ["make deploy", "make deploy", "make deploy"];

test("a proposal that has grown since it was shown is not adopted", async ({ w }) => {
  await answerEach(w, "approve", ...THRICE);
  const page = await open(w, "#/rules");
  const meanwhile = () => answerEach(w, "approve", "make deploy prod").then(() => w.run("rules", "scan"));
  await intercept(page, "**/adopt", { meanwhile });
  await page.button("Adopt").click();
  await page.shows(/would allow exactly:\s+make deploy\s+make deploy prod[^]*has changed since you read it/);
  expect((await w.json("rules", "list")).data.rules).toMatchObject([{ version: 0 }]);
  await page.button("Adopt").click();
  await page.shows(/Version 1 is in force/);
});

test("a rule whose file is widened, broken or deleted says what holds now, and can be restored", async ({ w }) => {
  await answerEach(w, "approve", ...THRICE);
  const { file } = (await w.json("rules", "adopt", (await w.json("rules", "scan")).data.rules[0].id)).data;
  const page = await open(w, "#/rules");
  const edits = [
    [
      () => writeFileSync(file, readFileSync(file, "utf8").replace('"exact": true,', "")),
      /allow execute make deploy, with any arguments/,
    ],
    [() => writeFileSync(file, "{ broken"), /not in force.*\.json:1/],
    [() => rmSync(file), /not in force.*has been deleted/],
  ];
  for (const [edit, says] of edits) {
    await page.shows(/will allow exactly/);
    edit();
    await page.shows(says);
    expect(await page.main.innerText()).not.toMatch(/will allow exactly/);
    expect((await w.run("rules", "list")).stdout).toMatch(says);
    await page.button("Restore version 1").click();
    await page.shows(/allow exactly:\s+make deploy/, page.dialog);
    await page.button("Put it in force").click();
  }
  await page.shows(/will allow exactly/);
});

test("Rules has the newest answers at once, folds away the few, and never says that it would allow a denial", async ({
  w,
}) => {
  await answerEach(w, "approve", "make once", "git push", "git push", ...THRICE);
  await answerEach(w, "deny", "git push --force");
  const page = await open(w, "#/rules");
  await page.shows(/execute: make deploy[^]*Too few answers, or conflicting ones \(2\)\s*$/, page.main);
  await page.button("Reject").click();
  await page.shows(/Say why you reject it/);
  await page.getByText("Too few answers").click();
  await page.shows(/execute: git push[^]*execute: make once/);
  expect(await page.getByRole("article").filter({ hasText: "--force" }).innerText()).not.toMatch(/would allow/);
});
