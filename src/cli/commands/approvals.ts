import type { Approval } from "../../../machines/domain/approval.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import type { Question } from "../../../machines/domain/question.ts";
import { approvalDetails } from "../../text/approval-details.ts";
import { answerInWords, questionDetails, questionSummary } from "../../text/question-details.ts";
import { revealed } from "../../text/safe.ts";
import { type Command, type Result, usageError } from "../command.ts";

const indented = (...lines: (string | undefined)[]): string =>
  lines.filter(Boolean).join("\n").replaceAll("\n", "\n    ");
const isQuestion = (id: string): boolean => id.startsWith("question-");

function timeLeft({ expiresAt }: Approval | Question): string | undefined {
  return expiresAt && `waits for another ${formatDuration(Math.max(0, Date.parse(expiresAt) - Date.now()))}`;
}

function approvalEntry(approval: Approval): string {
  const { id, summary, always } = approval;
  const grant = always && `--always also allows ${revealed(always)} in this task`;
  return indented(`${id}  ${revealed(summary)}`, approvalDetails(approval), grant, timeLeft(approval));
}

const questionEntry = (question: Question): string =>
  indented(`${question.id}  ${questionSummary(question)}`, questionDetails(question), timeLeft(question));

export const approvals: Command = {
  name: "approvals",
  args: [],
  summary: "List requests and questions that wait",
  examples: ["agentctl approvals"],
  async run(invocation) {
    const orchestrator = await invocation.connect();
    const [requests, questions] = await Promise.all([orchestrator.approvals(), orchestrator.questions()]);
    const ways = [
      requests.length > 0 && "Answer with: agentctl approve ID, or agentctl deny ID [--reason TEXT]",
      questions.length > 0 && "Answer a question with: agentctl answer ID TEXT..., one TEXT for each field",
    ].filter(Boolean);
    const entries = [...requests.map(approvalEntry), ...questions.map(questionEntry)];
    const text = entries.length > 0 ? `${entries.join("\n")}\n\n${ways.join("\n")}` : "Nothing waits for an answer.";
    return { data: { approvals: requests, questions }, text };
  },
};

const answered = (done: string, approval: Approval): Result => ({
  data: approval,
  text: indented(
    `${done}: ${revealed(approval.summary)}`,
    approval.granted ? `and from now on ${revealed(approval.always!)}, in this task` : undefined,
  ),
});

export const approve: Command = {
  name: "approve",
  args: ["ID"],
  summary: "Allow a request",
  flags: { always: { help: "Also allow the like of it, for the rest of its task" } },
  examples: ["agentctl approve approval-7c1e", "agentctl approve approval-7c1e --always"],
  async run(invocation) {
    const id = invocation.args[0]!;
    if (isQuestion(id)) throw usageError(`${id} is a question. Answer it with: agentctl answer ${id} TEXT`);
    const always = invocation.has("always") || undefined;
    return answered("Allowed", await (await invocation.connect()).answer(id, { answer: "allow", always }));
  },
};

export const deny: Command = {
  name: "deny",
  args: ["ID"],
  summary: "Refuse a request, or decline a question",
  flags: { reason: { value: "TEXT", help: "Tell the agent why, or what to do instead" } },
  examples: ["agentctl deny approval-7c1e", 'agentctl deny approval-7c1e --reason "use pnpm"'],
  async run(invocation) {
    const [id, reason] = [invocation.args[0]!, invocation.value("reason")];
    if (isQuestion(id) && reason !== undefined)
      throw usageError(`A question is declined without a reason. To say something, use: agentctl answer ${id} TEXT`);
    const orchestrator = await invocation.connect();
    if (!isQuestion(id)) return answered("Denied", await orchestrator.answer(id, { answer: "deny", reason }));
    const question = await orchestrator.answerQuestion(id, null);
    return { data: question, text: indented(`Declined: ${questionSummary(question)}`) };
  },
};

export const answer: Command = {
  name: "answer",
  args: ["ID", "TEXT..."],
  summary: "Answer an agent's question",
  examples: [
    "agentctl answer question-9b2d Postgres",
    'agentctl answer question-9b2d 2 1,3 "keep the old name"',
    "agentctl answer question-9b2d Features=Auth,Billing",
  ],
  async run(invocation) {
    const [id, ...texts] = invocation.args;
    const question = await (await invocation.connect()).answerQuestion(id!, texts);
    return { data: question, text: indented(`Answered: ${questionSummary(question)}`, answerInWords(question)) };
  },
};
