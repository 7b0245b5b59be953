import { type ContentBlock, contentRefusal, inFormsTaken, type Offer } from "../../../machines/domain/content.ts";
import { errorOf, type Failure } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { RpcError } from "../../wire/message.ts";
import { type Adapter, type Child, type Launch, type Rights, type Turn, withSystemPrompt } from "../adapter.ts";
import { Died } from "../death.ts";
import { refusal } from "../failures.ts";
import { UsageMeter, type Totals } from "../usage-meter.ts";
import { AgentConnection } from "./connection.ts";
import { handshake, type OpenedSession } from "./handshake.ts";
import { HookGate } from "./hook-gate.ts";
import { type SessionUpdate, Steered, TurnResult } from "./messages.ts";
import { OutputRouter } from "./output-router.ts";
import { Settings } from "./settings.ts";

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
  readonly #router: OutputRouter;
  #hookGate: HookGate | undefined;
  #prompted = false;
  #commands: Offer["commands"] = [];
  #turn = new AbortController();
  #killingTerminals: Promise<void> | undefined;

  constructor(launch: Launch) {
    this.#launch = launch;
    this.#saved = launch.session as SavedSession | null;
    this.#settings = new Settings(launch);
    this.#meter = new UsageMeter(this.#saved?.totals);
    this.#connection = new AgentConnection(launch, {
      onRequest: (method, params, signal) => {
        if (method === "elicitation/create") return this.#router.onForm(params, signal);
        if (method === "session/request_permission")
          return (this.#hookGate ?? this.#router).onPermission(params, signal);
        return this.#router.clientTools.serve(method, params, signal).finally(() => this.#router.hear());
      },
      onNotification: (method, params) => this.#router.onNotification(method, params),
    });
    this.#router = new OutputRouter({
      launch,
      connection: this.#connection,
      meter: this.#meter,
      model: () => this.#settings.offer.model ?? undefined,
      onSetting: (update) => this.#noteSetting(update),
      onTotals: () => this.#save(),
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
      this.#session = await handshake(this.#connection, this.#launch, this.#saved?.id, this.#openHookGate());
    } catch (error) {
      throw errorOf((error instanceof Died && this.diagnose()) || refusal(this.#launch, error));
    }
    this.#settings.noteSession(this.#session.configured);
    this.#offer();
    return this.#session;
  }

  diagnose(): Failure | undefined {
    return this.#connection.signInPrompt();
  }

  isTooFreeFor(rights: Rights): boolean {
    const hook = this.#hookGate && this.#launch.quirks.hook;
    return hook !== undefined && hook.freesUnder(this.#launch) && !hook.freesUnder(rights);
  }

  async prompt(turn: Turn): Promise<Outcome> {
    const { signal } = (this.#turn = new AbortController());
    this.#router.hear();
    const unfit = contentRefusal(this.#launch.agent, turn.prompt, this.#session.content);
    if (unfit) return failed(unfit);
    try {
      await this.#settings.apply(turn, (method, params) => this.#request(method, params));
      // The agent would ignore a cancel that came before its prompt.
      return signal.aborted ? cancelled("The turn was stopped before its prompt.") : await this.#run(turn);
    } catch (error) {
      if (error instanceof Died) throw error;
      return failed(refusal(this.#launch, error, this.#router.facts));
    }
  }

  followOwnTurn(): Promise<Outcome> {
    this.#turn = new AbortController();
    return this.#router.followOwnTurn();
  }

  async steer(prompt: readonly ContentBlock[]): Promise<boolean> {
    if (!this.#session.canSteer || this.#turn.signal.aborted || this.#router.isEndedByDenial) return false;
    try {
      // Without this option, an agent whose turn has just ended would start one that no job accounts for.
      const _meta = { steering: { idleBehavior: "promptRequired" } };
      const params = { prompt: inFormsTaken(prompt, this.#session.content), _meta };
      const outcome = Steered.safeParse(await this.#request("_session/steering", params)).data?.outcome;
      return outcome !== "promptRequired" && outcome !== "failed";
    } catch (error) {
      if (error instanceof RpcError) return false;
      throw error;
    }
  }

  quietFor(): number {
    return this.#router.quietFor;
  }

  cancel(): void {
    this.#turn.abort();
    this.#router.noteCancel();
    this.#connection.notify("session/cancel", { sessionId: this.#session.id });
    this.#killingTerminals = this.#router.clientTools.killAll();
  }

  hangUp(): Promise<void> {
    this.#router.clientTools.close();
    return this.#connection.process.hangUp();
  }

  terminate(): Promise<void> {
    return this.#connection.process.terminate();
  }

  async kill(): Promise<void> {
    this.#router.clientTools.close();
    if (this.#launch.quirks.exitsBeforeItsProgram) await this.#connection.process.letChildrenExit();
    return this.#launch.host.reap(this.#connection.process);
  }

  /** Returns the command for the agent's hook, if it needs one. */
  #openHookGate(): string | undefined {
    const { hook } = this.#launch.quirks;
    if (!hook?.isNeeded(this.#launch)) return undefined;
    const gate = new HookGate(this.#launch, hook.callIn, (params, signal) => this.#router.onPermission(params, signal));
    this.#hookGate = gate;
    void this.died.then(() => gate.close());
    return gate.command;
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
    const leads = !this.#prompted && !this.#saved && !this.#session.takesSystemPrompt;
    if (!this.#prompted) this.#save();
    this.#prompted = true;
    const output = this.#router.beginPrompt();
    const turn = { launch: this.#launch, sessionId: this.#session.id, startedAt: Date.now() };
    try {
      const result = await this.#request("session/prompt", {
        prompt: inFormsTaken(leads ? withSystemPrompt(this.#launch, prompt) : prompt, this.#session.content),
      });
      const { stopReason, usage } = this.#connection.expect(TurnResult, "session/prompt", result);
      if (usage) this.#router.noteTotal(usage);
      const hidden = this.#launch.quirks.hiddenFailure?.(result, output.lastChunk, turn);
      // A needless wait would let what follows the answer count as part of this turn.
      return output.outcome(stopReason, hidden instanceof Promise ? await hidden : hidden);
    } finally {
      // A cancelled turn is over only once its commands are.
      if (this.#killingTerminals) await this.#killingTerminals;
      this.#killingTerminals = undefined;
      this.#router.endPrompt();
    }
  }

  #noteSetting(update: SessionUpdate): void {
    if (update.sessionUpdate === "config_option_update") this.#settings.noteOptions(update.configOptions);
    if (update.sessionUpdate === "current_mode_update") this.#settings.noteMode(update.currentModeId);
    if (update.sessionUpdate !== "available_commands_update") return;
    this.#commands = update.availableCommands;
    this.#offer();
  }
}
