import type { z } from "zod";
import type { ParamFields } from "../fields.ts";
import { LearnedRule } from "../records.ts";
import type { RuleChange } from "../request-options.ts";
import { array } from "../shape.ts";
import { methodsOf, onlyTheUserMay, request, type RouteRow } from "./row.ts";

const access = onlyTheUserMay("see or change rules");

/** Each change has a route of its own, whose body is the rest of the change. */
function changeRoute(
  type: RuleChange["type"],
  summary: string,
  body: (fields: ParamFields) => z.ZodRawShape = () => ({}),
): RouteRow<z.ZodRawShape, { changeRule(rule: string, change: RuleChange): Promise<unknown> }> & { takes?: never } {
  return {
    at: `POST /rules/{id}/${type}`,
    summary,
    alsoTakes: body,
    serve: (client, { id, input }) => client.changeRule(id, { ...input, type } as RuleChange),
  };
}

export const RULE_REQUESTS = {
  rules: request({
    params: () => ({}),
    result: array(LearnedRule),
    access,
    client: (call) => ({
      /** Rules that a person's answers suggest. Only `scanRules` takes in new answers. */
      rules: () => call({}),
    }),
    routes: [
      { at: "GET /rules", summary: "Learned rules and candidates", listAs: "rules", serve: (client) => client.rules() },
    ],
  }),

  scanRules: request({
    params: () => ({}),
    result: array(LearnedRule),
    access,
    client: (call) => ({ scanRules: () => call({}) }),
    routes: [
      {
        at: "POST /rules/scan",
        summary: "Take in new answers",
        listAs: "rules",
        serve: (client) => client.scanRules(),
      },
    ],
  }),

  changeRule: request({
    params: ({ z, text }) => ({
      id: text,
      change: z.discriminatedUnion("type", [
        z.strictObject({ type: z.literal("adopt"), proposal: text.optional() }),
        z.strictObject({ type: z.literal("reopen") }),
        z.strictObject({ type: z.literal("reject"), reason: text }),
        z.strictObject({ type: z.literal("rollback"), version: z.int().min(0) }),
      ]),
    }),
    result: LearnedRule,
    access,
    client: (call) => ({ changeRule: (rule: string, change: RuleChange) => call({ id: rule, change }) }),
    routes: [
      changeRoute("adopt", "Put what the evidence says in force, as a new version", ({ text }) => ({
        proposal: text.optional(),
      })),
      changeRoute("reject", "Turn it down", ({ text }) => ({ reason: text })),
      changeRoute("reopen", "Consider it again"),
      changeRoute("rollback", "Put another version in force; 0 is none", ({ z }) => ({ version: z.int() })),
    ],
  }),
};

export const ruleMethods = methodsOf(RULE_REQUESTS);
