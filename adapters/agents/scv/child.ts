import { randomUUID } from "node:crypto";
import { inFormsTaken, textOf } from "../../../machines/domain/content.ts";
import { AgentctlError, errorOf, type Failure } from "../../../machines/domain/failure.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import manifest from "../../../package.json" with { type: "json" };
import type { SupervisedProcess } from "../../process/supervised.ts";
import { type Adapter, type Child, type Launch, type Turn, withSystemPrompt } from "../adapter.ts";
import { deathOf, Died } from "../death.ts";
import { modelFailure, signInPrompt } from "../failures.ts";
import { readEvents } from "../json-lines.ts";
import { OwnWorkTracker } from "../own-work-tracker.ts";
import { Background } from "./background.ts";
import { PROTOCOL_VERSION, ScvEvent, type ScvEventOf } from "./events.ts";
import { describeApproval, ScvTurn } from "./turn.ts";

export const scvAdapter: Adapter = (launch) => new ScvChild(launch);

/** SCV's protocol 3: one process serves every turn, and no other can take its session over. */
class ScvChild implements Child {
  readonly #launch: Launch;
  readonly #process: SupervisedProcess;
  readonly #background = new Background();
  readonly #ownWork: OwnWorkTracker;
  readonly #fatal = Promise.withResolvers<Failure>();
  #greeting: { readonly requestId: string; readonly resolve: (event: ScvEvent) => void } | undefined;
  #sessionId: string | undefined;
  #turn: ScvTurn | undefined;
  #rejectTurn: ((error: Died) => void) | undefined;
  #first = true;
  #lastHeard = 0;

  readonly died: Promise<Failure>;

  constructor(launch: Launch) {
    this.#launch = launch;
    this.#ownWork = new OwnWorkTracker(launch.host);
    this.#process = launch.host.spawn(launch.program);
    const silent = readEvents(this.#process.stdout, ScvEvent, launch.host, (event) => this.#onEvent(event));
    this.died = Promise.race([this.#fatal.promise, deathOf(launch, this.#process, silent)]);
    void this.died.then((failure) => this.#rejectTurn?.(new Died(failure)));
  }

  get pid(): number | null {
    return this.#process.pid;
  }

  async open(): Promise<{ readonly canResume: boolean }> {
    const { agent, program, depth, model } = this.#launch;
    const client = { name: manifest.name, version: manifest.version };
    const hello = await this.#greet("initialize", { protocol_version: PROTOCOL_VERSION, client });
    if (hello.type !== "initialized" || hello.protocol_version !== PROTOCOL_VERSION) {
      throw new AgentctlError(
        "agent.unsupported",
        `${agent} does not speak SCV's protocol ${PROTOCOL_VERSION}. Upgrade whichever is older.`,
      );
    }
    const session = await this.#greet("session.start", {
      cwd: program.cwd,
      delegation_depth: depth,
      model: model ?? undefined,
    });
    if (session.type !== "session.started")
      throw errorOf(modelFailure(this.#launch, session.type === "error" ? session.message : session.type));
    this.#sessionId = session.session_id;
    return { canResume: false };
  }

  diagnose(): Failure | undefined {
    return signInPrompt(this.#launch, this.#process.stderrTail);
  }

  prompt({ prompt }: Turn): Promise<Outcome> {
    const turn = (this.#turn = new ScvTurn(this.#launch, (type, fields) => this.#send(type, fields)));
    this.#ownWork.beginPrompt();
    if (this.#first) this.#launch.host.saveSession(null);
    this.#send("turn.start", {
      request_id: turn.requestId,
      prompt: textOf(inFormsTaken(this.#first ? withSystemPrompt(this.#launch, prompt) : prompt)),
    });
    [this.#first, this.#lastHeard] = [false, this.#launch.host.elapsed()];
    return new Promise<Outcome>((resolve, reject) => {
      this.#rejectTurn = reject;
      void turn.outcome.then(resolve);
    }).finally(() => this.#endPrompt(turn));
  }

  followOwnTurn(): Promise<Outcome> {
    return this.#ownWork.followOwnTurn();
  }

  async steer(): Promise<boolean> {
    return false;
  }

  quietFor(): number {
    return this.#turn?.excused ? 0 : this.#launch.host.elapsed() - this.#lastHeard;
  }

  cancel(): void {
    this.#turn?.cancel();
  }

  hangUp(): Promise<void> {
    return this.#process.hangUp();
  }

  terminate(): Promise<void> {
    return this.#process.terminate();
  }

  kill(): Promise<void> {
    return this.#launch.host.reap(this.#process);
  }

  /** SCV rejects a whole line for half a surrogate pair. */
  #send(type: string, fields: object): void {
    const message = { type, request_id: randomUUID(), session_id: this.#sessionId, ...fields };
    this.#process.stdin.write(
      `${JSON.stringify(message, (_, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value))}\n`,
    );
  }

  #greet(type: string, fields: object): Promise<ScvEvent> {
    return new Promise((resolve, reject) => {
      this.#greeting = { requestId: randomUUID(), resolve };
      this.#send(type, { ...fields, request_id: this.#greeting.requestId });
      void this.died.then((failure) => reject(errorOf(this.diagnose() ?? failure)));
    });
  }

  #onEvent(event: ScvEvent): void {
    if (event.type === "turn.started" && event.origin && !this.#turn) this.#beginOwnTurn(event.request_id);
    this.#background.note(event);
    this.#ownWork.setTasks(this.#background.tasks);

    // An error that names no request is about the line that we sent last.
    const concerns = (requestId: string | undefined): boolean =>
      event.request_id === requestId || (event.type === "error" && !event.request_id);
    if (this.#sessionId === undefined)
      return concerns(this.#greeting?.requestId) ? this.#greeting?.resolve(event) : undefined;
    if (event.type === "error" && event.fatal) return this.#fatal.resolve(modelFailure(this.#launch, event.message));
    if (event.type === "queue.removed") return this.#turn?.noteRemoval(event.queue_id);
    const turn = concerns(this.#turn?.requestId) ? this.#turn : undefined;
    if (turn) this.#lastHeard = this.#launch.host.elapsed();
    if (event.type === "approval.requested") return void this.#approve(event, turn);
    turn?.note(event);
    // At once, since the next line may start a report.
    if (turn?.result) this.#endTurn(turn, turn.result);
  }

  #beginOwnTurn(requestId: string): void {
    this.#turn = new ScvTurn(this.#launch, (type, fields) => this.#send(type, fields), requestId);
    this.#ownWork.beginOwnTurn();
  }

  #endTurn(turn: ScvTurn, outcome: Outcome): void {
    this.#ownWork.endOwnTurn(outcome);
    this.#endPrompt(turn);
  }

  #endPrompt(turn: ScvTurn): void {
    if (this.#turn !== turn) return;
    this.#turn = undefined;
    this.#ownWork.endPrompt();
  }

  async #approve(event: ScvEventOf<"approval.requested">, turn: ScvTurn | undefined): Promise<void> {
    const approved = (await this.#launch.host.ask(turn?.describe(event) ?? describeApproval(event))) === "allow";
    this.#lastHeard = this.#launch.host.elapsed();
    this.#send("approval.resolve", { approval_id: event.approval_id, approved });
  }
}
