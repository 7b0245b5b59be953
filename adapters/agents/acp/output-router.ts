import { fromNanos, toNanos } from "../../../machines/domain/money.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Tokens } from "../../../machines/domain/usage.ts";
import { RPC, RpcError } from "../../wire/message.ts";
import type { Host, Launch } from "../adapter.ts";
import type { FailureFacts } from "../failures.ts";
import { OwnWorkTracker } from "../own-work-tracker.ts";
import type { Signal } from "../signals.ts";
import { tokensOf, TurnUsage } from "../turn-usage.ts";
import type { Totals, UsageMeter } from "../usage-meter.ts";
import { ClientTools } from "./client-tools/client-tools.ts";
import type { AgentConnection } from "./connection.ts";
import { FormAsked } from "./form.ts";
import { PermissionAsked, type SessionUpdate, Updated } from "./messages.ts";
import { respond } from "./permission.ts";
import { Subagents } from "./subagents.ts";
import { noticeOf, TurnOutput } from "./turn-output.ts";

const SETTINGS = ["config_option_update", "current_mode_update", "available_commands_update"];
const WORK = ["agent_message_chunk", "agent_thought_chunk", "tool_call", "plan"];

export interface OutputRouterOptions {
  readonly launch: Launch;
  readonly connection: AgentConnection;
  readonly meter: UsageMeter;
  readonly model: () => string | undefined;
  readonly onSetting: (update: SessionUpdate) => void;
  /** The meter's totals have changed. */
  readonly onTotals: () => void;
}

/** Says whose each thing is that an ACP agent puts out: a prompt's, a turn's that it took by itself, or a subagent's. */
export class OutputRouter {
  readonly #options: OutputRouterOptions;
  readonly #ownWork: OwnWorkTracker;
  readonly #subagents: Subagents;
  readonly #readSignals: (method: string, params: unknown) => Signal[];
  readonly #subagentTokens = new Map<string, Tokens>();
  /** The latest turn's. Unset until the first prompt, so that the history which `session/load` replays is not stored again. */
  #output: TurnOutput | undefined;
  #toldOfTerminals = false;

  readonly clientTools: ClientTools;

  constructor(options: OutputRouterOptions) {
    const { launch, connection } = (this.#options = options);
    this.#ownWork = new OwnWorkTracker(launch.host);
    this.#subagents = new Subagents({
      launch,
      connection,
      outputTo: (host, previous) => this.#outputTo(host, previous),
    });
    this.clientTools = new ClientTools({
      launch,
      mayAct: (session, request, signal) => this.#ask(session, (output) => output.mayAct(request, signal), false),
      onExit: () => this.#noteCommands(),
    });
    this.#readSignals = launch.quirks.signals?.(launch) ?? (() => []);
    void connection.died.then((failure) => this.#subagents.abandon(failed(failure)));
  }

