import { failureOf } from "../../machines/domain/failure.ts";
import { describePrice, isFree } from "../../machines/domain/money.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import type { StartOptions } from "../api/orchestrator.ts";
import type { Result } from "./command.ts";
import type { Output } from "./output.ts";
import { askYesOrNo } from "./terminal/dialogues.ts";
import { openKeyboard } from "./terminal/keyboard.ts";
import { describePreview } from "./terminal/preview.ts";

export const isUnconfirmed = (error: unknown): boolean => failureOf(error).code === "cost.unconfirmed";

/** Returns the requests with the prices that a person has agreed to, or else the refusal, with the plan. */
export async function agreeToCost(
  orchestrator: Orchestrator,
  requests: readonly StartOptions[],
  { output, usedStdin, signal }: { output: Output; usedStdin: boolean; signal: AbortSignal },
): Promise<StartOptions[] | Result> {
  const plans = await Promise.all(requests.map((request) => orchestrator.preview(request)));
  const prices = plans
    .flatMap(({ agent, cost }) => (cost && !isFree(cost.price) ? `${agent} at ${describePrice(cost.price)}` : []))
    .join(", ");
  if (prices === "") return [...requests];
  const text = plans.map(describePreview).join("\n\n");
  const terminal = openKeyboard(output, usedStdin);
  const agreed = await terminal
    ?.converse((dialogue) => askYesOrNo(dialogue, prices, text), signal)
    .catch(() => false)
    .finally(() => terminal.close());
  signal.throwIfAborted();
  if (agreed) return requests.map((request, index) => ({ ...request, confirmCost: plans[index]!.cost?.price }));
  if (!terminal) output.remark(text);
  return {
    data: plans.length === 1 ? plans[0] : { plans },
    error: {
      code: "cost.unconfirmed",
      message: `This would start ${prices}. Nothing was sent. Agree to that with --yes.`,
    },
  };
}
