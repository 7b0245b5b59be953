import { Found, Receipt, Spending } from "../records.ts";
import { array, count, optional, record, text } from "../shape.ts";
import { ANYONE, methodsOf, request, USER_AND_AGENTS } from "./row.ts";

export const SEARCH_LIMIT = { usual: 20, most: 1000 };

export const ARCHIVE_REQUESTS = {
  search: request({
    params: ({ text, count }) => ({
      text: text.max(1000, "is too long to search for"),
      limit: count.max(SEARCH_LIMIT.most).default(SEARCH_LIMIT.usual),
    }),
    result: array(Found),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** The newest jobs that have the text in a prompt, reply, tool's title or error. Default: 20 of them. */
      search: (text: string, options?: { readonly limit?: number }) => call({ ...options, text }),
    }),
    routes: [
      {
        at: "GET /search",
        summary: "The newest jobs that have the text",
        takes: ["text"],
        alsoTakes: ({ z }) => ({ limit: z.string().regex(/^\d+$/, "must be a number").optional() }),
        listAs: "matches",
        serve: (client, { input }) => client.search(input.text, { limit: Number(input.limit ?? SEARCH_LIMIT.usual) }),
      },
    ],
  }),

  spending: request({
    params: () => ({}),
    result: array(Spending),
    access: USER_AND_AGENTS,
    client: (call) => ({
      /** What the stored jobs have used, by agent. */
      spending: () => call({}),
    }),
    routes: [
      { at: "GET /spending", summary: "Usage by agent", listAs: "agents", serve: (client) => client.spending() },
    ],
  }),

  /** A result without a `place` is the last page. */
  export: request({
    params: ({ z, text }) => ({
      id: text,
      format: z.enum(["md", "jsonl"], "must be md or jsonl"),
      place: z.strictObject({ after: z.int(), speaking: z.string() }).optional(),
    }),
    result: record({ text, place: optional(record({ after: count, speaking: text })) }),
    access: ANYONE,
  }),

  receipt: request({
    params: ({ text }) => ({ id: text }),
    result: Receipt,
    access: ANYONE,
    client: (call) => ({
      /** For a job that has settled. */
      receipt: (job: string) => call({ id: job }),
    }),
    routes: [
      {
        at: "GET /jobs/{id}/receipt",
        summary: "A signed account of it, once it has settled",
        serve: (client, { id }) => client.receipt(id),
      },
    ],
  }),

  identity: request({
    params: () => ({}),
    result: record({ publicKey: text }),
    access: ANYONE,
    client: (call) => ({
      /** The key that signs this supervisor's receipts. */
      identity: () => call({}),
    }),
    routes: [
      { at: "GET /identity", summary: "The key that signs this host's receipts", serve: (client) => client.identity() },
    ],
  }),
};

export const archiveMethods = methodsOf(ARCHIVE_REQUESTS);
