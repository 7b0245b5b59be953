import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Event } from "../../machines/domain/events.ts";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { orchestratorOver } from "../api/client.ts";
import type { AgentEntry } from "../api/options.ts";
import type { Duration, JobHandle } from "../api/orchestrator.ts";
import { embed } from "../host/embedded.ts";
import { adapterPaths, type Deed } from "./adapter-model.ts";

/** Prompts that make the agent do these things. Paths that need one which is missing are left out. */
interface Prompts {
  /** Says something, and ends its turn. */
  readonly reply: string;
  /** Says something, and goes on until it is cancelled. */
  readonly hang?: string;
  /** Asks for permission once, for something other than a read. Its reply must differ between a yes and a no. */
  readonly ask?: string;
  readonly fail?: string;
  /** Ends its process or session in the middle of the turn. */
  readonly crash?: string;
}

interface CheckOptions {
  readonly prompts: Prompts;
  /** For each turn, and for each rung of the stop ladder. Default: 10 seconds. */
  readonly timeout?: Duration;
}

const HANDLE = "checked";
const NEEDS: Partial<Record<Deed, keyof Prompts>> = {
  fail: "fail",
  crash: "crash",
  hang: "hang",
  ask: "ask",
  "cancel at once": "hang",
};

/** Acts out one path on a core of its own. `replies` collects what the agent said to each answer. */
async function walk(
  agent: AgentEntry,
  path: readonly Deed[],
  { prompts, timeout = 10 }: CheckOptions,
  replies: Map<string, string>,
): Promise<void> {
  const cwd = mkdtempSync(join(tmpdir(), "agentctl-check-"));
  using _ = { [Symbol.dispose]: () => rmSync(cwd, { recursive: true, force: true }) };
  const rungs: unknown[] = [];
  const note = (details: object): unknown => "rung" in details && rungs.push(details.rung);
  const limits = { timeout, startTimeout: timeout, stopGrace: timeout };
  const backend = await embed({ settings: { agents: { agent }, limits }, logger: { info: note, error: note } });
  await using agents = orchestratorOver(backend);
  await agents.createConversation({ agent: "agent", name: HANDLE, cwd });
  let job!: JobHandle;

  const send = async (prompt: string | undefined): Promise<unknown> =>
    (job = await agents.send(HANDLE, { prompt: prompt!, inbox: true }));
  async function until(type: Event["type"], complaint: string): Promise<void> {
    for await (const event of job.events({ types: [type] }))
      if (!("approval" in event) || event.approval.answer === null) return;
    assert.fail(`${complaint}: ${(await job.wait()).error?.message ?? "the turn completed"}`);
  }
  async function ends(...statuses: string[]): Promise<string> {
    const { status, error, reply } = await job.wait();
    assert.ok(
      statuses.includes(status),
      `the job should be ${statuses.join(" or ")}, but is ${status}. ${error?.message ?? ""}`,
    );
    const calls = await Array.fromAsync(job.events({ types: ["tool"] }));
    const last = new Map(calls.map((call) => (call.type === "tool" ? [call.toolCallId, call.status] : ["", ""])));
    assert.ok(
      status !== "completed" || last.values().every((state) => /completed|failed/.test(state)),
      "a tool call never ended",
    );
    return reply;
  }
  async function answer(verdict: "allow" | "deny"): Promise<void> {
    await agents.answer((await agents.approvals())[0]!.id, verdict);
    const reply = await ends("completed", ...(verdict === "deny" ? ["failed"] : []));
    assert.notEqual(reply, replies.get(verdict === "deny" ? "allow" : "deny"), "it replies the same to a yes and a no");
    replies.set(verdict, reply);
  }
  async function stopped(stop: () => Promise<unknown>, mustObey = true): Promise<void> {
    rungs.length = 0;
    await stop();
    assert.ok(!mustObey || !rungs.includes("terminate"), "it did not stop by itself, and had to be forced");
  }

  const deeds: Record<Deed, () => Promise<unknown>> = {
    reply: () =>
      send(prompts.reply).then(async () => assert.notEqual(await ends("completed"), "", "the reply is empty")),
    fail: () => send(prompts.fail).then(() => ends("failed")),
    crash: () => send(prompts.crash).then(() => ends("failed")),
    hang: () => send(prompts.hang).then(() => until("message", "no text came while the turn ran")),
    ask: () => send(prompts.ask).then(() => until("approval_requested", "it did not ask")),
    allow: () => answer("allow"),
    deny: () => answer("deny"),
    cancel: () => stopped(() => job.cancel()).then(() => ends("cancelled")),
    // One that is still starting is sent SIGTERM straight away.
    "cancel at once": () =>
      send(prompts.hang)
        .then(() => stopped(() => job.cancel(), false))
        .then(() => ends("cancelled")),
    "stop the idle agent": () => stopped(() => backend.stopChild(HANDLE)),
    close: () => stopped(() => agents.closeConversation(HANDLE)),
  };
  for (const [index, deed] of path.entries()) {
    // An agent that cannot resume goes with its process, and agentctl must say so instead of starting it blank.
    if ((await agents.conversation(HANDLE)).state === "lost") {
      assert.match(
        path.slice(0, index).join(),
        /crash|cancel|stop/,
        "the conversation was lost, though nothing had stopped it",
      );
      return await assert.rejects(send(prompts.reply), { code: "conversation.lost" });
    }
    await deeds[deed]();
  }
}

/**
 * Drives an agent through every edge of a model of a conversation, under a real supervisor.
 * Resolves with the paths that it walked. Rejects with those that failed and why, so it suits any test runner.
 */
export async function checkAdapter(agent: AgentEntry, options: CheckOptions): Promise<string[]> {
  if (!options?.prompts?.reply)
    throw new AgentctlError("usage.invalid", "checkAdapter needs prompts.reply: a prompt that the agent answers.");
  const paths = adapterPaths((deed) => options.prompts[NEEDS[deed] ?? "reply"] !== undefined);
  const [failures, replies] = [[] as string[], new Map<string, string>()];
  for (const path of paths)
    await walk(agent, path, options, replies).catch((error: unknown) =>
      failures.push(`${path.join(" → ")}: ${messageOf(error).trim()}`),
    );
  if (failures.length > 0)
    throw new AgentctlError(
      "check.failed",
      `${failures.length} of ${paths.length} paths failed:\n${failures.join("\n")}`,
    );
  return paths.map((path) => path.join(" → "));
}
