import { randomBytes } from "node:crypto";
import { storable } from "../../../adapters/journal/store.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import { type Form, NOBODY, type Question } from "../../../machines/domain/question.ts";
import {
  declined,
  type QuestionCommand,
  type QuestionEvent,
  questionMachine,
  type Resolution,
  WITHDRAWN,
} from "../../../machines/question.ts";
import { type Actor, type Task, task } from "../actor.ts";
import type { Supervisor } from "../supervisor.ts";
import { holdClocks, mayAsk } from "./asking.ts";
import type { LiveJob } from "./job.ts";
import { NOBODY_THERE, notesFor } from "./notes.ts";

const PENDING: Resolution = { state: "pending", answer: null, answeredBy: null };

function resolutionAtOnce(job: LiveJob, signal: AbortSignal): Resolution | null {
  if (signal.aborted || job.actor.snapshot.matches("stopping")) return WITHDRAWN;
  if (!mayAsk(job)) return declined("no turn");
  return job.settings.takesQuestions ? null : declined(NOBODY.there);
}

/** Puts an agent's form to the gate. */
export function askUser(supervisor: Supervisor, job: LiveJob, asked: Form, signal: AbortSignal): Promise<Resolution> {
  const { promise, resolve } = Promise.withResolvers<Resolution>();
  const form = storable(asked, supervisor.secrets.hide) as Form;
  supervisor.interpreter.step(
    () => {
      const { actor } = new LiveQuestion(supervisor, job, form, resolutionAtOnce(job, signal), resolve);
      signal.addEventListener("abort", () => actor.send({ type: "withdraw" }));
    },
    () => resolve(WITHDRAWN),
  );
  return promise;
}

/** Carries out what the question's chart decides. A question is stored in its two events alone. */
export class LiveQuestion {
  readonly #deliver: (resolution: Resolution) => void;
  readonly job: LiveJob;
  readonly record: Question;
  readonly actor: Actor<typeof questionMachine, QuestionEvent>;

  constructor(
    supervisor: Supervisor,
    job: LiveJob,
    form: Form,
    resolution: Resolution | null,
    deliver: (resolution: Resolution) => void,
  ) {
    const { interpreter, projection } = supervisor;
    const [{ conversation, depth }, timeout, now] = [job.row, job.settings.limits.approvalTimeout, interpreter.now()];
    this.job = job;
    this.#deliver = deliver;
    const question = (this.record = {
      id: `question-${randomBytes(8).toString("hex")}`,
      job: job.id,
      conversation,
      depth,
      ...form,
      ...(resolution ?? PENDING),
      createdAt: new Date(now).toISOString(),
      expiresAt: new Date(now + timeout).toISOString(),
    });
    supervisor.record(job, { type: "question_asked", question });
    this.actor = interpreter.spawn(questionMachine, {
      input: { fields: form.fields, timeout, resolution },
      parent: job.conversation.child.actor.scope,
      project: (snapshot) => projection.question(this, snapshot),
      perform: (command: QuestionCommand) => this.#perform(command),
      onFailure: (failure) => job.actor.send({ type: "stop", outcome: failed(failure), force: true }),
    });
    supervisor.questions.set(question.id, this);
    job.questions.set(question.id, this);
    if (!resolution) supervisor.notifier.tell(job, () => ({ type: "question_asked", question }));
  }

  #perform(command: QuestionCommand): Task<never> | void {
    if (command.type === "refuse") throw new Error(`An answer was sent unchecked: ${command.failure.message}`);
    if (command.type !== "deliver") return holdClocks(this.job, command.type === "holdClocks");
    const resolution = this.actor.snapshot.context.resolution!;
    const steer = nobodyAnswered(resolution) ? notesFor(this.job).add(NOBODY_THERE) : undefined;
    return task(async () => {
      this.#deliver(resolution);
      void steer?.();
    });
  }
}

export const nobodyAnswered = ({ state, answeredBy }: Resolution): boolean =>
  state === "declined" && (answeredBy === NOBODY.there || answeredBy === NOBODY.inTime);
