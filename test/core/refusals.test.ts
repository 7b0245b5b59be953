import { describe, expect } from "vitest";
import { createOrchestrator } from "../../src/index.ts";
import { test } from "../support/in-process.ts";
import { nextIn } from "../support/inbox.ts";
import { delegate } from "../support/test.ts";

const replies = { "The user refused": [{ say: "As you say." }], "Nobody answered": [{ say: "I went on." }] };
const promptsTo = (w) => w.received("session/prompt").map(({ params }) => params.prompt[0].text);

describe("a reason", () => {
  test("reaches the model within its turn, if its agent can be steered", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ steer: true }) } });
    const id = await w.background("run", "fake", [{ ask: "npm install" }, { steered: true }]);
    expect((await w.json("deny", (await nextIn(w)).id, "--reason", "use pnpm")).data.reason).toBe("use pnpm");
    const { stdout, stderr } = await w.run("wait", id);
    expect(stdout).toMatch(/^reject_once;steered: The user refused this request: npm install\nThe user says: use pnpm/);
    expect(stderr).toContain("Denied (inbox): [fake-1 depth 1] npm install, because: use pnpm");
    expect(promptsTo(w)).toHaveLength(1);
  });

  test("reaches any other by a further turn of the same job", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ replies }) } });
    const id = await w.background("run", "fake", [delegate([{ ask: "npm install" }])]);
    await w.run("deny", (await nextIn(w)).id, "--reason", "use pnpm");
    expect((await w.json("wait", id)).data.reply).toMatch(/^completed\([^]*As you say\.\);$/);
    expect(promptsTo(w).at(-1)).toContain("The user says: use pnpm");
    expect((await w.json("ps", "--all")).data.jobs).toHaveLength(2);
  });

  test("can come from onApproval, as can an always", async ({ w }) => {
    const asked = [];
    const onApproval = ({ command }) => {
      asked.push(command);
      return command === "npm test" ? { answer: "allow", always: true } : { answer: "deny", reason: "not today" };
    };
    await using agents = await createOrchestrator({ agents: { fake: w.agent({ replies }) }, onApproval });
    const prompt = JSON.stringify(["npm test", "npm test -- a", "npm publish"].map((ask) => ({ ask })));
    const job = await (await agents.run({ agent: "fake", cwd: w.cwd, prompt })).wait();
    expect(asked).toEqual(["npm test", "npm publish"]);
    expect(job).toMatchObject({ status: "completed", denials: [{ by: "callback", reason: "not today" }] });
    expect(promptsTo(w).at(-1)).toContain("not today");
  });
});

describe("a request that expires", () => {
  test("is no refusal to the model, and is told by ps, wait and result", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ replies }) } });
    const id = await w.background("run", "fake", [{ ask: "make" }], "--approval-timeout", "100ms");
    const told = "Denied (nobody answered in time): [fake-1 depth 1] make";
    for (const args of [["wait", id], ["result", id], ["ps"]]) {
      const { stdout, stderr } = await w.run(...args);
      expect(stdout + stderr).toContain(told);
    }
    expect(promptsTo(w)[1]).toMatch(/^Nobody answered this request in time.*make\nThe user has not refused it/);
  });

  test("earns one further turn, and no more", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ replies: { "Nobody answered": [{ ask: "make" }] } }) } });
    const id = await w.background("run", "fake", [{ ask: "make" }], "--approval-timeout", "50ms");
    expect((await w.json("wait", id)).data).toMatchObject({ status: "completed", denied: 2 });
  });

  test("has a deadline that a background start prints, and that its conversation keeps", async ({ w }) => {
    const { stderr } = await w.run("run", "fake", "hi", "--background", "--approval-timeout", "2h");
    expect(stderr).toContain("waits 2h for you");
    await w.background("send", "fake-1", [delegate([{ ask: "make" }])]);
    const { createdAt, expiresAt } = await nextIn(w);
    expect(Date.parse(expiresAt) - Date.parse(createdAt)).toBe(2 * 3_600_000);
  });
});
