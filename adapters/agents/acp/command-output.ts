import { isRecord } from "../../wire/message.ts";
import { commandResult, KEPT_OUTPUT } from "../command-result.ts";
import type { TerminalExited } from "./client-tools/contract.ts";
import { TerminalMeta, type ToolCall } from "./messages.ts";

export type ExitOf = (terminalId: string) => TerminalExited | undefined;

const isTerminal = (block: unknown): block is { terminalId?: unknown } => isRecord(block) && block.type === "terminal";

/** Gathers a terminal's output into the call that ran the command. The agent streams it, unless the terminal is ours. */
export class CommandOutput {
  readonly #byCall = new Map<string, string>();
  readonly #terminalOfCall = new Map<string, string>();
  readonly #exitOf: ExitOf;

  constructor(exitOf: ExitOf) {
    this.#exitOf = exitOf;
  }

  /** Undefined for a patch that only brings more output. */
  fold(patch: ToolCall): ToolCall | undefined {
    const { toolCallId, status, title, rawInput, content } = patch;
    const meta = isRecord(patch._meta) ? TerminalMeta.safeParse(patch._meta).data : undefined;
    const chunk = (meta?.terminal_output_delta ?? meta?.terminal_output)?.data;
    const output = (this.#byCall.get(toolCallId) ?? "") + (chunk ?? "");
    const shown = content?.some(isTerminal) ? content.filter((block) => !isTerminal(block)) : content;
    const terminalId = content?.find(isTerminal)?.terminalId;
    if (typeof terminalId === "string") this.#terminalOfCall.set(toolCallId, terminalId);
    if (status !== "completed" && status !== "failed" && !meta?.terminal_exit) {
      if (chunk === undefined) return { ...patch, content: shown };
      this.#byCall.set(toolCallId, output.slice(-KEPT_OUTPUT - 1));
      return (status ?? title ?? rawInput) == null ? undefined : { ...patch, content: shown };
    }
    this.#byCall.delete(toolCallId);
    const ours = this.#exitOf(this.#terminalOfCall.get(toolCallId) ?? "");
    this.#terminalOfCall.delete(toolCallId);
    if (output === "" && !meta?.terminal_exit && !ours) return { ...patch, content: shown };
    const result = commandResult(ours?.output ?? output, ours?.exitCode ?? meta?.terminal_exit?.exit_code ?? null);
    return { ...patch, content: [...(shown ?? []), ...result.content], rawOutput: patch.rawOutput ?? result.rawOutput };
  }
}
