import { type ContentBlock, contentRefusal, type Offer } from "../../../machines/domain/content.ts";
import { errorOf, type Failure } from "../../../machines/domain/failure.ts";
import { fromNanos, toNanos } from "../../../machines/domain/money.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { RPC, RpcError } from "../../wire/message.ts";
import { unknownMethod } from "../../wire/peer.ts";
import { type Adapter, type Child, type Launch, type Turn, withSystemPrompt } from "../adapter.ts";
import { Died } from "../death.ts";
import { modelFailure, outcomeOf, refusal } from "../failures.ts";
import { UsageMeter, type Totals } from "../usage-meter.ts";
import { AgentConnection } from "./connection.ts";
import { handshake, type OpenedSession } from "./handshake.ts";
import { PermissionAsked, type SessionUpdate, Steered, TurnResult, Updated } from "./messages.ts";
import { describeRequest, isOwnTool, respond } from "./permission.ts";
import { Settings } from "./settings.ts";
import { Transcript } from "./transcript.ts";

interface SavedSession {
  readonly id: string;
  readonly totals: Totals;
}

export const acpAdapter: Adapter = (launch) => new AcpChild(launch);

/** An ACP v1 agent: one process with one session. */
class AcpChild implements Child {
  readonly #launch: Launch;
  readonly #connection: AgentConnection;
  readonly #settings: Settings;
  readonly #meter: UsageMeter;
  readonly #saved: SavedSession | null;
  #session!: OpenedSession;
  /** Unset until the first prompt, so that the history which `session/load` replays is not stored again. */
  #transcript: Transcript | undefined;
  #commands: Offer["commands"] = [];
  #turn = new AbortController();
  #lastHeard = 0;

