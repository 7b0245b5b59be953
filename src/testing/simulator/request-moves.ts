import { type Answer, APPROVE_MODES, type ApproveMode } from "../../../machines/domain/approval.ts";
import type { Backend } from "../../api/backend.ts";
import { TEMPERAMENTS } from "./fake-agent.ts";
import { Task } from "./ledger.ts";
import { type Kind, type Move, type Pick, servant, servants } from "./move.ts";
import { CWD } from "./stage.ts";
import type { World } from "./world.ts";

const MAX_TREES = 4;
const CLIENTS = ["the user", "an editor"];

const named = ({ ledger }: World, name: string | undefined): Task => ledger.tasks.get(name!)!;
const jobs = ({ ledger }: World, fits: (task: Task) => boolean) =>
  ledger.stored.filter(fits).map(({ name }) => ({ on: name }));
const roomForRoot = (world: World): boolean => jobs(world, ({ above }) => !above).length < MAX_TREES;
const byClients = (targets: readonly object[]) => targets.flatMap((target) => CLIENTS.map((by) => ({ ...target, by })));

const callerOf = (world: World, by: string | undefined): Backend =>
  by === undefined || CLIENTS.includes(by) ? world.stage.client(by) : world.stage.inside(servant(world, by));

/** Each agent that is in a turn, with each job that its conversation has delegated. */
function ownJobs(world: World, fits: (task: Task) => boolean) {
  return servants(world, ({ inTurn }) => inTurn).flatMap(({ by }) =>
    jobs(
      world,
      (task) => !task.isReport && task.above?.row!.conversation === named(world, by).row!.conversation && fits(task),
    ).map((job) => ({ ...job, by })),
  );
}

const anyAgent = (pick: Pick): Partial<Move> => ({
  agent: pick([...TEMPERAMENTS, "plain", "plain"] as const),
  approve: pick([...APPROVE_MODES, "ask", "ask", "ask"] as const),
});

function start(world: World, { on, by, as, agent, approve = "ask", budget, close }: Move): void {
  const above = by === undefined || CLIENTS.includes(by) ? undefined : named(world, by);
  const mode = APPROVE_MODES.find((tightest) => tightest === approve || tightest === above?.mode) as ApproveMode;
  const task = new Task(as!, above, mode, { budget });
  const place = on === undefined ? { agent, cwd: CWD } : { conversation: named(world, on).row!.conversation };
  const doomed = above?.doomed;
  world.ledger.tasks.set(task.name, task);
  world.request(
    () =>
      callerOf(world, by).call("start", {
        ...place,
        prompt: task.name,
        idempotencyKey: task.name,
        env: {},
        approve,
        budget: budget ?? 1000,
        close,
      }),
    () => {
      task.acknowledged = true;
      world.oracle.demand("stop", !doomed, `${by} could delegate although ${doomed}`);
      world.read();
      if (!above) world.follow(task);
    },
  );
}

function cancel(world: World, { on, by }: Move): void {
  const { ledger, stage, oracle } = world;
  const task = named(world, on);
  const spared = new Set(
    ledger.stored.flatMap((other) => (other.open && !other.isUnder(task) ? other.row.conversation : [])),
  );
  world.request(
    () => callerOf(world, by).call("cancel", { id: task.row!.id }),
    () => {
      world.read();
      oracle.cancelReturned(task, spared);
    },
  );
  if (stage.journal.jobs.get(task.row!.id)!.cancelledAt === null) return;
  task.doom ??= `${on} had been cancelled`;
  if (by !== undefined) task.delivered ||= "perhaps";
}

function answering(answer: Answer): Kind {
  return {
    weight: 3,
    targets: ({ inbox }) => inbox.map(([{ name }]) => ({ on: name })),
    tell: ({ on }) => `the user says ${answer} to ${on}'s request`,
    make({ inbox, ledger, stage }, { on }) {
      const [task, { id, kind, summary }] = inbox.find(([{ name }]) => name === on)!;
      if (kind === "launch") task.consented = answer === "allow";
      else ledger.questions.find(({ name }) => summary.endsWith(`] ${name}`))!.given = answer;
      return stage
        .client()
        .call("answer", { id, answer, by: "the user" })
        .catch(() => {});
    },
  };
}

