import { createHook } from "node:async_hooks";
import { symlinkSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { removeFolder } from "../../adapters/files/remove-folder.ts";
import { test } from "../support/test.ts";

test("a folder goes with all in it, and no link is followed", async ({ w }) => {
  for (const name of ["outside/kept", "é/a/b/c", "file"]) w.write(name);
  if (process.platform === "linux") writeFileSync(Buffer.concat([Buffer.from(w.path("é/a/x")), Buffer.of(0xff)]), "");
  for (const link of ["é/a/link", "link"]) symlinkSync(w.path("outside"), w.path(link));
  const doomed = ["é", "link", "file", "missing"];
  for (const name of doomed) await removeFolder(w.path(name));
  expect([...doomed, "outside/kept"].filter((name) => w.has(name))).toEqual(["outside/kept"]);
});

test("only a few of its files are worked on at once", async ({ w }) => {
  for (let count = 0; count < 1000; count++) w.write(`big/${count % 2}/${count}`);
  const open = new Set();
  let most = 0;
  const hook = createHook({
    init(id, type) {
      if (type.startsWith("FSREQ")) most = Math.max(most, open.add(id).size);
    },
    before: (id) => void open.delete(id),
  }).enable();
  await removeFolder(w.path("big")).finally(() => hook.disable());
  expect([w.has("big"), most > 0 && most < 100]).toEqual([false, true]);
});