  get quietFor(): number {
    return this.clientTools.isAwaited ? 0 : (this.#output?.quietFor ?? 0);
  }

  get facts(): FailureFacts | undefined {
    return this.#output?.facts;
  }

  get isEndedByDenial(): boolean {
    return this.#output?.isEndedByDenial ?? false;
  }

  hear(): void {
    this.#output?.hear();
  }

  beginPrompt(): TurnOutput {
    const { launch, model } = this.#options;
    this.#ownWork.beginPrompt();
    const [output, name] = [(this.#output = this.#outputTo(launch.host, this.#output)), model()];
    if (launch.quirks.reportsNoCost && name !== undefined) output.usage.announce(name);
    return output;
  }

  endPrompt(): void {
    this.#subagents.admitPending();
    this.#output?.end();
    this.clientTools.endTurn();
    this.#noteCommands();
    this.#ownWork.endPrompt();
  }

  followOwnTurn(): Promise<Outcome> {
    return this.#ownWork.followOwnTurn();
  }

  noteCancel(): void {
    if (this.#output) this.#output.cancelled = true;
  }

  noteTotal({ totalTokens, ...counts }: Omit<Totals, "cost"> & { readonly totalTokens?: number | null }): void {
    const { launch, meter, model } = this.#options;
    if (counts.inputTokens == null && counts.outputTokens == null) return;
    // ACP does not say whether the input has the cached tokens in it, but a total shows that.
    const includes = totalTokens === (counts.inputTokens ?? 0) + (counts.outputTokens ?? 0);
    const ofTurn = launch.quirks.tokensAccumulate ? meter.tokensSinceLast(counts) : counts;
    this.#output?.usage.total(model(), tokensOf(ofTurn, includes ? "includes cached" : "excludes cached"));
  }

  onNotification(method: string, params: unknown): void {
    const told = method === "session/update" ? Updated.safeParse(params).data : undefined;
    if (told) this.#onUpdate(told.sessionId ?? "", told.update);
    if (!this.#subagents.has(told?.sessionId)) this.hear();
    for (const signal of this.#readSignals(method, params)) this.#onSignal(signal);
  }

  onPermission(params: unknown, signal: AbortSignal): Promise<object> {
    const asked = PermissionAsked.safeParse(params).data;
    if (!asked) throw new RpcError(RPC.invalidParams, "A permission request needs a toolCall and options");
    return this.#ask(asked.sessionId, (output) => output.answer(asked, signal), respond(asked.options, "deny"));
  }

  onForm(params: unknown, signal: AbortSignal): Promise<object> {
    const asked = FormAsked.safeParse(params).data;
    if (!asked)
      throw new RpcError(RPC.invalidParams, "Only a form of texts, numbers, switches and choices can be shown");
    return this.#ask(asked.sessionId, (output) => output.fillIn(asked, signal), { action: "cancel" });
  }

  /** `refusal` is the answer for a subagent that has no job. */
  #ask<Answer>(
    session: string | null | undefined,
    ask: (output: TurnOutput) => Promise<Answer>,
    refusal: Answer,
  ): Promise<Answer> {
    this.#subagents.admitPending();
    if (this.#subagents.has(session))
      return new Promise((resolve) =>
        this.#subagents.withOutput(session, (output) => resolve(output ? ask(output) : refusal)),
      );
    this.#noteWork();
    return ask(this.#output ?? this.#outputTo(this.#options.launch.host, undefined));
  }

  #outputTo(host: Host, previous: TurnOutput | undefined): TurnOutput {
    const { launch, model } = this.#options;
    const usage = new TurnUsage(host, this.#subagentTokens, host !== launch.host);
    return new TurnOutput({
      launch,
      host,
      usage,
      model: model(),
      previous,
      exitOf: (id) => this.clientTools.exitOf(id),
    });
  }

  #onUpdate(session: string, update: SessionUpdate): void {
    const { launch, onSetting } = this.#options;
    const ofSubagent = this.#subagents.has(session);
    if (SETTINGS.includes(update.sessionUpdate)) return ofSubagent ? undefined : onSetting(update);
    if (!this.#output) return update.sessionUpdate === "notice" ? launch.host.update(noticeOf(update)) : undefined;
    if (update.sessionUpdate === "session_message") return this.#subagents.noteMessage(update);
    if (update.sessionUpdate === "subagent_update") {
      if (!ofSubagent && !this.#subagents.has(update.sessionId)) this.#noteWork();
      this.#subagents.note(session, update);
      return this.#noteCommands();
    }
    this.#subagents.admitPending();
    if (ofSubagent) {
      this.#subagents.withOutput(session, (output) => {
        output?.hear();
        output?.update(update);
      });
    } else {
      if (WORK.includes(update.sessionUpdate)) this.#noteWork();
      if (update.sessionUpdate === "usage_update") this.#noteUsage(this.#output, update);
      else this.#output.update(update);
    }
    if (update.sessionUpdate === "tool_call_update") this.#noteCommands();
  }

  #noteUsage(
    { usage }: TurnOutput,
    { cost, used, size }: Extract<SessionUpdate, { sessionUpdate: "usage_update" }>,
  ): void {
    const context = used != null && size != null ? { used, size } : undefined;
    if (!cost) return context && usage.tell(context);
    usage.cost(this.#options.meter.costSinceLast({ ...cost, amount: fromNanos(toNanos(cost.amount)) }), context);
    this.#options.onTotals();
  }

  #onSignal(signal: Signal): void {
    if (!this.#output) return;
    if (signal.type === "tasks") return this.#ownWork.setTasks(signal.tasks, { wakes: true });
    if (signal.type === "active") return this.#noteActivity(this.#output, signal.active);
    this.#subagents.admitPending();
    if (this.#subagents.has(signal.session))
      // What a refused subagent has spent is still the tree's.
      return this.#subagents.withOutput(signal.session, (output) =>
        (output ?? (signal.type === "request" ? this.#output : undefined))?.signal(signal),
      );
    this.#noteWork();
    this.#output.signal(signal);
  }

  #noteActivity(output: TurnOutput, active: boolean): void {
    this.#ownWork.setActive(active);
    if (active || !this.#ownWork.inOwnTurn) return;
    output.end();
    this.#ownWork.endOwnTurn(output.outcome(output.cancelled ? "cancelled" : "end_turn"));
  }

  /** Call before output of the agent's own session is passed on. Between prompts, that may begin a turn. */
  #noteWork(): void {
    if (!this.#ownWork.isWaking) return;
    this.#output = this.#outputTo(this.#options.launch.host, this.#output);
    this.#ownWork.beginOwnTurn();
  }

  #noteCommands(): void {
    const terminals = this.clientTools.outliving;
    if (!this.#options.launch.quirks.commandsOutliveTurns && terminals.length === 0 && !this.#toldOfTerminals) return;
    this.#toldOfTerminals = terminals.length > 0;
    const calls = [...(this.#output?.runningCommands ?? []), ...this.#subagents.runningCommands];
    const outliving = calls.map(({ toolCallId, title }) => ({ id: toolCallId, title: title ?? "a command" }));
    this.#ownWork.setTasks([...outliving, ...terminals]);
  }
}
