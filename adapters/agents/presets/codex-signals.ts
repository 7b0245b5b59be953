import { z } from "zod";
import { NO_TOKENS } from "../../../machines/domain/usage.ts";
import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import type { Cause } from "../failures.ts";
import type { Signal } from "../signals.ts";
import { Rollout } from "./codex-rollout.ts";
import { codexHomeOf } from "./codex-rules.ts";

const Retry = z.object({
  willRetry: z.literal(true),
  message: z.string(),
  codexErrorInfo: z.unknown().optional(),
  additionalDetails: z.string().nullish(),
});

const Notification = z.object({
  sessionId: z.string(),
  update: z.discriminatedUnion("sessionUpdate", [
    z.object({ sessionUpdate: z.literal("usage_update"), used: z.int().min(0) }),
    z.object({
      sessionUpdate: z.literal("session_info_update"),
      _meta: z.object({
        codex: z.object({
          threadStatus: z.object({ type: z.string() }).optional(),
          error: Retry.optional().catch(undefined),
        }),
      }),
    }),
  ]),
});

const CAUSES: ReadonlyMap<unknown, Cause> = new Map([
  ["unauthorized", "signIn"],
  ["usageLimitExceeded", "quota"],
  ["serverOverloaded", "overloaded"],
]);

export const codexCause = (data: unknown): Cause | undefined => CAUSES.get(isRecord(data) && data.codexErrorInfo);

/** Codex gives the time only in prose, by the local clock, and without a date if that is today's. */
export function codexResetTime(words: string): Date | undefined {
  const [, day, year, time] = /try again at (?:(\w+ \d+)[a-z]*, (\d{4}) )?(\d+:\d+ [AP]M)/i.exec(words) ?? [];
  const date = new Date(`${day ? `${day}, ${year}` : new Date().toDateString()} ${time}`);
  return time === undefined || Number.isNaN(date.getTime()) ? undefined : date;
}

/** A subagent's session is named after its parent's, and ends in its own thread. */
export const threadOf = (session: string): string => session.slice(session.lastIndexOf(":") + 1);

function retryOf({ message, codexErrorInfo, additionalDetails }: z.infer<typeof Retry>): Signal {
  const [status] = Object.values(isRecord(codexErrorInfo) ? codexErrorInfo : {}).flatMap((info) =>
    isRecord(info) && typeof info.httpStatusCode === "number" ? `status ${info.httpStatusCode}` : [],
  );
  const [, attempt, of] = /(\d+)\/(\d+)/.exec(message) ?? [];
  return {
    type: "retry",
    reason: status ?? additionalDetails ?? "no connection",
    attempt: attempt ? `retry ${attempt} of ${of}` : message,
  };
}

export function codexSignals({ program }: Launch): (method: string, params: unknown) => Signal[] {
  const [home, since] = [codexHomeOf(program), Date.now()];
  const rollouts = new Map<string, Rollout>();

  function requestsIn(session: string, used: number | undefined): Signal[] {
    const rollout = rollouts.get(session) ?? new Rollout(home, threadOf(session), since);
    rollouts.set(session, rollout);
    const requests = rollout.newRequests();
    // With no record to read, a budget errs on the safe side: nothing counts as cached.
    return rollout.hasRecords || !used
      ? requests
      : [{ type: "request", tokens: { ...NO_TOKENS, input: used }, rough: true }];
  }

  function signalsIn({ sessionId, update }: z.infer<typeof Notification>): Signal[] {
    if (update.sessionUpdate === "usage_update") return requestsIn(sessionId, update.used);
    const { threadStatus, error } = update._meta.codex;
    if (error) return [retryOf(error)];
    // Such a turn ends as `end_turn`, with the error as its last text.
    if (threadStatus?.type === "systemError") return [{ type: "failed" }];
    return threadStatus?.type === "idle" ? requestsIn(sessionId, undefined) : [];
  }

  return (method, params) => {
    const told = method === "session/update" ? Notification.safeParse(params).data : undefined;
    return told ? signalsIn(told).map((signal) => ({ ...signal, session: told.sessionId })) : [];
  };
}