  constructor(launch: Launch) {
    this.#launch = launch;
    this.#saved = launch.session as SavedSession | null;
    this.#settings = new Settings(launch);
    this.#meter = new UsageMeter(this.#saved?.totals);
    this.#connection = new AgentConnection(launch, {
      onRequest: (method, params, signal) => {
        if (method !== "session/request_permission") throw unknownMethod(method);
        return this.#onPermission(params, signal);
      },
      onNotification: (method, params) => {
        if (method !== "session/update") return;
        this.#lastHeard = this.#launch.host.elapsed();
        const update = Updated.safeParse(params).data?.update;
        if (update) this.#onUpdate(update);
      },
    });
  }

  get pid(): number | null {
    return this.#connection.process.pid;
  }

  get died(): Promise<Failure> {
    return this.#connection.died;
  }

  async open(): Promise<OpenedSession> {
    try {
      this.#session = await handshake(this.#connection, this.#launch, this.#saved?.id);
    } catch (error) {
      throw errorOf((error instanceof Died && this.diagnose()) || refusal(this.#launch, error));
    }
    this.#settings.noteOptions(this.#session.options);
    this.#offer();
    return this.#session;
  }

  diagnose(): Failure | undefined {
    return this.#connection.signInPrompt();
  }

  async prompt(turn: Turn): Promise<Outcome> {
    const { signal } = (this.#turn = new AbortController());
    this.#lastHeard = this.#launch.host.elapsed();
    const unfit = contentRefusal(this.#launch.agent, turn.prompt, this.#session.content);
    if (unfit) return failed(unfit);
    try {
      await this.#settings.apply(turn, (method, params) => this.#request(method, params));
      // The agent would ignore a cancel that came before its prompt.
      return signal.aborted ? cancelled("The turn was stopped before its prompt.") : await this.#run(turn);
    } catch (error) {
      if (error instanceof Died) throw error;
      return failed(refusal(this.#launch, error));
    }
  }

  async steer(prompt: readonly ContentBlock[]): Promise<boolean> {
    if (!this.#session.canSteer || this.#turn.signal.aborted) return false;
    try {
      // Without this option, an agent whose turn has just ended would start one that no job accounts for.
      const _meta = { steering: { idleBehavior: "promptRequired" } };
      const outcome = Steered.safeParse(await this.#request("_session/steering", { prompt, _meta })).data?.outcome;
      return outcome !== "promptRequired" && outcome !== "failed";
    } catch (error) {
      if (error instanceof RpcError) return false;
      throw error;
    }
  }

  quietFor(): number {
    return this.#transcript?.openCalls.length ? 0 : this.#launch.host.elapsed() - this.#lastHeard;
  }

  cancel(): void {
    this.#turn.abort();
    this.#connection.notify("session/cancel", { sessionId: this.#session.id });
  }

  hangUp(): Promise<void> {
    return this.#connection.process.hangUp();
  }

  terminate(): Promise<void> {
    return this.#connection.process.terminate();
  }

  kill(): Promise<void> {
    return this.#launch.host.reap(this.#connection.process);
  }

  #request(method: string, params: object): Promise<unknown> {
    return this.#connection.request(method, { sessionId: this.#session.id, ...params });
  }

  #offer(): void {
    // Commands can arrive before the answer that opens the session.
    if (this.#session)
      this.#launch.host.offer({ ...this.#settings.offer, commands: this.#commands, content: this.#session.content });
  }

  #save(): void {
    this.#launch.host.saveSession({ id: this.#session.id, totals: this.#meter.totals } satisfies SavedSession);
  }

  async #run({ prompt }: Turn): Promise<Outcome> {
    const { host, quirks } = this.#launch;
    const leads = !this.#transcript && !this.#saved && !this.#session.takesSystemPrompt;
    if (!this.#transcript) this.#save();
    const transcript = (this.#transcript = new Transcript());
    this.#meter.newTurn();
    try {
      const result = await this.#request("session/prompt", {
        prompt: leads ? withSystemPrompt(this.#launch, prompt) : prompt,
      });
      const { stopReason, usage } = this.#connection.expect(TurnResult, "session/prompt", result);
      const tokens = { inputTokens: usage?.inputTokens ?? null, outputTokens: usage?.outputTokens ?? null };
      if (usage) host.usage(quirks.tokensAccumulate ? this.#meter.note(tokens) : tokens);
      const hidden = quirks.hiddenFailure?.(result, transcript.lastChunk);
      if (hidden !== undefined) return { ...failed(modelFailure(this.#launch, hidden)), stopReason };
      return outcomeOf(this.#launch, stopReason, transcript.silentSinceDenial);
    } finally {
      // Some agents leave a call open when their turn is cut short.
      for (const { toolCallId } of transcript.openCalls) host.update(transcript.tool({ toolCallId, status: "failed" }));
    }
  }

  #onUpdate(update: SessionUpdate): void {
    if (update.sessionUpdate === "config_option_update") return this.#settings.noteOptions(update.configOptions);
    if (update.sessionUpdate === "current_mode_update") return this.#settings.noteMode(update.currentModeId);
    if (update.sessionUpdate === "available_commands_update") {
      this.#commands = update.availableCommands;
      return this.#offer();
    }
    const { host } = this.#launch;
    if (update.sessionUpdate === "notice") {
      return host.update({ type: "notice", text: [update.title, update.description].filter(Boolean).join(": ") });
    }
    const transcript = this.#transcript;
    if (!transcript) return;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (update.content.text === "" || this.#launch.quirks.notAMessage?.test(update.content.text ?? "")) return;
        return host.update(transcript.text("message", update.content, update.messageId));
      case "agent_thought_chunk":
        return host.update(transcript.text("thought", update.content, update.messageId));
      case "tool_call":
        return host.update(transcript.tool({ ...update, status: update.status ?? "pending" }));
      case "tool_call_update":
        // Some agents report the command that a cancel has killed as completed.
        return host.update(
          transcript.tool(
            this.#turn.signal.aborted && update.status === "completed" ? { ...update, status: "failed" } : update,
          ),
        );
      case "plan":
        return host.update({ type: "plan", entries: update.entries });
      case "usage_update": {
        const { cost, used, size } = update;
        const context = used != null && size != null ? { used, size } : undefined;
        if (!cost) return context && host.usage({}, context);
        host.usage(this.#meter.note({ cost: { ...cost, amount: fromNanos(toNanos(cost.amount)) } }), context);
        return this.#save();
      }
    }
  }

  async #onPermission(params: unknown, signal: AbortSignal): Promise<object> {
    const asked = PermissionAsked.safeParse(params).data;
    if (!asked) throw new RpcError(RPC.invalidParams, "A permission request needs a toolCall and options");
    const { host, tools, agent, quirks } = this.#launch;
    const name = asked.toolCall.name ?? quirks.toolName?.(asked.toolCall._meta);
    const transcript = this.#transcript ?? new Transcript();
    const call = transcript.merge({ ...asked.toolCall, name, status: undefined });
    if (isOwnTool(call, tools)) return respond(asked.options, "allow");

    const answer = await host.ask(describeRequest(call), signal);
    this.#lastHeard = this.#launch.host.elapsed();
    const cannotAllow = answer === "allow" && !asked.options.some(({ kind }) => kind === "allow_once");
    if (cannotAllow)
      host.update({ type: "notice", text: `${agent} offered no way to allow this just once, so it was not allowed.` });
    if (answer === "deny" || cannotAllow) transcript.silentSinceDenial = true;
    return respond(asked.options, answer);
  }
}
