import { randomBytes } from "node:crypto";
import { storable } from "../../../../adapters/journal/store.ts";
import { type Form, gistOf, NOBODY, type Question } from "../../../../machines/domain/question.ts";
import {
  declined,
  type QuestionCommand,
  questionMachine,
  type Resolution,
  WITHDRAWN,
} from "../../../../machines/question.ts";
import { labelOf } from "../../../text/label.ts";
import { type Operation, operation } from "../../runtime/actor.ts";
import type { Step } from "../../runtime/step.ts";
import type { LiveJob, LiveQuestion } from "../live/live-job.ts";
import { type AskingServices, holdClocks, mayAsk, noteDenial } from "./asking.ts";
import { addNote, NOBODY_THERE } from "./notes.ts";

const PENDING: Resolution = { state: "pending", answer: null, answeredBy: null };

function resolutionAtOnce(job: LiveJob, signal: AbortSignal): Resolution | null {
  if (signal.aborted || job.actor.snapshot.matches("stopping")) return WITHDRAWN;
  if (!mayAsk(job)) return declined("no turn");
  return job.settings.takesQuestions ? null : declined(NOBODY.there);
}

/** Puts an agent's form to the gate. */
export function askUser(services: AskingServices, job: LiveJob, asked: Form, signal: AbortSignal): Promise<Resolution> {
  const { promise, resolve } = Promise.withResolvers<Resolution>();
  const form = storable(asked, services.secrets.hide) as Form;
  services.interpreter.step(
    (step) => {
      const actor = raiseQuestion(step, services, job, form, resolutionAtOnce(job, signal), resolve);
      signal.addEventListener("abort", () => actor.send({ type: "withdraw" }));
    },
    () => resolve(WITHDRAWN),
  );
  return promise;
}

/** Carries out what the question's chart decides. A question is stored in its two events alone. */
function raiseQuestion(
  step: Step,
  { interpreter, questions, notifier }: AskingServices,
  job: LiveJob,
  form: Form,
  resolution: Resolution | null,
  deliver: (resolution: Resolution) => void,
): LiveQuestion["actor"] {
  const [{ conversation, depth }, timeout, now] = [job.row, job.settings.limits.approvalTimeout, interpreter.now()];
  const question: Question = {
    id: `question-${randomBytes(8).toString("hex")}`,
    job: job.id,
    conversation,
    depth,
    ...form,
    ...(resolution ?? PENDING),
    createdAt: new Date(now).toISOString(),
    expiresAt: new Date(now + timeout).toISOString(),
  };
  job.emit({ type: "question_asked", question });
  const actor: LiveQuestion["actor"] = interpreter.spawn(questionMachine, {
    input: { fields: form.fields, timeout, resolution },
    parent: job.conversation.child.actor.scope,
    project(current, { context: { resolution: given } }) {
      if (!given) return;
      questions.delete(question.id);
      job.questions.delete(question.id);
      job.emit({ type: "question_resolved", question: { ...question, ...given } });
      const summary = `${labelOf(question)} the question: ${gistOf(question)}`;
      if (nobodyAnswered(given)) noteDenial(current, job, { summary, by: given.answeredBy! });
    },
    perform(command: QuestionCommand): Operation<never> | void {
      if (command.type === "refuse") throw new Error(`An answer was sent unchecked: ${command.failure.message}`);
      if (command.type !== "deliver") return holdClocks(job, command.type === "holdClocks");
      const given = actor.snapshot.context.resolution!;
      const steer = nobodyAnswered(given) && !job.runsElsewhere ? addNote(job, NOBODY_THERE) : undefined;
      return operation(async () => {
        deliver(given);
        void steer?.();
      });
    },
    onFailure: (failure) => job.fail(failure),
  });
  const live = { job, record: question, actor };
  questions.set(question.id, live);
  job.questions.set(question.id, live);
  if (!resolution) notifier.tell(step, job, () => ({ type: "question_asked", question }));
  return actor;
}

const nobodyAnswered = ({ state, answeredBy }: Resolution): boolean =>
  state === "declined" && (answeredBy === NOBODY.there || answeredBy === NOBODY.inTime);
