import type { AcpAnswer } from "../../../machines/acp-turn.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import { type PromptsCommand, promptsMachine } from "../../../machines/prompts.ts";
import type { Snapshot } from "../../api/records.ts";
import type { CheckSettings } from "../../api/settings.ts";
import { RunningChart } from "../running-chart.ts";
import type { SessionAttachment } from "./attachment.ts";
import { busy, promptResponse, uncertain } from "./errors.ts";
import { AcpTurn, type AcpTurnOptions } from "./turn.ts";

interface Prompt {
  readonly blocks: readonly ContentBlock[];
  readonly answer: (answer: AcpAnswer) => void;
}

/** Carries out what the chart of an editor's prompts decides. */
export class EditorSession {
  readonly #id: string;
  readonly #checking: CheckSettings | undefined;
  readonly #prompts = new RunningChart(promptsMachine, undefined, (command: PromptsCommand) => this.#perform(command));
  /** By the prompt or the observed job. */
  readonly #turns = new Map<object, AcpTurn>();
  readonly #openAnswers = new Set<Promise<AcpAnswer>>();
  /** Unset while the session cannot be observed. */
  attachment: SessionAttachment | undefined;

  constructor(id: string, checking: CheckSettings | undefined) {
    this.#id = id;
    this.#checking = checking;
    this.#prompts.start();
  }

  attached(attachment: SessionAttachment, { jobs }: Snapshot): void {
    if (this.attachment === attachment || attachment.ended.aborted) return;
    this.attachment = attachment;
    attachment.ended.addEventListener("abort", () => {
      this.attachment = undefined;
      this.#prompts.send({ type: "lost" });
    });
    const underWay = jobs.filter(({ conversation, endedAt }) => conversation === this.#id && endedAt === null);
    this.#prompts.send({ type: "attached", jobs: underWay });
  }

  async prompt(blocks: readonly ContentBlock[]): Promise<object> {
    const { promise, resolve } = Promise.withResolvers<AcpAnswer>();
    this.#openAnswers.add(promise);
    this.#prompts.send({ type: "prompt", prompt: { blocks, answer: resolve } satisfies Prompt });
    const answer = await promise;
    this.#openAnswers.delete(promise);
    return promptResponse(answer, this.#id);
  }

  cancel(): void {
    this.#prompts.send({ type: "cancel" });
  }

  async choose(configId: string, value: string): Promise<object> {
    const { attachment } = this;
    if (!attachment) throw uncertain(this.#id);
    // The core refuses these too, but cannot know of a prompt that is held here or still on its way.
    if (configId !== "approve" && !this.#prompts.snapshot.matches("idle")) throw busy(this.#id);
    await attachment.change(attachment.changeFor(configId, value)).catch((error: unknown) => {
      attachment.endIfCutOff(error);
      throw attachment.ended.aborted ? uncertain(this.#id) : error;
    });
    return { configOptions: attachment.options };
  }

  /** Lets go of the session. Every open prompt has its answer by the end. */
  async leave(parting: Parting): Promise<void> {
    const { attachment } = this;
    if (parting !== "keep") {
      // The second cancel is for a successor.
      this.cancel();
      this.cancel();
    }
    try {
      await attachment?.detach(parting);
      if (parting !== "keep") await Promise.all(this.#openAnswers);
    } finally {
      attachment?.end();
    }
  }

  #perform(command: PromptsCommand): void {
    switch (command.type) {
      case "send": {
        const prompt = command.prompt as Prompt;
        return this.#begin(prompt, prompt.answer);
      }
      case "observe":
        // With no prompt to take the error, the editor learns of it by having to resume.
        return this.#begin(command.job, ({ kind }) => kind === "error" && this.attachment?.end());
      case "cancelTurn":
        return this.#turns.get(command.turn)?.chart.send({ type: "cancel", otherJobs: command.otherJobs });
      case "loseTurn":
        return this.#turns.get(command.turn)?.chart.send({ type: "lost" });
      case "answerCancelled":
        return (command.prompt as Prompt).answer({ kind: "cancelled" });
      case "answerBusy":
        return (command.prompt as Prompt).answer({ kind: "error", error: busy(this.#id) });
      case "answerUncertain":
        return (command.prompt as Prompt).answer({ kind: "uncertain" });
    }
  }

  #begin(source: AcpTurnOptions["source"], deliver: AcpTurnOptions["onAnswer"]): void {
    const { attachment } = this;
    if (!attachment) return deliver({ kind: "uncertain" });
    const onAnswer = (answer: AcpAnswer): void => {
      this.#turns.delete(source);
      deliver(answer);
      this.#prompts.send({ type: "ended", turn: source });
    };
    const turn = new AcpTurn({ attachment, source, checking: this.#checking, onAnswer });
    this.#turns.set(source, turn);
    turn.chart.start();
  }
}
