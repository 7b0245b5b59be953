import type { Model, ModelJob } from "./model.ts";
import type { Oracle } from "./oracle.ts";
import type { SimulatedCore } from "./simulated-core.ts";

/** The manual's figure: the first wait at a limit whose end is not known. */
const SHORTEST_BACKOFF = 30_000;

/** The promises, said of waits at a usage limit, hand-overs and resumes. */
export class LimitOracle {
  readonly #model: Model;
  readonly #core: SimulatedCore;
  readonly #demand: Oracle["demand"];
  /** The jobs whose prompts are in a session that is on record. */
  readonly #told = new Set<ModelJob>();

  constructor(model: Model, core: SimulatedCore, demand: Oracle["demand"]) {
    this.#model = model;
    this.#core = core;
    this.#demand = demand;
  }

  /** By what its readers have been told. */
  waits({ limit, row }: ModelJob): boolean {
    if (!limit || row!.endedAt !== null) return false;
    const notices = [...this.#core.journal.events.all({ only: row!.id }, 0, ["notice"])];
    const last = notices.findLast((event) => event.type === "notice" && /the job waits|wait is over/.test(event.text));
    return last?.type === "notice" && last.text.includes("the job waits");
  }

  /** Its own clock stands still. */
  isAtLimit(job: ModelJob): boolean {
    return job.onLimit === "wait" ? this.waits(job) : job.limit !== undefined && job.row!.endedAt === null;
  }

  askedToGoOn(job: ModelJob): void {
    const { name, limit, onLimit, mustStop } = job;
    this.#demand("truth", limit && onLimit === "wait", `${name} was told to go on, though it waited at no limit`);
    this.#demand("stop", !mustStop, `${name} got a further turn although ${mustStop}`);
    const { clock, wallTime, wallClockOffset } = this.#core;
    const hasReset = wallTime >= (limit?.resetsAt ?? Infinity);
    const hasBackedOff = limit?.resetsAt === undefined && clock.now() - (limit?.metAt ?? 0) >= SHORTEST_BACKOFF;
    // The date may have been put back while the agent started.
    const isDue = hasReset || hasBackedOff || wallClockOffset !== limit?.offset;
    this.#demand("limits", isDue, `${name} went on before its limit had ended`);
    job.limit = undefined;
    job.beginFurtherTurn();
  }

  prompted(job: ModelJob, text: string): void {
    const { name, row, above, isSuccessor } = job;
    const attempts = this.#attemptsBefore(job);
    const repeats = attempts.some((attempt) => this.#told.has(attempt)) && !text.startsWith("[agentctl resume]");
    this.#demand("truth", !repeats, `${name} has repeated a prompt that its agent had`);
    if (isSuccessor)
      this.#demand(
        "decide",
        above!.limit && above!.onLimit === row!.agent,
        `${name} took over, and nobody had asked for that`,
      );
  }

  atRest(): void {
    for (const job of this.#model.stored) {
      const { name, row, prompts } = job;
      if (prompts > 0 && this.#core.journal.conversations.get(row.conversation)!.session) this.#told.add(job);
      const resumes = this.#model.stored.filter((other) => other.row.settings.resumes === row.id);
      this.#demand("truth", resumes.length <= 1, `${name} was resumed twice`);
      this.#demand("truth", resumes.length === 0 || row.settled, `${name} was resumed before it had settled`);
    }
  }

  #attemptsBefore({ row }: ModelJob): ModelJob[] {
    const earlier = this.#model.byId(row!.settings.resumes);
    return earlier ? [...this.#attemptsBefore(earlier), earlier] : [];
  }
}
