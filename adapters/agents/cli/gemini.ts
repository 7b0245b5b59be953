import { z } from "zod";
import { NOBODY } from "../../../machines/domain/question.ts";
import { outcomeOf } from "../failures.ts";
import { readEvents } from "../json-lines.ts";
import { policyArgs, trustVariable } from "../presets/gemini.ts";
import { tokensOf } from "../turn-usage.ts";
import { flag, type Format, refusedCall } from "./format-contract.ts";

const count = z.int().min(0).optional().catch(undefined);
const error = z.object({ type: z.string().default(""), message: z.string() }).nullish();

const Line = z.discriminatedUnion("type", [
  z.object({ type: z.literal("init"), session_id: z.string() }),
  z.object({ type: z.literal("message"), role: z.string(), content: z.string() }),
  z.object({
    type: z.literal("tool_use"),
    tool_id: z.string(),
    tool_name: z.string(),
    parameters: z.unknown().optional(),
  }),
  z.object({ type: z.literal("tool_result"), tool_id: z.string(), status: z.string(), error }),
  z.object({ type: z.literal("error"), severity: z.string().default("error"), message: z.string() }),
  z.object({
    type: z.literal("result"),
    status: z.string(),
    error,
    stats: z.object({ input_tokens: count, output_tokens: count, cached: count }).nullish(),
  }),
]);

export const geminiFormat: Format = {
  args: ({ approve, model, resume, host }) => [
    ...(approve === "all" ? [] : policyArgs(host)),
    "--output-format",
    "stream-json",
    "--approval-mode",
    approve === "all" ? "yolo" : "default",
    ...flag("--model", model),
    ...(resume === undefined ? [] : ["--resume", resume]),
  ],
  env: trustVariable,

  read(stdout, sink) {
    const { launch } = sink;
    const calls = new Map<string, { readonly name: string; readonly input: unknown }>();
    let problem: string | undefined;
    return readEvents(stdout, Line, launch.host, (line) => {
      switch (line.type) {
        case "init":
          return sink.session(line.session_id);
        case "message":
          return line.role === "assistant" ? sink.say(`after-${calls.size}-calls`, line.content) : undefined;
        case "tool_use":
          calls.set(line.tool_id, { name: line.tool_name, input: line.parameters });
          return sink.tool({
            toolCallId: line.tool_id,
            title: line.tool_name,
            kind: "other",
            status: "in_progress",
            rawInput: line.parameters,
          });
        case "tool_result": {
          const { name = "tool", input } = calls.get(line.tool_id) ?? {};
          // With nobody to ask, it does not even register the tools that would need asking.
          if (/not_registered|policy/.test(line.error?.type ?? ""))
            launch.host.refused(refusedCall(name, "other", input), NOBODY.canBeAsked);
          return sink.tool({
            toolCallId: line.tool_id,
            title: name,
            kind: "other",
            status: line.status === "success" ? "completed" : "failed",
          });
        }
        case "error":
          if (line.severity !== "warning") problem = line.message;
          return launch.host.update({ type: "notice", text: line.message });
        case "result":
          if (line.stats) {
            const { input_tokens: inputTokens, output_tokens: outputTokens, cached: cachedReadTokens } = line.stats;
            sink.tokens(tokensOf({ inputTokens, outputTokens, cachedReadTokens }, "includes cached"));
          }
          problem = line.error?.message ?? problem ?? (line.status === "success" ? undefined : line.status);
          return sink.finish(problem === undefined ? outcomeOf(launch, "end_turn") : sink.failure(problem));
      }
    });
  },
};
