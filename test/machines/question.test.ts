import { describe, expect, test } from "vitest";
import { flawInValues, readValues } from "../../machines/domain/question.ts";
import { questionMachine } from "../../machines/question.ts";
import { edgePaths, timers } from "../support/paths.ts";
import { World } from "../support/world.ts";

const MINUTE = 60_000;
const limits = { approvalTimeout: 10 * MINUTE, timeout: 2 * MINUTE };
const fields = [{ name: "port", title: "Port", type: "integer", required: true, max: 9999 }];
const offer = (snapshot) => [
  ...timers(snapshot),
  { type: "withdraw" },
  { type: "decline", by: "me" },
  { type: "answer", values: { port: 80 }, by: "me" },
];
const input = { fields, resolution: null, timeout: limits.approvalTimeout };
const paths = edgePaths(questionMachine, { input, offer });

describe("a question", () => {
  test("has four ways to end", () => expect(paths).toHaveLength(4));

  test.each(paths.map(({ story, steps }) => [story, steps[0]]))(
    "stops its tree's clocks, outlasts an answer that does not fit, and waits until %s",
    async (_, { event, snapshot }) => {
      await using world = await World.open({ limits });
      const { user } = world;
      await world.run();
      const asker = await world.run({}, world.inside("fake-1"));
      await world.advance(MINUTE);

      const withdrawal = new AbortController();
      const resolution = world.child("fake-2").host.question({ text: "Which port?", fields }, withdrawal.signal);
      await world.advance(limits.approvalTimeout - 1);
      const [{ id }] = await user.questions();
      await expect(user.answerQuestion(id, { port: 10_000 })).rejects.toThrow('"Port" takes at most 9999.');
      await expect(world.inside("fake-1").answerQuestion(id, "80")).rejects.toMatchObject({ code: "access.denied" });
      expect((await user.result(asker.id)).status).toBe("awaiting_approval");

      if (event.delay) await world.advance(1);
      else if (event.type === "withdraw") withdrawal.abort();
      else await user.answerQuestion(id, event.values ?? null);
      const { state, answer } = snapshot.context.resolution;
      expect(await resolution).toMatchObject({ state, answer });
      await expect(user.answerQuestion(id, "80")).rejects.toMatchObject({ code: "question.unknown" });

      await world.advance(MINUTE - 1);
      expect(world.child("fake-1").heard).not.toContain("cancel");
      await world.advance(1);
      expect(world.child("fake-1").heard).toContain("cancel");
    },
  );
});

describe("what a person types", () => {
  const options = ["Postgres", "SQLite", "1"].map((title, index) => ({ value: `v${index}`, title }));
  const field = (name, type, more) => ({ name, title: name, type, ...more });

  test.for([
    ["choice", ["2"], "v1"],
    ["choice", [" postgres "], "v0"],
    ["choice", ["1"], "v2"],
    ["choice", ["my", "own"], "my own"],
    ["choices", ["2 3"], ["v1", "v2"]],
    ["choices", ["sqlite", "Postgres"], ["v1", "v0"]],
    ["choice", ["8080"], "8080"],
    ["boolean", ["No"], false],
    ["number", ["1.5"], 1.5],
    ["text", ["007"], "007"],
  ])("for a %s, %j, is read as %j", ([type, texts, value]) => {
    expect(readValues([field("a", type, { options })], texts)).toEqual({ a: value });
  });

  test("is refused if it is a digit beyond the options, even where one's own words would do", () => {
    const open = (type, titles) => [
      field("a", type, { open: true, options: titles.map((title) => ({ value: title, title })) }),
    ];
    const flaw = (form, text) => flawInValues(form, readValues(form, [text]));
    expect([
      flaw(open("choice", ["A", "B"]), "9"),
      flaw(open("choices", ["A", "B"]), "1,9"),
      flaw(open("choice", ["2", "3"]), "9"),
    ]).toEqual(['"a" takes one of: A, B, your own words.', '"a" takes some of: A, B, your own words.', undefined]);
  });

  test("goes to one field after another, or to the one that it names", () => {
    const form = [
      field("a", "text"),
      field("b", "integer", { title: "Big B" }),
      field("c", "boolean", { default: true }),
    ];
    for (const named of ["b=2", "big b=2"])
      expect(readValues(form, [named, "x=y"])).toEqual({ a: "x=y", b: 2, c: true });
  });
});
