import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Host, Launch, PermissionRequest } from "../adapter.ts";
import { type FailureFacts, modelFailure, outcomeOf } from "../failures.ts";
import { retryNotice, type Signal } from "../signals.ts";
import type { TurnUsage } from "../turn-usage.ts";
import { Allowances } from "./client-tools/allowances.ts";
import { CommandOutput, type ExitOf } from "./command-output.ts";
import { type FormAsked, readForm } from "./form.ts";
import { type PermissionAsked, type SessionUpdate, TerminalMeta, type ToolCall } from "./messages.ts";
import { describeRequest, isOwnTool, respond } from "./permission.ts";
import { labelOf } from "./tool-label.ts";
import { Transcript } from "./transcript.ts";

export interface TurnOutputOptions {
  readonly launch: Launch;
  readonly host: Host;
  readonly usage: TurnUsage;
  /** For a request that names none. */
  readonly model: string | undefined;
  /** The turn before it in the same session, whose commands may still run. */
  readonly previous?: TurnOutput;
  readonly exitOf: ExitOf;
}

/** Passes one turn's updates and requests on to a host, and remembers what the turn's outcome depends on. */
export class TurnOutput {
  readonly #launch: Launch;
  readonly #host: Host;
  readonly #model: string | undefined;
  readonly #transcript = new Transcript();
  readonly #commandOutput: CommandOutput;
  readonly #allowances: Allowances;
  /** Calls whose commands have outlived a turn. */
  readonly #outliving = new Set<string>();
  #failure: { words: string } | undefined;
  #lastHeard: number;

  readonly usage: TurnUsage;
  facts: FailureFacts = {};
  cancelled = false;

  constructor({ launch, host, usage, model, previous, exitOf }: TurnOutputOptions) {
    this.#launch = launch;
    this.#host = host;
    this.#model = model;
    this.#lastHeard = host.elapsed();
    this.#commandOutput = previous ? previous.#commandOutput : new CommandOutput(exitOf);
    this.#allowances = new Allowances(launch.program.cwd);
    this.usage = usage;
    for (const call of previous?.runningCommands ?? []) {
      this.#transcript.adopt(call);
      this.#outliving.add(call.toolCallId);
    }
  }

  get quietFor(): number {
    return this.#transcript.awaitsCall ? 0 : this.#host.elapsed() - this.#lastHeard;
  }

  get isEndedByDenial(): boolean {
    return this.#launch.quirks.denialEndsTurn === true && this.#transcript.silentSinceDenial;
  }

  get lastChunk(): string {
    return this.#transcript.lastChunk;
  }

  get runningCommands(): ToolCall[] {
    return this.#outliving.size === 0
      ? []
      : this.#transcript.openCalls.filter(({ toolCallId }) => this.#outliving.has(toolCallId));
  }

  hear(): void {
    this.#lastHeard = this.#host.elapsed();
  }

