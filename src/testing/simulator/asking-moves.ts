import { APPROVE_MODES, type Decision } from "../../../machines/domain/approval.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import { NOBODY, type Reply } from "../../../machines/domain/question.ts";
import type { ModelJob, ModelQuestion, ModelRequest } from "./model.ts";
import { agentOf, agentsThat, type MoveKind } from "./move.ts";
import type { World } from "./world.ts";

const FORM_FIELDS = [{ name: "count", title: "Count", type: "integer", required: true }] as const;

/** A command that is never offered for good. */
const shellScript = (name: string): string => `sh -c ${name}`;

function ask(world: World, by: string, name: string, command: string): void {
  const agent = agentOf(world, by);
  const job = agent.job!;
  const awaitsAgent = (other: ModelJob): boolean =>
    !agent.inTurn && other.open && other.hasHadOwnWork && other.row!.conversation === job.row!.conversation;
  const answerers = [job, ...world.model.stored.filter(awaitsAgent)];
  const asked: ModelRequest = { name, command, answerers, withdrawal: new AbortController() };
  const request = {
    kind: "execute",
    toolCallId: name,
    title: name,
    command,
    paths: [],
    input: null,
    content: [],
  } as const;
  world.model.requests.push(asked);
  // A child that dies no longer waits.
  void agent.died.then(() => (asked.heard ??= "nothing"));
  void agent.host.ask(request, asked.withdrawal.signal).then((answer) => {
    asked.heard = answer;
    world.oracle.answered(asked);
  });
}

const promptedFor = (job: ModelJob): ModelJob =>
  job.row!.settings.placement.kind === "subagent" ? promptedFor(job.above!) : job;

function answering(
  weight: number,
  words: string,
  decide: (name: string) => Exclude<Decision, string>,
  by = "the user",
): MoveKind {
  return {
    weight,
    targets: ({ inbox }) => inbox.map(([{ name }]) => ({ on: name })),
    tell: ({ on }) => `the user says ${words} to ${on}'s request`,
    async make({ inbox, model, core }, { on }) {
      const [job, { id, toolCallId = "", command, always: offered }] = inbox.find(([{ name }]) => name === on)!;
      const decision = decide(toolCallId);
      const always = "always" in decision;
      const request = model.requests.find(({ name }) => name === toolCallId);
      if (always && offered) {
        const loosest = APPROVE_MODES.indexOf(job.row!.settings.approve);
        model.grants.push({
          command: command!,
          conversation: job.root.row!.conversation,
          modes: APPROVE_MODES.slice(loosest),
        });
      }
      // An "always" that is not on offer is refused.
      if (!always || offered) {
        if (request) request.given = decision.answer;
        else if (command && decision.answer === "allow") job.approvedCommands.add(command);
        else job.consented = decision.answer === "allow";
      }
      const told = promptedFor(job);
      const isInTurn = told.row!.endedAt === null && core.agents.some((agent) => agent.job === told && agent.inTurn);
      if (request && "reason" in decision) request.reason = { isFor: told, isOwed: isInTurn };
      const isAnswered = await core
        .client()
        .call("answer", { id, ...decision, by })
        .catch(() => false);
      if (isAnswered && by === NOBODY.there && request)
        for (const above of model.stored) above.deniedUnasked ||= job.isUnder(above);
    },
  };
}

function putQuestion(world: World, by: string, name: string): void {
  const agent = agentOf(world, by);
  const question: ModelQuestion = { name, withdrawal: new AbortController() };
  world.model.questions.push(question);
  void agent.died.then(() => (question.heard ??= "nothing"));
  void agent.host
    .question({ text: name, fields: FORM_FIELDS }, question.withdrawal.signal)
    .then(({ state, answer }) => {
      question.heard = answer ? JSON.stringify(answer) : state;
      world.oracle.replied(question);
    });
}

