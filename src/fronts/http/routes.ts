import { z } from "zod";
import type { CreateOptions, Orchestrator, RunOptions } from "../../api/orchestrator.ts";
import { REQUESTS } from "../../api/requests.ts";
import { VERSION } from "../../socket/protocol.ts";
import { EVENT_ROUTES } from "./events.ts";
import { Agent, Approval, Conversation, Found, Job, Removed, Rule, Spending } from "./records.ts";
import { type Route, route } from "./route.ts";

const text = z.string().optional();
const cursor = z.string().nullable();
const listOf = (name: string, item: z.ZodType, more = {}) => z.object({ [name]: z.array(item), ...more });

const Start = REQUESTS.start.omit({ env: true, repo: true, ref: true, remoteCwd: true, park: true });

function start(agents: Orchestrator, body: unknown): Promise<unknown> {
  const { conversation, ...request } = body as z.input<typeof Start>;
  // The request returns long before the job asks anything.
  const options = { ...request, inbox: true } as RunOptions;
  return conversation === undefined ? agents.run(options) : agents.send(conversation, options);
}

const cancelling = (noun: string): Route =>
  route(`POST /${noun}/{id}/cancel`, "Stop it and all below it", {
    output: listOf("jobs", Job),
    serve: async ({ agents, id }) => ({ jobs: await agents.cancel(id) }),
  });

const changingRule = (type: string, summary: string, shape: z.ZodRawShape = {}): Route =>
  route(`POST /rules/{id}/${type}`, summary, {
    input: z.strictObject(shape),
    output: Rule,
    serve: ({ agents, id, input }) => agents.changeRule(id, { ...input, type } as never),
  });

export const ROUTES: readonly Route[] = [
  route("GET /health", "Whether the daemon answers", {
    open: true,
    output: z.object({ ok: z.boolean(), service: z.string(), pid: z.int(), version: z.string() }),
    serve: () => ({ ok: true, service: "agentctl", pid: process.pid, version: VERSION }),
  }),
  route("GET /identity", "The key that signs this host's receipts", {
    output: z.object({ publicKey: z.string() }),
    serve: ({ agents }) => agents.identity(),
  }),
  route("GET /plugins", "Which load, and why the others do not", {
    output: listOf("plugins", z.looseObject({ name: z.string(), state: z.string(), reason: cursor }), {
      reason: cursor,
    }),
    serve: ({ agents }) => agents.plugins(),
  }),
  route("GET /agents", "Every preset and configured agent", {
    output: listOf("agents", Agent),
    serve: async ({ agents }) => ({ agents: await agents.agents() }),
  }),
  route("GET /tree", "Work under way and recent conversations, or all in and `under` one conversation", {
    input: z.strictObject({ under: text }),
    output: listOf("jobs", Job, { conversations: z.array(Conversation) }),
    serve: ({ agents, input }) => agents.list(input),
  }),

  route("GET /conversations", "Those that no other started, newest first", {
    input: z.strictObject({ cwd: text, cursor: text }),
    output: listOf("conversations", Conversation, { cursor }),
    serve: ({ agents, input }) =>
      agents.conversations(input).then(({ items, ...page }) => ({ conversations: items, ...page })),
  }),
  route("POST /conversations", "Make one, with no job yet", {
    input: REQUESTS.create.omit({ env: true }).partial(),
    output: Conversation,
    status: 201,
    serve: ({ agents, body }) => agents.createConversation(body as CreateOptions),
  }),
  route("GET /conversations/{id}", "One, with what its agent offers", {
    output: Conversation,
    serve: ({ agents, id }) => agents.conversation(id),
  }),
  route("PATCH /conversations/{id}", "Rename it, or change its settings", {
    input: REQUESTS.update.omit({ id: true }),
    output: Conversation,
    serve: ({ agents, id, input }) => agents.updateConversation(id, input),
  }),
  route("DELETE /conversations/{id}", "Remove it and those that it started", {
    output: Removed,
    serve: ({ agents, id }) => agents.remove(id),
  }),
  route("POST /conversations/{id}/close", "Stop its work and end it", {
    output: Conversation,
    serve: ({ agents, id }) => agents.closeConversation(id),
  }),
  route("POST /conversations/{id}/jobs", "Send it a prompt", {
    input: Start.omit({ conversation: true }),
    output: Job,
    status: 201,
    serve: ({ agents, id, body }) => start(agents, { ...(body as object), conversation: id }),
  }),
  cancelling("conversations"),

  route("GET /jobs", "Every job, oldest first, or the one with this idempotency `key`", {
    input: z.strictObject({ cursor: text, key: text }),
    output: listOf("jobs", Job, { cursor }),
    serve: ({ agents, input }) => agents.jobs(input).then(({ items, ...page }) => ({ jobs: items, ...page })),
  }),
  route("POST /jobs", "Start an `agent`, or send to a `conversation`. Approvals go to the inbox", {
    input: Start,
    output: Job,
    status: 201,
    serve: ({ agents, body }) => start(agents, body),
  }),
  route("GET /jobs/{id}", "One, as it stands or after up to `wait` for it to settle", {
    input: z.strictObject({ wait: text }),
    output: Job,
    serve: ({ agents, id, input: { wait }, signal }) =>
      wait === undefined ? agents.result(id) : agents.wait(id, { timeout: wait, signal }),
  }),
  cancelling("jobs"),
  route("GET /jobs/{id}/receipt", "A signed account of it, once it has settled", {
    output: z.looseObject({ format: z.string(), job: z.string(), signer: z.string(), signature: z.string() }),
    serve: ({ agents, id }) => agents.receipt(id),
  }),

  route("GET /approvals", "Those that are pending", {
    input: z.strictObject({ job: text }),
    output: listOf("approvals", Approval),
    serve: async ({ agents, input }) => ({ approvals: await agents.approvals(input.job) }),
  }),
  route("POST /approvals/{id}", "Answer one", {
    input: REQUESTS.answer.pick({ answer: true }),
    output: Approval,
    serve: ({ agents, id, input }) => agents.answer(id, input.answer, "web"),
  }),

  route("GET /rules", "Learned rules and candidates", {
    output: listOf("rules", Rule),
    serve: async ({ agents }) => ({ rules: await agents.rules() }),
  }),
  route("POST /rules/scan", "Take in new answers", {
    output: listOf("rules", Rule),
    serve: async ({ agents }) => ({ rules: await agents.scanRules() }),
  }),
  changingRule("adopt", "Put what the evidence says in force, as a new version"),
  changingRule("reject", "Turn it down", { reason: z.string() }),
  changingRule("reopen", "Consider it again"),
  changingRule("rollback", "Put another version in force; 0 is none", { version: z.int() }),

  route("GET /search", "The newest jobs that have the text", {
    input: z.strictObject({ text: z.string() }),
    output: listOf("matches", Found),
    serve: async ({ agents, input }) => ({ matches: await agents.search(input.text) }),
  }),
  route("GET /spending", "Usage by agent", {
    output: listOf("agents", Spending),
    serve: async ({ agents }) => ({ agents: await agents.spending() }),
  }),
  ...EVENT_ROUTES,
];