  update(update: SessionUpdate): void {
    const [host, transcript] = [this.#host, this.#transcript];
    switch (update.sessionUpdate) {
      case "agent_message_chunk": {
        const { text } = update.content;
        if (text === "" || this.#launch.quirks.notAMessage?.test(text ?? "")) return;
        if (this.#failure && !update.messageId) return void (this.#failure.words += text ?? "");
        return host.update(transcript.text("message", update.content, update.messageId));
      }
      case "agent_thought_chunk":
        return host.update(transcript.text("thought", update.content, update.messageId));
      case "tool_call":
        return this.#tool({ ...update, status: update.status ?? "pending" }, { begins: true });
      case "tool_call_update":
        if (this.#givesUpOnCommand(update)) return;
        // Some agents report the command that a cancel has killed as completed.
        return this.#tool(this.cancelled && update.status === "completed" ? { ...update, status: "failed" } : update);
      case "plan":
        return host.update({ type: "plan", entries: update.entries });
      case "notice":
        return host.update(noticeOf(update));
      default:
        return;
    }
  }

  signal(signal: Signal): void {
    if (signal.type === "request") this.usage.request(signal.model ?? this.#model, signal.tokens, signal);
    if (signal.type === "retry") this.#host.update(retryNotice(signal));
    if (signal.type === "facts") this.facts = { ...this.facts, ...signal.facts };
    if (signal.type === "failed") this.#failure = { words: signal.words ?? "" };
  }

  async answer(asked: PermissionAsked, signal: AbortSignal): Promise<object> {
    const { tools, agent, quirks } = this.#launch;
    const name = asked.toolCall.name ?? quirks.toolName?.(asked.toolCall._meta);
    const call = this.#completed(this.#transcript.askedAbout({ ...asked.toolCall, name }));
    if (isOwnTool(call, tools)) return respond(asked.options, "allow");
    if (quirks.subagentTools?.includes(call.name ?? "")) return respond(asked.options, this.#answerForSubagent());
    if (quirks.unaskingSubagentTools?.includes(call.name ?? "")) {
      this.#host.update({ type: "notice", text: `A subagent was refused: those of ${agent} act without asking.` });
      return respond(asked.options, "deny");
    }

    const request = describeRequest(call, quirks);
    const answer = await this.#host.ask(request, signal);
    this.hear();
    const cannotAllow = answer === "allow" && !asked.options.some(({ kind }) => kind === "allow_once");
    if (cannotAllow)
      this.#host.update({
        type: "notice",
        text: `${agent} offered no way to allow this just once, so it was not allowed.`,
      });
    if (answer === "deny" || cannotAllow) this.#transcript.silentSinceDenial = true;
    else if (answer === "allow") this.#allowances.add(request);
    return respond(asked.options, answer);
  }

  /** For an act that the agent wants us to do. */
  async mayAct(request: PermissionRequest, signal: AbortSignal): Promise<boolean> {
    const answer = this.#allowances.use(request) ? "allow" : await this.#host.ask(request, signal);
    if (answer === "deny") this.#transcript.silentSinceDenial = true;
    if (answer !== "allow" || this.cancelled) return false;
    // Most agents show the act as a tool call of their own.
    if (request.kind !== "read" && this.#transcript.openCalls.length === 0)
      this.#host.update({ type: "notice", text: `For ${this.#launch.agent}: ${request.title}` });
    return true;
  }

  async fillIn({ message, requestedSchema }: FormAsked, signal: AbortSignal): Promise<object> {
    const { fields, contentOf } = readForm(requestedSchema, this.#launch.quirks.ownWordsFor);
    const { state, answer } = await this.#host.question({ text: message, fields }, signal);
    this.hear();
    return answer
      ? { action: "accept", content: contentOf(answer) }
      : { action: state === "declined" ? "decline" : "cancel" };
  }

  /** `hidden` is an error that the agent has passed off as a success. */
  outcome(stopReason: string, hidden?: string): Outcome {
    const words = hidden ?? (this.#failure && (this.#failure.words.trim() || this.lastChunk || "it gave no reason"));
    if (words === undefined || this.cancelled)
      return outcomeOf(this.#launch, stopReason, this.#transcript.silentSinceDenial);
    return { ...failed(modelFailure(this.#launch, words, this.facts)), stopReason };
  }

  /** Some agents leave a call open when their turn is cut short. */
  end(): void {
    this.#allowances.clear();
    for (const { toolCallId, kind } of this.#transcript.openCalls) {
      if (this.#commandsMayOutlive && kind === "execute") this.#outliving.add(toolCallId);
      if (!this.#outliving.has(toolCallId)) this.#host.update(this.#transcript.tool({ toolCallId, status: "failed" }));
    }
  }

  get #commandsMayOutlive(): boolean {
    return this.#launch.quirks.commandsOutliveTurns === true && !this.cancelled && !this.#transcript.silentSinceDenial;
  }

  /** As a subagent ends, its open calls are reported as failed with no exit code, though their commands run on. */
  #givesUpOnCommand({ status, _meta }: ToolCall): boolean {
    if (status !== "failed" || this.#host === this.#launch.host || !this.#commandsMayOutlive) return false;
    const exit = TerminalMeta.safeParse(_meta).data?.terminal_exit;
    return exit != null && exit.exit_code == null;
  }

  #completed(call: ToolCall): ToolCall {
    const { completeCall } = this.#launch.quirks;
    return completeCall ? { ...call, ...completeCall(call) } : call;
  }

  #tool(patch: ToolCall, how?: { begins: true }): void {
    const folded = this.#commandOutput.fold(this.#completed(patch));
    if (!folded) return;
    const update = this.#transcript.tool(folded, how);
    const label =
      (folded.rawInput ?? folded.content) &&
      labelOf({ ...folded, title: update.title, kind: update.kind }, this.#launch);
    this.#host.update(label ? { ...update, label } : update);
  }

  /** A subagent acts under its own job's approvals, so only the limits have a say in its start. */
  #answerForSubagent(): "allow" | "deny" {
    const limit = this.#host.limitOnSubagents();
    if (limit) this.#host.update({ type: "notice", text: `A subagent was refused: ${limit.message}` });
    return limit ? "deny" : "allow";
  }
}

export function noticeOf({ title, description }: Extract<SessionUpdate, { sessionUpdate: "notice" }>) {
  return { type: "notice", text: [title, description].filter(Boolean).join(": ") } as const;
}
