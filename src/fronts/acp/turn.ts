import { type AcpAnswer, type AcpTurnCommand, type AcpTurnEvent, acpTurnMachine } from "../../../machines/acp-turn.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { CheckSettings } from "../../api/settings.ts";
import { RunningChart } from "../running-chart.ts";
import { settledOutcome } from "../settled-outcome.ts";
import type { SessionAttachment } from "./attachment.ts";

export interface AcpTurnOptions {
  readonly attachment: SessionAttachment;
  /** A prompt to send, or a job that is already under way. */
  readonly source: { readonly blocks: readonly ContentBlock[] } | { readonly id: string };
  readonly checking: CheckSettings | undefined;
  readonly onAnswer: (answer: AcpAnswer) => void;
}

/** Carries out what the chart of one turn decides. */
export class AcpTurn {
  readonly #options: AcpTurnOptions;
  readonly chart: RunningChart<typeof acpTurnMachine, AcpTurnCommand>;

  constructor(options: AcpTurnOptions) {
    const { attachment, source, checking } = (this.#options = options);
    const awaitsSettling = attachment.orchestrator.inside || (checking?.check ?? checking?.review) !== undefined;
    const input = { job: "id" in source ? source.id : null, awaitsSettling };
    this.chart = new RunningChart(acpTurnMachine, input, (command: AcpTurnCommand) => this.#perform(command));
  }

  #perform(command: AcpTurnCommand): void {
    const { attachment, onAnswer } = this.#options;
    if (command.type === "answer") return onAnswer(command.answer);
    this.#work(command).then(
      (event) => this.chart.send(event),
      (error: unknown) => {
        attachment.endIfCutOff(error);
        this.chart.send(command.type === "drain" ? { type: "drained" } : { type: "failed", error });
      },
    );
  }

  async #work(command: Exclude<AcpTurnCommand, { type: "answer" }>): Promise<AcpTurnEvent> {
    const { attachment, source, checking } = this.#options;
    const { orchestrator, ended } = attachment;
    // Stale options are no reason to fail a turn.
    const refresh = (): Promise<void> => attachment.refresh().catch(() => {});
    switch (command.type) {
      case "send": {
        const job =
          "id" in source
            ? source
            : await orchestrator.send(attachment.id, { ...checking, prompt: source.blocks, inbox: true });
        return { type: "acknowledged", job: job.id };
      }
      case "awaitEnd":
        return this.#endOf(command.job);
      case "awaitSettling":
        return { type: "settled", outcome: await settledOutcome(orchestrator, command.job, ended) };
      case "show":
        await attachment.catchUp(command.upTo);
        return { type: "shown" };
      case "refresh":
        await refresh();
        return { type: "refreshed" };
      case "stop":
        await Promise.allSettled(command.jobs.map((job) => orchestrator.cancel(job)));
        return { type: "stopped" };
      case "drain":
        await settledOutcome(orchestrator, command.job, ended);
        await attachment.catchUp();
        await refresh();
        return { type: "drained" };
    }
  }

  async #endOf(job: string): Promise<AcpTurnEvent> {
    const { orchestrator, ended: signal } = this.#options.attachment;
    for await (const event of orchestrator.events(job, { types: ["job_ended"], signal }))
      if (event.type === "job_ended" && event.job === job) return { type: "jobEnded", outcome: event, seq: event.seq };
    throw new Error(`The events of ${job} are over, and none tells of its end.`);
  }
}
