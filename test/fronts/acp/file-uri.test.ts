import { fileURLToPath, pathToFileURL } from "node:url";
import { expect } from "vitest";
import { usableUri } from "../../../src/fronts/acp/file-uri.ts";
import { Editor } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";

test.for([
  "file:///src/a.rs?column=5#L3:9",
  "file:///src/a.rs?symbol=Vec%3A%3Anew#L3:9",
  "file:///src/a.rs#L3-L9",
  "file:///src/folder/",
  "file:///C:/My%20Code/a.cs#L1:2",
  "zed:///agent/untitled-buffer?column=2#L1:1",
  "jar:///lib/a.jar!/A.class",
])("%s passes as it is, with no such file", (uri) => expect(usableUri(uri)).toBe(uri));

test.for([
  ["file://C:/My Code/a.cs", "file:///C:/My%20Code/a.cs"],
  [String.raw`file:///C:\code\a.cs?column=2#L1:2`, "file:///C:/code/a.cs?column=2#L1:2"],
  ["file:///c%3A/code/a.cs", "file:///c:/code/a.cs"],
  ["file:/src/a.rs", "file:///src/a.rs"],
  ["file://localhost/src/é.rs#L3", "file:///src/%C3%A9.rs#L3"],
])("%s becomes %s", ([uri, usable]) => expect(usableUri(uri)).toBe(usable));

test.for([
  ["C#/Main.cs", "C#/Main.cs", ""],
  ["C#/Main.cs?column=5#L3:9", "C#/Main.cs", "?column=5#L3:9"],
  ["C#/", "C#/", ""],
  ["C#", "C#", ""],
  ["100%.md", "100%.md", ""],
  ["100%%20done.md#L2:2", "100% done.md", "#L2:2"],
  ["a%20b.md", "a%20b.md", ""],
  ["a%2Fb.md", "a%2Fb.md", ""],
  ["%FF.md", "%FF.md", ""],
  ["why? not.md", "why? not.md", ""],
  ["issue#12", "issue#12", ""],
  [String.raw`a\b`, String.raw`a\b`, ""],
  ["notes.md#how to", "notes.md", "#how%20to"],
])("%s is read as the existing %s", ([written, name, rest], { w }) => {
  w.write("C/other");
  w.write(name.endsWith("/") ? `${name}inside` : name);
  const usable = new URL(usableUri(`file://${w.cwd}/${written}`));
  expect([fileURLToPath(usable), usable.search + usable.hash]).toEqual([w.path(name), rest]);
});

test("of two files that a URI could name, the standard's is taken", ({ w }) => {
  for (const name of ["a b", "a%20b"]) w.write(name);
  expect(fileURLToPath(usableUri(`file://${w.cwd}/a%20b`))).toBe(w.path("a b"));
});

test.for(["C#/Gone.cs", "50%.md", "C/../C/other", "C/%2e%2e/C/other", "C%2Fother", "C/\ud83d"])(
  "%j is refused",
  (written, { w }) => {
    w.write("C/other");
    expect(usableUri(`file://${w.cwd}/${written}`)).toBeUndefined();
  },
);

test("the agent gets the mended URI in each kind of block, and a refusal names the URI", async ({ w }) => {
  w.configure({ agents: { fake: w.agent({ images: true }) } });
  const editor = await Editor.session(w);
  const send = (prompt) => editor.request("session/prompt", { sessionId: editor.sessionId, prompt });
  const blocks = (uriOf) => [
    { type: "resource_link", name: "Main.cs", uri: uriOf(w.write("C#/Main.cs")) },
    { type: "resource", resource: { uri: `${uriOf(w.write("100%.md"))}?column=5#L3:9`, text: "all" } },
    { type: "image", data: "AAAA", mimeType: "image/png", uri: uriOf(w.write("what?.png")) },
  ];
  expect(await send(blocks((path) => `file://${path}`))).toEqual({ stopReason: "end_turn" });
  expect(w.received("session/prompt")[0].params.prompt).toEqual(blocks((path) => pathToFileURL(path).href));
  expect((await send([{ type: "resource_link", name: "x", uri: "file:///50%.md" }])).error.message).toContain(
    'prompt.0: "file:///50%.md" names no file here',
  );
});
