import { failed } from "../../../../machines/domain/outcome.ts";
import { CWD } from "../simulated-core.ts";
import type { PlanWorld, StoryTask } from "./plan-world.ts";

/** One line of a plan's story, which is also its name when the story is played again. */
export interface PlanMove {
  readonly told: string;
  readonly weight: number;
  readonly make: () => unknown;
}

const move = (told: string, weight: number, make: () => unknown): PlanMove => ({ told, weight, make });

function agentMoves(world: PlanWorld): PlanMove[] {
  return world.core.agents
    .filter(({ inTurn }) => inTurn)
    .flatMap((agent) => {
      const title = world.taskOf(agent);
      const question = { text: "Go on?", fields: [] };
      return [
        move(`the agent of ${title} ends its turn`, 20, () => agent.finish({ status: "completed" })),
        move(`the agent of ${title} fails`, 1, () =>
          agent.finish(failed({ code: "agent.failed", message: "It failed." })),
        ),
        move(`the agent of ${title} spends two dollars`, 2, () =>
          agent.host.usage({ cost: [{ amount: "2", currency: "USD" }] }, { turnGoesOn: true }),
        ),
        move(`the agent of ${title} asks`, 1, () => {
          world.hasAsked = true;
          void agent.host.question(question, new AbortController().signal);
        }),
      ];
    });
}

function workplaceMoves({ core, branch }: PlanWorld): PlanMove[] {
  const [{ running, acts }, whose] = [
    core.workplaces,
    (job: string) => core.journal.jobs.get(job)!.conversation.replace(/^base-.*/, "the base"),
  ];
  return [
    ...[...running].flatMap((phase) => [
      move(`the ${phase.phase} of ${whose(phase.job)} passes`, 20, () => phase.end(true)),
      move(`the ${phase.phase} of ${whose(phase.job)} fails`, 2, () => phase.end(false)),
    ]),
    ...[...acts].flatMap((act) =>
      [true, false].map((well) => move(`a discard ${well ? "ends" : "fails"}`, well ? 15 : 1, () => act.end(well))),
    ),
    ...[...branch.steps].flatMap((step) =>
      [...step.results, "breaks"].map((result, index) =>
        move(`${step.name} ${result}`, index === 0 ? 24 : index === 1 && result !== "breaks" ? 9 : 1, () =>
          step.end(result),
        ),
      ),
    ),
  ];
}

function userMoves(world: PlanWorld): PlanMove[] {
  const { core, branch, plan, tasks } = world;
  const isStopping = core.shuttingDown || (world.isCancelled && !plan?.settled) || plan?.state === "publishing";
  // Each start waits for a plan that is being stopped, and so for further moves.
  const starts = isStopping
    ? []
    : [
        move("the user runs the command", plan?.settled === false ? 1 : 30, () => world.start()),
        move("the user runs the command with --retry", plan?.settled ? 10 : 1, () => world.start({ retry: true })),
        move("the user runs the command with --pr", plan?.settled === false ? 0.5 : 10, () =>
          world.start({ pr: true }),
        ),
      ];
  if (!plan) return starts;
  const prompt = (conversation: string) => async () => {
    [world.hasAsked, world.isCancelled] = [true, false];
    await world.request("start", { conversation, prompt: "A hint", env: {} });
  };
  const cancel = (): void => {
    world.isCancelled = true;
    void world.request("cancelPlan", { id: plan.id, cwd: CWD });
  };
  const isLast = ({ title }: StoryTask): boolean =>
    tasks.length > 1 && !tasks.some(({ after }) => after.includes(title));
  const edit = (edited: StoryTask[]) => () => (Object.assign(world, { tasks: edited }), world.start());
  return [
    ...starts,
    ...(isStopping ? [] : [move("the user turns the file upside down", 0.5, edit(tasks.toReversed()))]),
    ...(isStopping ? [] : tasks.filter(isLast)).map((task) =>
      move(`the user deletes ${task.title}`, 0.15, edit(tasks.filter((other) => other !== task))),
    ),
    move("the user cancels the plan", 1, cancel),
    move("the user commits to the branch", 1.5, () => branch.commits.push(undefined)),
    ...plan.tasks.flatMap(({ title, conversation, state }) =>
      conversation === undefined || state === "landed" || world.isCancelled || plan.state === "publishing"
        ? []
        : [
            move(`the user prompts ${title}`, state === "failed" ? 5 : 0.7, prompt(conversation)),
            move(`the user cancels ${title}`, 0.3, () => void world.request("cancel", { id: conversation })),
          ],
    ),
    ...[...core.supervisor.questions.keys()]
      .slice(0, 1)
      .map((id) =>
        move("the user declines a question", 5, () =>
          world.request("answerQuestion", { id, answer: null, by: "the user" }),
        ),
      ),
  ];
}

export function movesIn(world: PlanWorld): PlanMove[] {
  const { core } = world;
  const crashes = [false, true].map((committed) =>
    move(`the supervisor will be killed just ${committed ? "after" : "before"} its next commit`, 0.4, () => {
      core.journal.plannedCrash = { steps: 1, committed };
    }),
  );
  return [
    ...userMoves(world),
    ...agentMoves(world),
    ...workplaceMoves(world),
    ...crashes,
    move("the supervisor is killed", 0.7, () => core.crash()),
    move("the supervisor is asked to restart", 0.7, () => core.shutDown()),
    ...(core.clock.nextIn === Infinity
      ? []
      : [move("the next timer fires", 1.5, () => core.clock.jump(core.clock.nextIn))]),
  ];
}
