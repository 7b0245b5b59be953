import type { Turn } from "../../../adapters/agents/adapter.ts";
import type { Approval } from "../../../machines/domain/approval.ts";
import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { readEvents } from "../../api/backend.ts";
import type { FakeAgent } from "./fake-agent.ts";
import { Ledger, type Task } from "./ledger.ts";
import { Oracle } from "./oracle.ts";
import { Crash, Stage } from "./stage.ts";

export const COMPLETED = { status: "completed", stopReason: "end_turn" } as const;
/** Far more than the longest chain of timers and reports that a story can leave behind. */
const MAX_ENDGAME = 500;

/** One story's stage, what it knows, and its judge. */
export class World {
  readonly stage = new Stage((puppet, turn) => this.#prompted(puppet, turn));
  readonly ledger = new Ledger(this.stage.journal);
  readonly oracle = new Oracle(this.ledger, this.stage.puppets);
  /** By root: what a reader that follows it has been given. */
  readonly followers = new Map<Task, Event[]>();
  /** Conversations whose work is to stop when a client lets go of them. */
  readonly leased = new Set<string>();
  inbox: readonly (readonly [Task, Approval])[] = [];
  #waiting = 0;
  #life = 1;

  /** A request that a crash or a refusal may end. Any other error is the core's fault. */
  request<Result>(
    call: () => Promise<Result>,
    then?: (result: Result) => void,
    refused?: (error: AgentctlError) => void,
  ): void {
    this.#waiting++;
    void Promise.try(call)
      .then(then, (error: unknown) => {
        if (error instanceof AgentctlError) refused?.(error);
        else this.oracle.demand("truth", error instanceof Crash, `a request threw: ${messageOf(error)}`);
      })
      .finally(() => this.#waiting--);
  }

  follow(root: Task): void {
    if (this.followers.has(root)) return;
    const events: Event[] = [];
    this.followers.set(root, events);
    this.request(async () => {
      for await (const event of readEvents(this.stage.client(), { id: root.row!.id, after: 0, follow: true }))
        events.push(event);
    });
  }

  read(): void {
    this.ledger.read((task, before) => {
      const { cut, conversation } = task.row!;
      const left = (): boolean =>
        this.leased.has(conversation) || this.stage.journal.conversations.get(conversation)!.state === "closed";
      if (cut && !before?.cut && left()) task.doom ??= "its conversation had been left or closed";
      this.oracle.changed(task, before);
    });
  }

  /** Makes one move, lets all that it sets off come to rest, and judges the result. */
  async step(move: () => unknown): Promise<void> {
    const { stage, ledger, oracle } = this;
    await move();
    await stage.settle();
    if (this.#life !== stage.lives) this.followers.clear();
    this.#life = stage.lives;
    this.read();
    this.inbox = stage.journal.approvals.pending().map(({ job, approval }) => [ledger.byId(job)!, approval]);
    for (const fault of stage.faults.splice(0))
      oracle.demand("truth", false, `the supervisor halted: ${messageOf(fault)}`);
    oracle.atRest(
      this.inbox.map(([task]) => task),
      this.followers,
    );
  }

  /** Lets time pass until the next timer, and for at most this long. False if no timer was set. */
  pass(limit = Infinity): boolean {
    const { clock, puppets } = this.stage;
    const millis = Math.min(limit, clock.nextIn);
    if (millis === Infinity) return false;
    for (const task of this.ledger.stored) {
      const { startedAt, endedAt, cut } = task.row;
      const held = this.inbox.some(([asker]) => asker.isUnder(task));
      if (startedAt === null || endedAt !== null || cut || held) continue;
      task.ran += millis;
      task.silence = (puppets.find((puppet) => puppet.task === task)?.quietFor() ?? 0) + millis;
    }
    clock.jump(millis);
    return true;
  }

  /** Every agent cooperates from here on, and the user asks after every tree. All must then come to an end. */
  async playOut(): Promise<void> {
    const { stage, ledger, oracle } = this;
    stage.journal.fuse = undefined;
    for (let moves = 0, more = true; more && moves < MAX_ENDGAME && oracle.breaches.length === 0; moves++) {
      await this.step(() => {
        const [busy, slow] = [
          stage.puppets.filter(({ inTurn }) => inTurn),
          stage.puppets.filter(({ pending }) => pending.length > 0),
        ];
        const unattended = ledger.stored.filter((task) => task.open && !task.above && !this.followers.has(task));
        for (const root of unattended) this.follow(root);
        for (const puppet of busy) this.finish(puppet);
        for (const { pending } of slow) pending.shift()!();
        more = busy.length + slow.length + unattended.length > 0 || this.pass();
      });
    }
    if (oracle.breaches.length > 0) return;
    const roots = ledger.stored.filter(({ above }) => !above);
    const events = await Promise.all(
      roots.map(({ row }) => Array.fromAsync(readEvents(stage.client(), { id: row.id, after: 0, follow: false }))),
    );
    oracle.atEnd(events.flat());
    oracle.demand("stop", this.#waiting === 0, "a request is never answered");
    oracle.demand("stop", stage.supervisor.conversations.size === 0, "a conversation's machines are never stopped");
  }

  finish(puppet: FakeAgent): void {
    puppet.task!.finished = true;
    puppet.finish(COMPLETED);
  }

  #prompted(puppet: FakeAgent, turn: Turn): void {
    this.read();
    const text = textOf(turn.prompt);
    const result = this.ledger.byId(/^job-\w+/m.exec(text)?.[0]);
    const isItsReport = ({ isReport, above, row }: Task): boolean =>
      isReport && above === result?.above && row!.startedAt !== null;
    puppet.task = this.ledger.tasks.get(text) ?? this.ledger.stored.findLast(isItsReport);
    this.oracle.demand("truth", puppet.task, `an agent was given a prompt that nobody sent: "${text}"`);
    if (puppet.task) this.oracle.prompted(puppet.task, puppet, turn);
  }
}
