import type { Decision } from "../../../machines/domain/approval.ts";
import type { Reply } from "../../../machines/domain/question.ts";
import { approval, question } from "../domain-shapes.ts";
import { array } from "../shape.ts";
import { ANYONE, methodsOf, request } from "./row.ts";

const MAX_REASON = 16_384;

export const INBOX_REQUESTS = {
  approvals: request({
    params: ({ text }) => ({ job: text.optional() }),
    result: array(approval),
    access: ANYONE,
    client: (call) => ({
      /** Those that are pending, or only those in and under one job. */
      approvals: (job?: string) => call({ job }),
    }),
    routes: [
      {
        at: "GET /approvals",
        summary: "Those that are pending",
        takes: ["job"],
        listAs: "approvals",
        serve: (client, { input }) => client.approvals(input.job),
      },
    ],
  }),

  answer: request({
    params: ({ z, text }) => ({
      id: text,
      answer: z.enum(["allow", "deny"]),
      always: z.boolean().optional(),
      reason: z.string().trim().max(MAX_REASON).optional(),
      by: text,
    }),
    result: approval,
    access: { tokens: true, agents: { cannot: "answer approvals" } },
    client: (call) => ({
      /** `by` is recorded as who answered. Default: `inbox`. */
      answer: (approval: string, answer: Decision, by = "inbox") =>
        call({ ...(typeof answer === "string" ? { answer } : answer), id: approval, by }),
    }),
    routes: [
      {
        at: "POST /approvals/{id}",
        summary: "Answer one",
        takes: ["answer", "always", "reason"],
        serve: (client, { id, input }) => client.answer(id, input, "web"),
      },
    ],
  }),

  listQuestions: request({
    params: ({ text }) => ({ job: text.optional() }),
    result: array(question),
    access: ANYONE,
    client: (call) => ({
      /** Those that are pending, or only those in and under one job. */
      questions: (job?: string) => call({ job }),
    }),
    routes: [
      {
        at: "GET /questions",
        summary: "Those that are pending",
        takes: ["job"],
        listAs: "questions",
        serve: (client, { input }) => client.questions(input.job),
      },
    ],
  }),

  answerQuestion: request({
    params: ({ z, text }) => {
      const texts = z.array(z.string()).readonly();
      const value = z.union(
        [z.string(), z.number(), z.boolean(), texts],
        "must be text, a number, true, false or a list of texts",
      );
      const forms = [z.string(), texts, z.record(z.string(), value)] as const;
      return {
        id: text,
        answer: z.union(forms, "must be values by field, text, a list of texts, or null").nullable(),
        by: text,
      };
    },
    result: question,
    access: { tokens: true, agents: { cannot: "answer questions" } },
    client: (call) => ({
      /** An answer that does not fit the form is refused, and the question stays. Null declines. */
      answerQuestion: (id: string, answer: Reply, by = "inbox") => call({ id, answer, by }),
    }),
    routes: [
      {
        at: "POST /questions/{id}",
        summary: "Answer one, or with null decline",
        takes: ["answer"],
        serve: (client, { id, input }) => client.answerQuestion(id, input.answer, "web"),
      },
    ],
  }),
};

export const inboxMethods = methodsOf(INBOX_REQUESTS);
