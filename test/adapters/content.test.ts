import { expect } from "vitest";
import { inFormsTaken } from "../../machines/domain/content.ts";
import { Editor, text } from "../support/editor.ts";
import { test } from "../support/in-process.ts";

const embedded = (resource) => ({ type: "resource", resource: { uri: "file:///p/a.md", ...resource } });
const NOTE = embedded({ text: "unsaved ```words```" });
const AS_TEXT = "\nfile:///p/a.md:\n````\nunsaved ```words```\n````\n";
const LINK = { type: "resource_link", uri: "file:///p/a.md", name: "a.md" };
const picture = { type: "image", mimeType: "image/png", data: "AAAA" };

test.for([
  ["an embedded text becomes text", NOTE, [], { type: "text", text: AS_TEXT }],
  ["an embedded picture becomes an image", embedded({ blob: "AAAA", mimeType: "image/png" }), ["image"], picture],
  ["embedded bytes become a link to their file", embedded({ blob: "AAAA", mimeType: "image/png" }), [], LINK],
  ["an image of a file becomes a link to it", { ...picture, uri: LINK.uri }, [], LINK],
  ["an image of no file has no other form", picture, [], picture],
  ["what the agent takes stays as it is", NOTE, ["resource"], NOTE],
])("%s", ([, block, taken, form]) => {
  expect(inFormsTaken([block], ["text", "resource_link", ...taken])).toEqual([form]);
});

test.for([
  ["an ACP agent", (w) => w.agent()],
  ["a plain command", () => ({ protocol: "cli", command: "cat" })],
])("%s that takes no embedded files gets an editor's as text, in every turn", async ([, entry], { w }) => {
  w.configure({ agents: { fake: entry(w) } });
  const editor = await Editor.session(w);
  for (const word of ["first", "second"]) {
    await editor.request("session/prompt", { sessionId: "fake-1", prompt: [...text(word), NOTE] });
    expect((await w.json("result", "fake-1")).data.reply).toMatch(new RegExp(`^${word}\\s+${AS_TEXT.trim()}`));
  }
});
