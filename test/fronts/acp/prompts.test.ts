import { describe, expect } from "vitest";
import { Editor, reason } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { delegate } from "../../support/test.ts";

const [DONE, CANCELLED, BUSY] = [{ stopReason: "end_turn" }, { stopReason: "cancelled" }, reason(-32602, "busy")];
const HANG = [{ say: "working" }, { hang: true }];
const sent = (w) => w.received("session/prompt").map(({ params }) => params.prompt[0].text);

async function busyEditor(w, script = HANG) {
  const editor = await Editor.session(w);
  const first = editor.prompt(script);
  await editor.hears("working");
  return { editor, first };
}

test("after a cancel one successor is held, a third is busy, and the child is kept", async ({ w }) => {
  const { editor, first } = await busyEditor(w);
  expect(await editor.prompt("too early")).toMatchObject(BUSY);
  const later = editor.together(() => (editor.cancel(), [editor.prompt("second"), editor.prompt("third")]));
  expect(await Promise.all([first, ...later])).toMatchObject([CANCELLED, DONE, BUSY]);
  expect([sent(w).slice(1), w.received("(start)").length]).toEqual([["second"], 1]);
});

test("another cancel takes the successor back unsent, and one after the end changes nothing", async ({ w }) => {
  const { editor, first } = await busyEditor(w, [{ deaf: true }, ...HANG]);
  const second = editor.together(() => {
    editor.cancel();
    const answer = editor.prompt("second");
    editor.cancel();
    return answer;
  });
  expect(await Promise.all([first, second])).toEqual([CANCELLED, CANCELLED]);
  expect(await editor.together(() => (editor.cancel(), editor.prompt("third")))).toEqual(DONE);
  expect(sent(w).slice(1)).toEqual(["third"]);
});

test("a prompt waits behind a report, and cancelling it leaves the report running", async ({ w }) => {
  const editor = await Editor.session(w);
  const onReport = [{ say: "reporting" }, { until: "go" }, { say: " done" }];
  await editor.prompt([{ onReport }, delegate([{ until: "ended" }], { background: true })]);
  w.write("ended");
  await editor.hears("reporting");
  expect(await editor.together(() => [editor.prompt("never"), editor.cancel()][0])).toEqual(CANCELLED);
  const next = editor.prompt(" next");
  w.write("go");
  expect([await next, editor.said()]).toEqual([DONE, expect.stringContaining("reporting done next")]);
});

describe("when the daemon dies", () => {
  const UNCERTAIN = reason(-32603, "observation_uncertain");

  test("every prompt is uncertain until a resume, and none is sent again", async ({ w }) => {
    w.useRealDaemon();
    const { editor, first } = await busyEditor(w);
    process.kill(await w.daemonPid(), "SIGKILL");
    expect(await first).toMatchObject(UNCERTAIN);
    for (const answer of [editor.prompt("lost"), editor.choose("approve", "all")])
      expect(await answer).toMatchObject(UNCERTAIN);
    const [, after] = editor.together(() => [editor.reopen("resume"), editor.prompt("after")]);
    expect([await after, sent(w).slice(1)]).toEqual([DONE, ["after"]]);
  });

  test("a cancelled prompt is still answered as cancelled", async ({ w }) => {
    w.useRealDaemon();
    w.configure({ limits: { stopGrace: "1h" } });
    const { editor, first } = await busyEditor(w, [{ deaf: true }, ...HANG]);
    const successor = editor.together(() => (editor.cancel(), editor.prompt("held")));
    await expect.poll(() => w.received("session/cancel")).toHaveLength(1);
    process.kill(await w.daemonPid(), "SIGKILL");
    expect(await Promise.all([first, successor])).toMatchObject([CANCELLED, UNCERTAIN]);
    await expect.poll(() => w.agentProcesses()).toEqual([]);
  });
});

describe("options", () => {
  const values = ({ configOptions }) =>
    Object.fromEntries(configOptions.map(({ id, currentValue }) => [id, currentValue]));

  test("the agent can change before the first prompt, and models are offered once it has run", async ({ w }) => {
    w.configure({ agents: { other: w.agent() } });
    const editor = await Editor.session(w);
    expect(values(editor.created)).toEqual({ agent: "fake", model: "default", approve: "ask" });
    expect(values(await editor.choose("agent", "other")).agent).toBe("other");
    await editor.prompt("hi");
    expect(values(editor.updates("config_option_update")[0])).toEqual({ model: "small", approve: "ask" });
    expect((await w.json("ps", "--all")).data.jobs).toMatchObject([{ agent: "other" }]);
    for (const [id, value] of [
      ["agent", "fake"],
      ["model", "huge"],
      ["colour", "red"],
    ])
      expect(await editor.choose(id, value)).toMatchObject({ error: { code: -32602 } });

    const next = await Editor.session(w, { args: ["--agent", "other"] });
    expect(values(await next.choose("model", "large")).model).toBe("large");
  });

  test("a change holds for that session alone, across editors, and one of the model not during a turn", async ({
    w,
  }) => {
    const { editor, first } = await busyEditor(w);
    expect(await editor.choose("model", "large")).toMatchObject(BUSY);
    editor.cancel();
    await first;
    await editor.choose("model", "large");
    await editor.choose("approve", "none");
    await editor.leave();

    const again = await Editor.session(w);
    expect(values(again.created)).toMatchObject({ model: "default", approve: "ask" });
    expect(values(await again.reopen("resume"))).toEqual({ model: "large", approve: "none" });
    await again.prompt([{ ask: "make" }]);
    expect([again.said(), w.received("session/set_config_option")[0].params.value]).toEqual(["reject_once;", "large"]);
  });
});
