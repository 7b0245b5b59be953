import { isRecord } from "../../wire/message.ts";
import { commandResult, KEPT_OUTPUT } from "../command-result.ts";
import { TerminalMeta, type ToolCall } from "./messages.ts";

const isTerminal = (block: unknown): boolean => isRecord(block) && block.type === "terminal";

/** Gathers the output that an agent streams for a terminal, which we do not have, into the call that ran the command. */
export class CommandOutput {
  readonly #byCall = new Map<string, string>();

  /** Undefined for a patch that only brings more output. */
  fold(patch: ToolCall): ToolCall | undefined {
    const { toolCallId, status, title, rawInput, content } = patch;
    const meta = isRecord(patch._meta) ? TerminalMeta.safeParse(patch._meta).data : undefined;
    const chunk = (meta?.terminal_output_delta ?? meta?.terminal_output)?.data;
    const output = (this.#byCall.get(toolCallId) ?? "") + (chunk ?? "");
    const shown = content?.some(isTerminal) ? content.filter((block) => !isTerminal(block)) : content;
    if (status !== "completed" && status !== "failed" && !meta?.terminal_exit) {
      if (chunk === undefined) return { ...patch, content: shown };
      this.#byCall.set(toolCallId, output.slice(-KEPT_OUTPUT - 1));
      return (status ?? title ?? rawInput) == null ? undefined : { ...patch, content: shown };
    }
    this.#byCall.delete(toolCallId);
    if (output === "" && !meta?.terminal_exit) return { ...patch, content: shown };
    const result = commandResult(output, meta?.terminal_exit?.exit_code ?? null);
    return { ...patch, content: [...(shown ?? []), ...result.content], rawOutput: patch.rawOutput ?? result.rawOutput };
  }
}
