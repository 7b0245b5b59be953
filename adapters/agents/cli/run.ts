import { randomBytes } from "node:crypto";
import { inFormsTaken, textOf } from "../../../machines/domain/content.ts";
import type { ToolUpdate } from "../../../machines/domain/events.ts";
import { type Failure, failureOf } from "../../../machines/domain/failure.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Tokens } from "../../../machines/domain/usage.ts";
import type { SupervisedProcess } from "../../process/supervised.ts";
import { type Launch, type Turn, withSystemPrompt } from "../adapter.ts";
import {
  exited,
  type FailureFacts,
  lineTooLong,
  lostSession,
  modelFailure,
  outcomeOf,
  signInPrompt,
} from "../failures.ts";
import type { OwnWorkTracker } from "../own-work-tracker.ts";
import { retryNotice, type Signal } from "../signals.ts";
import { tokensOf, TurnUsage } from "../turn-usage.ts";
import type { UsageMeter, Totals } from "../usage-meter.ts";
import { type Format, serverEnvironment, type Sink } from "./format-contract.ts";

/** It becomes an argument, so it must not be able to pass for a flag. */
const SESSION_ID = /^\w[\w-]{0,127}$/;

export interface RunContext {
  readonly resume: string | undefined;
  readonly meter: UsageMeter;
  readonly ownWork: OwnWorkTracker;
  /** The session's id or totals have changed. */
  readonly onChange: () => void;
}

/** One process of a one-shot CLI: its prompt's turn, and any that it takes by itself for its work in the background. */
export class Run implements Sink {
  readonly #format: Format;
  readonly #context: RunContext;
  readonly #model: string | undefined;
  /** These CLIs number their messages and calls from the same start in every run. */
  readonly #prefix = randomBytes(4).toString("hex");
  readonly #open = new Map<string, ToolUpdate>();
  #promptEnding: PromiseWithResolvers<Outcome> | undefined = Promise.withResolvers();
  #usage: TurnUsage;
  #facts: FailureFacts = {};
  #result: Outcome | undefined;
  #lastHeard: number;

  readonly launch: Launch;
  readonly process: SupervisedProcess;
  /** Of the prompt's turn. Unless that leaves work in the background, all that the process started has gone by then. */
  readonly outcome: Promise<Outcome> = this.#promptEnding!.promise;
  /** Never rejects. */
  readonly gone: Promise<void>;
  sessionId: string | undefined;

