import { randomBytes } from "node:crypto";
import { textOf } from "../../../machines/domain/content.ts";
import type { ToolUpdate } from "../../../machines/domain/events.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import { failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { SupervisedProcess } from "../../process/supervised.ts";
import { type Launch, type Turn, withSystemPrompt } from "../adapter.ts";
import { exited, lineTooLong, lostSession, outcomeOf, signInPrompt } from "../failures.ts";
import type { UsageMeter, Totals } from "../usage-meter.ts";
import { type Format, serverEnvironment, type Sink } from "./format.ts";

/** It becomes an argument, so it must not be able to pass for a flag. */
const SESSION_ID = /^\w[\w-]{0,127}$/;

/** One turn of a one-shot CLI: its process, and what has been read from it. */
export class Run implements Sink {
  readonly #format: Format;
  readonly #meter: UsageMeter;
  readonly #resume: string | undefined;
  readonly #onChange: () => void;
  /** These CLIs number their messages and calls from the same start in every run. */
  readonly #prefix = randomBytes(4).toString("hex");
  readonly #open = new Map<string, ToolUpdate>();
  #result: Outcome | undefined;
  #lastHeard: number;

  readonly launch: Launch;
  readonly process: SupervisedProcess;
  sessionId: string | undefined;

  /** `onChange` is called when the session's id or totals have changed. */
  constructor(
    launch: Launch,
    format: Format,
    turn: Turn,
    past: { resume: string | undefined; meter: UsageMeter },
    onChange: () => void,
  ) {
    const { program, host } = (this.launch = launch);
    const resume = (this.sessionId = this.#resume = past.resume);
    this.#lastHeard = host.elapsed();
    this.#format = format;
    this.#meter = past.meter;
    this.#onChange = onChange;
    const args = [...program.args, ...format.args({ ...launch, ...turn, resume })];
    this.process = host.spawn({ ...program, args, env: { ...program.env, ...serverEnvironment(launch) } });
    this.process.stdin.end(
      textOf(format.takesSystemPrompt || resume !== undefined ? turn.prompt : withSystemPrompt(launch, turn.prompt)),
    );
  }

  get quietFor(): number {
    // A plain command may well say nothing until it is done.
    return this.#open.size > 0 || this.#format.endsByExit ? 0 : this.launch.host.elapsed() - this.#lastHeard;
  }

  /** Resolves when the process and all that it started have gone. */
  async outcome(): Promise<Outcome> {
    const { launch, process: child } = this;
    const broken = Promise.withResolvers<Failure>();
    void this.#format.read(child.stdout, this).then((error) => error && broken.resolve(lineTooLong(launch)));
    child.stdout.on("data", () => (this.#lastHeard = this.launch.host.elapsed()));
    const ending = await Promise.race([child.exited, broken.promise]);
    await launch.host.reap(child);
    for (const call of this.#open.values()) launch.host.update({ ...call, status: "failed" });
    return typeof ending === "string" ? this.#judge(ending) : failed(ending);
  }

  session(id: string): void {
    if (id === this.sessionId || !SESSION_ID.test(id)) return;
    this.sessionId = id;
    this.#onChange();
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

  totals(totals: Totals): void {
    this.launch.host.usage(this.#meter.note(totals));
    this.#onChange();
  }

  finish(outcome: Outcome): void {
    this.#result = outcome;
    this.launch.host.answered();
  }

  #judge(ending: string): Outcome {
    const { launch, process: child } = this;
    const result =
      this.#result ?? (this.#format.endsByExit && child.exitCode === 0 ? outcomeOf(launch, "end_turn") : undefined);
    // We may have killed it for staying on after its result. An exit code of its own is another matter.
    if (result?.status === "completed" && !child.exitCode) return result;
    const lost =
      this.#resume === undefined
        ? undefined
        : lostSession(launch, `${result?.error?.message ?? ""}\n${child.stderrTail}`);
    if (lost) return failed(lost);
    if (result?.error) return result;
    const how = child.exitCode === 0 ? "exited without giving a result" : ending;
    return failed(signInPrompt(launch, child.stderrTail) ?? exited(launch, how, child.stderrTail));
  }
}