/** `heard` is what the agent should make of the answer, if it fits. */
function replying(weight: number, words: string, answer: Reply, heard?: string): MoveKind {
  return {
    weight,
    targets: ({ openQuestions }) => openQuestions.map(([, { text }]) => ({ on: text })),
    tell: ({ on }) => `the user ${words} the question ${on}`,
    async make({ openQuestions, model, core, oracle }, { on }) {
      const [, { id }] = openQuestions.find(([, { text }]) => text === on)!;
      if (heard) model.questions.find(({ name }) => name === on)!.given = heard;
      const { supervisor } = core;
      await core
        .client()
        .call("answerQuestion", { id, answer, by: "the user" })
        .catch(() => {});
      const stays = supervisor.questions.has(id) || supervisor.interpreter.halted;
      oracle.demand("decide", heard || stays, `${on} is gone, after an answer that did not fit`);
    },
  };
}

const anyAgent = (world: World) => agentsThat(world, () => true);

/** An agent's requests and questions, and what a person says to them. */
export const ASKING_MOVES: Readonly<Record<string, MoveKind>> = {
  ask: {
    weight: 5,
    targets: anyAgent,
    tell: ({ by, as }) => `${by} asks to run ${as}`,
    make: (world, { by, as }) => ask(world, by!, as!, as!),
  },
  askAgain: {
    weight: 3,
    targets: (world) =>
      anyAgent(world).flatMap((asker) => world.model.requests.slice(-2).map(({ name }) => ({ ...asker, on: name }))),
    tell: ({ by, as, on }) => `${by} asks, as ${as}, to run the same as ${on}`,
    make: (world, { by, as, on }) =>
      ask(world, by!, as!, world.model.requests.find(({ name }) => name === on)!.command),
  },
  askForGranted: {
    weight: 12,
    targets: (world) =>
      anyAgent(world).flatMap((asker) => world.model.grants.map(({ command }) => ({ ...asker, on: command }))),
    tell: ({ by, as, on }) => `${by} asks, as ${as}, to run ${on}, which has a grant`,
    make: (world, { by, as, on }) => ask(world, by!, as!, on!),
  },
  askForScript: {
    weight: 1,
    targets: anyAgent,
    tell: ({ by, as }) => `${by} asks to run ${as} in a shell`,
    make: (world, { by, as }) => ask(world, by!, as!, shellScript(as!)),
  },
  withdraw: {
    weight: 1,
    targets: ({ model }) =>
      [...model.requests, ...model.questions].flatMap(({ name, heard }) => (heard ? [] : { on: name })),
    tell: ({ on }) => `${on} is withdrawn`,
    make: ({ model }, { on }) =>
      [...model.requests, ...model.questions].find(({ name }) => name === on)!.withdrawal.abort(),
  },
  allow: answering(3, "allow", () => ({ answer: "allow" })),
  allowAlways: answering(3, "always", () => ({ answer: "allow", always: true })),
  deny: answering(2, "deny", () => ({ answer: "deny" })),
  denyUnasked: answering(1, "nothing, being away,", () => ({ answer: "deny" }), NOBODY.there),
  denyWithReason: answering(3, "no, with a reason,", (name) => ({ answer: "deny", reason: `not ${name}.` })),
  endAtDenial: {
    weight: 3,
    targets: (world) =>
      agentsThat(
        world,
        ({ inTurn, job }) =>
          inTurn && world.model.requests.some(({ answerers, heard }) => answerers[0] === job && heard === "deny"),
      ),
    tell: ({ by }) => `${by} ends its turn, because it was denied`,
    make: (world, { by }) => agentOf(world, by).finish(failed({ code: "approval.denied", message: "It was denied." })),
  },
  putQuestion: {
    weight: 2,
    targets: anyAgent,
    tell: ({ by, as }) => `${by} puts the question ${as}`,
    make: (world, { by, as }) => putQuestion(world, by!, as!),
  },
  answerQuestion: replying(2, "answers", "3", '{"count":3}'),
  misanswerQuestion: replying(1, "gives an answer that does not fit to", "many"),
  declineQuestion: replying(1, "declines", null, "declined"),
};
