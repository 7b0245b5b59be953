import { z } from "zod";
import { AgentctlError, errorOf } from "../../../machines/domain/failure.ts";
import { type Field, type Question, readValues, valueOf, type Values } from "../../../machines/domain/question.ts";
import { type QuestionEvent, unfit } from "../../../machines/question.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { answererOf, type Caller, seesJob } from "../jobs/caller.ts";
import type { LiveQuestion } from "../jobs/live/live-job.ts";
import { byPrefix, findJob } from "../jobs/lookup.ts";
import type { Services } from "../services.ts";

const PATTERN_DEADLINE = 3000;
const FORMATS = new Map<string | undefined, () => z.ZodType>([
  ["email", () => z.email()],
  ["uri", () => z.url()],
  ["date", () => z.iso.date()],
  ["date-time", () => z.iso.datetime({ offset: true })],
]);

const visibleTo = (caller: Caller): LiveQuestion[] =>
  [...caller.services.questions.values()].filter(({ job }) => seesJob(caller, job.row));

export function listQuestions(caller: Caller, request: Validated<"listQuestions">): Results["listQuestions"] {
  const under = request.job === undefined ? "" : findJob(caller, request.job).path;
  return visibleTo(caller).flatMap(({ job, record }) => (job.row.path.startsWith(under) ? record : []));
}

function findQuestion(caller: Caller, typed: string): LiveQuestion {
  const all = visibleTo(caller).map((question) => ({ id: question.record.id, question }));
  const found = byPrefix(
    { startingWith: (prefix) => all.filter(({ id }) => id.startsWith(prefix)) },
    "question",
    typed,
  );
  if (found) return found.question;
  const way = typed.startsWith("approval-")
    ? "That is an approval, which takes `agentctl approve` or `agentctl deny`."
    : "It may have been answered or withdrawn. `agentctl approvals` lists those that wait.";
  throw new AgentctlError("question.unknown", `No question "${typed}" waits. ${way}`);
}

/** The pattern is the agent's, and may be costly or no pattern at all. One that cannot be tried is left to the agent. */
async function validateText(
  services: Pick<Services, "threads">,
  { title, pattern, format }: Field,
  text: string,
): Promise<void> {
  if (FORMATS.get(format)?.().safeParse(text).success === false)
    throw errorOf(unfit(`"${title}" takes a valid ${format}.`));
  if (pattern === undefined) return;
  const matches = await (
    await services.threads()
  )
    .compute({ name: "matchesPattern", args: [text, pattern] }, { deadline: PATTERN_DEADLINE })
    .catch(() => true);
  if (!matches) throw errorOf(unfit(`"${title}" must match ${pattern}.`));
}

export async function answerQuestion(caller: Caller, request: Validated<"answerQuestion">): Promise<Question> {
  const { services } = caller;
  const { id, answer } = request;
  const { record, job, actor } = findQuestion(caller, id);
  const by = answererOf(caller, job, record.id, request.by);
  const isTyped = typeof answer === "string" || Array.isArray(answer);
  const { length } = record.fields;
  if (Array.isArray(answer) && length > 1 && answer.length > length)
    throw errorOf(
      unfit(`That is ${answer.length} answers for ${length} fields. Put quotes around one that has spaces.`),
    );
  const values = isTyped ? readValues(record.fields, [answer].flat()) : (answer as Values | null);
  for (const field of record.fields) {
    const value = values && valueOf(values, field);
    if (typeof value === "string") await validateText(services, field, value);
  }
  const event: QuestionEvent = values ? { type: "answer", values, by } : { type: "decline", by };
  await services.interpreter.request(() => {
    findQuestion(caller, record.id).actor.throwIfRefused(event);
    actor.send(event);
  });
  return { ...record, ...actor.snapshot.context.resolution };
}