/** What a user, an editor or an agent asks of the supervisor. */
export const REQUEST_MOVES: Readonly<Record<string, Kind>> = {
  run: {
    weight: 2,
    targets: (world) => (roomForRoot(world) ? [{}] : []),
    details: (pick) => ({
      ...anyAgent(pick),
      budget: pick([undefined, undefined, 0, 1]),
      close: pick([false, false, false, true]),
    }),
    tell: ({ as, agent, approve, budget, close }) =>
      `the user runs ${as} on a ${agent} agent under "${approve}"${budget === undefined ? "" : ` with $${budget}`}${close ? ", to be closed" : ""}`,
    make: start,
  },
  send: {
    weight: 2,
    targets: (world) => (roomForRoot(world) ? byClients(jobs(world, () => true)) : []),
    tell: ({ by, as, on }) => `${by} sends ${as} to the conversation of ${on}`,
    make: start,
  },
  delegate: {
    weight: 10,
    targets: (world) => servants(world, ({ task }) => task!.open),
    details: anyAgent,
    tell: ({ by, as, agent, approve }) => `${by} delegates ${as} to a ${agent} agent under "${approve}"`,
    make: start,
  },
  followUp: {
    weight: 2,
    targets: (world) => ownJobs(world, () => true),
    tell: ({ by, as, on }) => `${by} sends ${as} to the conversation of ${on}`,
    make: start,
  },
  collect: {
    weight: 3,
    targets: (world) => ownJobs(world, ({ open }) => !open),
    tell: ({ by, on }) => `${by} collects the result of ${on}`,
    make(world, { by, on }) {
      const task = named(world, on);
      task.delivered ||= "perhaps";
      const certain = !named(world, by).row!.cut && !task.row!.collected;
      const life = world.stage.supervisor;
      world.request(
        () => callerOf(world, by).call("jobs", { ids: [task.row!.id], until: "now" }),
        () => certain && !life.interpreter.halted && (task.delivered = true),
      );
    },
  },
  inquire: {
    weight: 2,
    targets: (world) => jobs(world, (task) => task.open && !task.above && !world.followers.has(task)),
    tell: ({ on }) => `the user asks after ${on}`,
    make: (world, { on }) => world.follow(named(world, on)),
  },
  allow: answering("allow"),
  deny: answering("deny"),
  cancel: {
    weight: 3,
    targets: (world) => [...jobs(world, ({ open }) => open), ...ownJobs(world, ({ open }) => open)],
    tell: ({ by = "the user", on }) => `${by} cancels ${on}`,
    make: cancel,
  },
  close: {
    weight: 1,
    targets: (world) => jobs(world, () => true),
    tell: ({ on }) => `the user closes the conversation of ${on}`,
    make(world, { on }) {
      const id = named(world, on).row!.conversation;
      world.request(() => world.stage.client().call("close", { id }));
      if (world.stage.journal.conversations.get(id)!.state !== "closed") return;
      for (const task of world.ledger.stored)
        if (task.open && task.row.conversation === id) task.doom ??= "its conversation had been closed";
    },
  },
  attach: {
    weight: 1,
    targets: (world) => byClients(jobs(world, ({ above }) => !above)),
    details: (pick) => ({ parting: pick(["keep", "cancel", "close"] as const) }),
    tell: ({ by, on, parting }) => `${by} attaches to the conversation of ${on}, to ${parting} it on leaving`,
    make(world, { by, on, parting = "keep" }) {
      const id = named(world, on).row!.conversation;
      if (parting !== "keep") world.leased.add(id);
      world.request(() => callerOf(world, by).call("attach", { id, parting, mcpServers: [] }));
    },
  },
  leave: {
    weight: 1,
    targets: ({ stage }) =>
      stage.supervisor.conversations.values().some(({ attachment }) => attachment) ? byClients([{}]) : [],
    tell: ({ by }) => `${by} leaves`,
    make: (world, { by }) => callerOf(world, by).close(),
  },
};