  constructor(launch: Launch, format: Format, turn: Turn, context: RunContext) {
    const { program, host, quirks } = (this.launch = launch);
    const resume = (this.sessionId = context.resume);
    this.#lastHeard = host.elapsed();
    this.#format = format;
    this.#context = context;
    this.#model = turn.model ?? undefined;
    this.#usage = new TurnUsage(host);
    if (quirks.reportsNoCost && this.#model !== undefined) this.#usage.announce(this.#model);
    const invocation = { ...launch, ...turn, resume };
    const args = [...program.args, ...format.args(invocation)];
    const env = { ...program.env, ...quirks.env?.(launch), ...format.env?.(invocation), ...serverEnvironment(launch) };
    this.process = host.spawn({ ...program, args, env });
    const prompt =
      format.takesSystemPrompt || resume !== undefined ? turn.prompt : withSystemPrompt(launch, turn.prompt);
    this.process.stdin.end(textOf(inFormsTaken(prompt)));
    context.ownWork.beginPrompt();
    this.gone = this.#follow()
      .catch((error: unknown) => failed(failureOf(error)))
      .then((outcome) => {
        context.ownWork.cutShort();
        this.#endTurn(outcome);
      });
  }

  get quietFor(): number {
    // A plain command may well say nothing until it is done.
    return this.#open.size > 0 || this.#format.endsByExit ? 0 : this.launch.host.elapsed() - this.#lastHeard;
  }

  /** The agent has given its result, and has not begun another turn. */
  get hasAnswered(): boolean {
    return this.#result !== undefined;
  }

  async #follow(): Promise<Outcome> {
    const { launch, process: child } = this;
    const broken = Promise.withResolvers<Failure>();
    void this.#format.read(child.stdout, this).then((error) => error && broken.resolve(lineTooLong(launch)));
    child.stdout.on("data", () => (this.#lastHeard = this.launch.host.elapsed()));
    const ending = await Promise.race([child.exited, broken.promise]);
    await launch.host.reap(child);
    const outcome = typeof ending === "string" ? this.#judge(ending) : failed(ending);
    for (const call of this.#open.values()) {
      launch.host.update({ ...call, status: "failed" });
      if (outcome.status === "completed" && call.kind === "execute")
        launch.host.update({
          type: "notice",
          text: `${launch.agent} exited before this had ended, which stopped it: ${call.title}`,
        });
    }
    return outcome;
  }

  #endTurn(outcome: Outcome): void {
    const { ownWork } = this.#context;
    const prompt = this.#promptEnding;
    this.#promptEnding = undefined;
    ownWork.setActive(false);
    if (!prompt) return ownWork.endOwnTurn(outcome);
    ownWork.endPrompt();
    prompt.resolve(outcome);
  }

  signal(signal: Signal): void {
    const { ownWork } = this.#context;
    if (signal.type === "tasks") ownWork.setTasks(signal.tasks, { wakes: true });
    if (signal.type === "request") this.#usage.request(signal.model, signal.tokens);
    if (signal.type === "retry") this.launch.host.update(retryNotice(signal));
    if (signal.type === "facts") this.#facts = { ...this.#facts, ...signal.facts };
    if (signal.type !== "active" || !signal.active) return;
    [this.#result, this.#facts] = [undefined, {}];
    ownWork.setActive(true);
    if (!ownWork.isWaking) return;
    this.#usage = new TurnUsage(this.launch.host);
    ownWork.beginOwnTurn();
  }

  session(id: string): void {
    if (id === this.sessionId || !SESSION_ID.test(id)) return;
    this.sessionId = id;
    this.#context.onChange();
  }

  say(messageId: string, text: string, type: "message" | "thought" = "message"): void {
    this.launch.host.update({ type, messageId: `${this.#prefix}-${messageId}`, text });
  }

  tool(call: Omit<ToolUpdate, "type">): void {
    const update = { ...call, type: "tool", toolCallId: `${this.#prefix}-${call.toolCallId}` } as const;
    if (call.status === "in_progress") this.#open.set(call.toolCallId, { ...update, rawInput: undefined });
    else this.#open.delete(call.toolCallId);
    this.launch.host.update(update);
  }

  tokens(tokens: Tokens): void {
    this.#usage.total(this.#model, tokens);
  }

  totals({ cost, ...counts }: Totals): void {
    const { meter, onChange } = this.#context;
    if (cost) this.#usage.cost(meter.costSinceLast(cost));
    else this.tokens(tokensOf(meter.tokensSinceLast(counts), "includes cached"));
    onChange();
  }

  failure(words: string): Outcome {
    return failed(modelFailure(this.launch, words, this.#facts));
  }

  finish(outcome: Outcome): void {
    this.#result = outcome;
    // The process stays for its tasks, and takes a turn as each ends.
    if (outcome.status === "completed" && this.#context.ownWork.hasTasks) this.#endTurn(outcome);
    else this.launch.host.answered();
  }

  #judge(ending: string): Outcome {
    const { launch, process: child } = this;
    const result =
      this.#result ?? (this.#format.endsByExit && child.exitCode === 0 ? outcomeOf(launch, "end_turn") : undefined);
    // We may have killed it for staying on after its result. An exit code of its own is another matter.
    if (result?.status === "completed" && !child.exitCode) return result;
    const lost =
      this.#context.resume === undefined
        ? undefined
        : lostSession(launch, `${result?.error?.message ?? ""}\n${child.stderrTail}`);
    if (lost) return failed(lost);
    if (result?.error) return result;
    const how = child.exitCode === 0 ? "exited without giving a result" : ending;
    return failed(signInPrompt(launch, child.stderrTail) ?? exited(launch, how, child.stderrTail));
  }
}
