import { createActor } from "xstate";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import { type PromptsCommand, promptsMachine } from "../../../machines/prompts.ts";
import type { Job, Snapshot } from "../../api/records.ts";
import { busy, rpcError, stopReasonOf, uncertain } from "./errors.ts";
import type { Hold } from "./hold.ts";

const CANCELLED = { stopReason: "cancelled" };

interface Prompt extends PromiseWithResolvers<object> {
  readonly blocks: readonly ContentBlock[];
  job?: Promise<Job>;
  cancelled?: boolean;
}

/** Carries out what the chart of an editor's prompts decides. */
export class Session {
  readonly #id: string;
  readonly #prompts = createActor(
    promptsMachine.provide({ actions: { command: (_, command) => this.#perform(command) } }),
  ).start();
  /** Turns that were under way when the editor came. */
  readonly #observed = new Set<Job>();
  #current: Prompt | undefined;
  #stopped: Promise<unknown> | undefined;
  #answered: Promise<void> | undefined;
  /** Unset while the session cannot be observed. */
  hold: Hold | undefined;

  constructor(id: string) {
    this.#id = id;
  }

  attached(hold: Hold, { jobs }: Snapshot): void {
    if (this.hold === hold || hold.ended.aborted) return;
    this.hold = hold;
    hold.ended.addEventListener("abort", () => {
      this.hold = undefined;
      this.#observed.clear();
      this.#prompts.send({ type: "lost" });
    });
    this.#prompts.send({ type: "attached" });
    for (const job of jobs) if (job.conversation === this.#id && job.endedAt === null) void this.#observe(hold, job);
  }

  prompt(blocks: readonly ContentBlock[]): Promise<object> {
    const prompt: Prompt = { ...Promise.withResolvers(), blocks };
    this.#prompts.send({ type: "prompt", prompt });
    return prompt.promise;
  }

  cancel(): void {
    this.#prompts.send({ type: "cancel" });
  }

  async choose(configId: string, value: string): Promise<object> {
    const { hold } = this;
    if (!hold) throw uncertain(this.#id);
    if (!this.#prompts.getSnapshot().matches("idle")) throw busy(this.#id);
    await hold.change(hold.changeFor(configId, value)).catch((error: unknown) => {
      throw this.#explained(hold, error);
    });
    return { configOptions: hold.options };
  }

  /** Lets go of the session. Whatever prompt is open has been answered by the end. */
  async leave(parting: Parting): Promise<void> {
    const { hold } = this;
    if (parting !== "keep") {
      // The second is for a successor.
      this.cancel();
      this.cancel();
    }
    try {
      await hold?.release(parting);
      if (parting !== "keep") await this.#answered;
    } finally {
      hold?.end();
      await this.#answered;
    }
  }

  #perform(command: PromptsCommand): void {
    if (command.type === "stop") return this.#stop(this.hold!);
    const prompt = command.prompt as Prompt;
    switch (command.type) {
      case "send":
        this.#answered = this.#run(this.hold!, prompt);
        return;
      case "answerCancelled":
        return prompt.resolve(CANCELLED);
      case "answerBusy":
        return prompt.reject(busy(this.#id));
      case "answerUncertain":
        return prompt.reject(uncertain(this.#id));
    }
  }

  async #run(hold: Hold, prompt: Prompt): Promise<void> {
    this.#current = prompt;
    try {
      prompt.job = hold.orchestrator.send(this.#id, { prompt: prompt.blocks, inbox: true });
      const outcome = await hold.outcomeOf((await prompt.job).id);
      await hold.refresh().catch(() => {});
      if (prompt.cancelled) await this.#stopped?.then(() => hold.catchUp());
      const stopReason = stopReasonOf(outcome);
      if (!stopReason) throw rpcError(outcome.error!, this.#id);
      prompt.resolve(prompt.cancelled ? CANCELLED : { stopReason });
    } catch (error) {
      const explained = this.#explained(hold, error);
      if (prompt.cancelled) prompt.resolve(CANCELLED);
      else prompt.reject(explained);
    }
    this.#current = undefined;
    if (prompt.cancelled) await this.#stopped;
    this.#ended(hold);
  }

  #stop(hold: Hold): void {
    const prompt = this.#current;
    if (prompt) prompt.cancelled = true;
    // A prompt that waits behind a report takes only itself back.
    const observed = [...this.#observed].filter(({ origin }) => !prompt || origin !== "report");
    const stop = ({ id }: Job): Promise<unknown> => hold.orchestrator.cancel(id);
    // The prompt goes first, or it would start as soon as the turn before it had stopped.
    const own =
      prompt?.job?.then(
        (job) => [job],
        () => [],
      ) ?? Promise.resolve([]);
    this.#stopped = own.then((jobs) => Promise.allSettled([...jobs, ...observed].map(stop)));
  }

  async #observe(hold: Hold, job: Job): Promise<void> {
    this.#observed.add(job);
    this.#prompts.send({ type: "observe" });
    await hold
      .outcomeOf(job.id)
      .then(() => hold.refresh())
      .catch(() => hold.end());
    await this.#stopped;
    this.#observed.delete(job);
    if (!this.#current) this.#ended(hold);
  }

  #ended(hold: Hold): void {
    if (this.hold !== hold || this.#current) return;
    this.#prompts.send({ type: "ended" });
    if (this.#observed.size > 0) this.#prompts.send({ type: "observe" });
  }

  /** A request that was cut off may or may not have taken effect, and only a resume can tell. */
  #explained(hold: Hold, error: unknown): unknown {
    if (/^(daemon\.lost|journal\.)/.test(failureOf(error).code)) hold.end();
    return hold.ended.aborted ? uncertain(this.#id) : error;
  }
}
