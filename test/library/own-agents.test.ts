import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect } from "vitest";
import { table } from "../../adapters/process/table.ts";
import { createOrchestrator } from "../../src/index.ts";
import { needs } from "../support/needs.js";
import { test } from "../support/test.ts";

const run = async (agents, agent, options) => (await agents.run({ agent, prompt: "hi", ...options })).wait();

describe("a function", () => {
  test("delegates to a program from its own directory, under the tree's rules", async ({ w }) => {
    async function lead({ agents, prompt }) {
      const { reply, depth, conversation } = await run(agents, "fake", { prompt, approve: "all" });
      const refusals = await Promise.allSettled([
        agents.answer("x", "allow"),
        agents.addAgent("x", {}),
        agents.run({ agent: "fake", prompt, cwd: "/" }),
      ]);
      return [
        reply,
        depth,
        (await agents.conversation(conversation)).cwd,
        ...refusals.map(({ reason }) => reason.code),
      ].join(" ");
    }
    await using agents = await createOrchestrator({ agents: { lead, fake: w.agent() }, approve: "reads" });
    const { reply } = await run(agents, "lead", { cwd: w.cwd, prompt: JSON.stringify([{ ask: "make" }]) });
    expect(reply).toBe(`reject_once; 2 ${w.cwd} access.denied access.denied access.denied`);
  });

  const cycle = {};
  cycle.self = cycle;
  test.for([
    ["forges an event", ({ emit }) => emit({ type: "job_ended", status: "completed" })],
    ["says what is no text", ({ say }) => say(7)],
    ["asks with a cycle", ({ ask }) => ask({ kind: "other", title: "", input: cycle })],
    ["reports a cost that is no number", ({ use }) => use({ cost: [{ amount: "much", currency: "USD" }] })],
  ])("that %s fails alone", async ([, broken]) => {
    await using agents = await createOrchestrator({ agents: { broken, sound: () => "fine" } });
    expect([await run(agents, "broken"), await run(agents, "sound")]).toMatchObject([
      { error: { code: "agent.failed" } },
      { reply: "fine" },
    ]);
  });

  test("that ignores its cancel is disowned", async () => {
    const began = Promise.withResolvers();
    const deaf = (turn) => (began.resolve(turn), new Promise(() => {}));
    await using agents = await createOrchestrator({ agents: { deaf }, approve: "all", limits: { stopGrace: "10ms" } });
    const job = await agents.run({ agent: "deaf", prompt: "hi" });
    const turn = await began.promise;
    await job.cancel();
    turn.say("too late");
    expect([await turn.ask({ kind: "edit", title: "Edit" }), await job.wait()]).toMatchObject([
      false,
      { status: "cancelled", reply: "" },
    ]);
    await expect(turn.agents.run({ agent: "deaf", prompt: "hi" })).rejects.toMatchObject({ code: "access.denied" });
  });
});

describe("an adapter", () => {
  test("resumes from what it saved, and its processes end with its session", async ({ w }) => {
    needs("setsid");
    const [pids, closed] = [[], []];
    const adapter = {
      resumes: true,
      async start({ saved, save, spawn, died }) {
        const [line] = await once(spawn("sh", ["-c", "setsid sleep 600 & echo $!; wait"]).stdout, "data");
        pids.push(Number(line));
        return {
          prompt: ({ prompt }) =>
            prompt === "die" ? (died("On purpose"), new Promise(() => {})) : (save(prompt), `before: ${saved}`),
          close: () => void closed.push(saved),
        };
      },
    };
    await using agents = await createOrchestrator({ agents: { mine: { adapter } }, limits: { stopGrace: "100ms" } });
    await run(agents, "mine", { cwd: w.cwd });
    const send = async (prompt) => (await agents.send("mine-1", { prompt })).wait();
    expect([await send("die"), await send("again")]).toMatchObject([
      { error: { code: "agent.exited" } },
      { reply: "before: hi" },
    ]);
    await agents.close();
    expect([closed, pids.map((pid) => table.get(pid))]).toEqual([
      [null, "hi"],
      [undefined, undefined],
    ]);
  });

  test("gives its program the means to delegate", async () => {
    const adapter = {
      start: ({ spawn }) => ({ prompt: () => text(spawn("agentctl", ["run", "inner", "hi"]).stdout) }),
    };
    await using agents = await createOrchestrator({ agents: { outer: { adapter }, inner: () => "from below" } });
    expect((await run(agents, "outer")).reply).toBe("from below\n");
  });

  test.for([
    [{ adapter: {} }, 'needs a "start"'],
    [{ adapter: { start() {} }, command: "x" }, 'leave out "command"'],
    [{ adapter: { start() {} }, usefor: "x" }, '"useFor"?'],
  ])("is refused as %j", async ([mine, advice]) => {
    await expect(createOrchestrator({ agents: { mine } })).rejects.toMatchObject({
      code: "config.invalid",
      message: expect.stringContaining(advice),
    });
  });
});
