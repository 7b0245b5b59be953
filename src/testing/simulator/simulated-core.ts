import { tmpdir } from "node:os";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import { acp } from "../../../adapters/agents/acp/protocol.ts";
import type { Launch } from "../../../adapters/agents/adapter.ts";
import type { Protocol } from "../../../adapters/agents/protocol.ts";
import type { Backend } from "../../api/backend.ts";
import { TOKEN_VARIABLE } from "../../api/delegation.ts";
import type { AgentEntry } from "../../core/config/agent-entry.ts";
import { recover } from "../../core/jobs/recovery.ts";
import { serve } from "../../core/requests/serve.ts";
import { onClock } from "../../core/runtime/clock.ts";
import { Supervisor } from "../../core/supervisor.ts";
import { rest, VirtualClock } from "../clock.ts";
import { type AgentListeners, BEHAVIOURS, FakeAgent } from "./fake-agent.ts";
import { type OnSending, FakeHost, REMOTE_AGENTS } from "./fake-host.ts";
import { FakeSubagent } from "./fake-subagent.ts";
import { FakeThreads } from "./fake-threads.ts";
import { FakeWorkplaces, type PhaseListeners, SET_UP } from "./fake-workplaces.ts";
import { Crash, Defect, FaultyJournal } from "./faults.ts";

/** Small, so that a short story reaches each of them. */
export const LIMITS = {
  maxDepth: 3,
  maxJobsPerTree: 5,
  maxChildren: 4,
  timeout: 60_000,
  maxTimeout: 400_000,
  stallTimeout: 25_000,
  backgroundWait: 35_000,
  approvalTimeout: 40_000,
  startTimeout: 10_000,
  stopGrace: 2000,
  idleTimeout: 30_000,
  conversationTimeout: 90_000,
};
export const CWD = tmpdir();
/** It behaves as `plain` does. */
export const REVIEWER = "critic";
const EPOCH = Date.UTC(2030, 0);

export interface Listeners extends AgentListeners, PhaseListeners {
  readonly onSending: OnSending;
}

/** The real core on a virtual clock, with fake agents. It starts a new supervisor whenever one has ended. */
export class SimulatedCore {
  readonly #listeners: Listeners;
  #scope!: Scope.Closeable;
  #clients = new Map<string, Backend>();
  #ended = false;

  readonly clock = new VirtualClock();
  readonly journal = new FaultyJournal();
  readonly agents: FakeAgent[] = [];
  readonly host: FakeHost;
  readonly fakeThreads = new FakeThreads();
  readonly workplaces: FakeWorkplaces;
  readonly faults: unknown[] = [];
  supervisor!: Supervisor;
  /** How many supervisors there have been. */
  starts = 0;
  shuttingDown = false;
  /** How far the wall clock is ahead of the monotonic one. */
  wallClockOffset = 0;
  /** The adapter of the next child throws as it starts. */
  breaksNextChild = false;
  /** Looking up an agent throws. */
  breaksResolving = false;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
    this.host = new FakeHost(this.clock, listeners.onSending);
    this.workplaces = new FakeWorkplaces(listeners, () => this.supervisor.interpreter);
    this.#boot();
  }

  get wallTime(): number {
    return EPOCH + this.clock.now() + this.wallClockOffset;
  }

  /** For a prompt of the core's own, which names no job. */
  jobServedBy({ launch }: FakeAgent): string | undefined {
    const instances = [...this.supervisor.slots.holders].flatMap(({ instance }) => instance ?? []);
    return instances.find(({ token }) => token === launch.program.env[TOKEN_VARIABLE])?.job.id;
  }

  /** A caller outside every tree. One name is one connection. */
  client(name = "the user"): Backend {
    if (!this.#clients.has(name)) this.#clients.set(name, serve(this.supervisor, { env: {} }));
    return this.#clients.get(name)!;
  }

  inside({ launch }: FakeAgent): Backend {
    return serve(this.supervisor, { env: {}, token: launch.program.env[TOKEN_VARIABLE] });
  }

  startSubagent(parent: FakeAgent): FakeSubagent {
    const subagent = new FakeSubagent(parent, this.agents.length + 1, this.clock);
    this.agents.push(subagent);
    return subagent;
  }

  crash(): void {
    this.#ended = true;
  }

  shutDown(): void {
    const { supervisor } = this;
    const end = (): unknown => supervisor === this.supervisor && this.crash();
    this.shuttingDown = true;
    supervisor.shutDown().then(end, end);
  }

  async settle(): Promise<void> {
    await rest();
    if (!this.#ended) return;
    await this.#teardown();
    this.#boot();
    await rest();
  }

  async close(): Promise<void> {
    await this.#teardown();
    this.journal.close();
  }

  #startAgent(launch: Launch): FakeAgent {
    const agent = new FakeAgent(launch, this.agents.length + 1, this.clock, this.#listeners);
    if (this.breaksNextChild) agent.throwsIn = "open";
    this.breaksNextChild = false;
    this.agents.push(agent);
    return agent;
  }

  #entries(): Record<string, AgentEntry> {
    const abilities: Protocol["abilities"] = (format) => {
      if (this.breaksResolving) throw new Defect("the lookup of an agent");
      return acp.abilities(format);
    };
    const local: Protocol = { keys: {}, abilities, start: (launch) => this.#startAgent(launch) };
    const elsewhere = (name: string): Protocol => ({
      keys: {},
      abilities: (format) => ({ ...abilities(format), elsewhere: name === "pooled" ? "pool" : "host" }),
      address: () => "The host",
      access() {},
      transport: async (job) => this.host.transport(job),
    });
    const entry = (name: string, own: Protocol) => [
      name,
      { command: process.execPath, asks: name !== "unasking", own },
    ];
    return Object.fromEntries([
      ...[...BEHAVIOURS, REVIEWER].map((name) => entry(name, local)),
      ...REMOTE_AGENTS.map((name) => entry(name, elsewhere(name))),
    ]) as Record<string, AgentEntry>;
  }

  #boot(): void {
    const make = Supervisor.make({
      journal: this.journal,
      endpoint: { folder: CWD, socket: "", cli: "" },
      config: {
        file: null,
        inline: { agents: this.#entries(), limits: LIMITS, checkpoints: false, worktree: { setup: SET_UP } },
      },
      workplaces: this.workplaces,
      threads: this.fakeThreads.threads,
      log() {},
      onFault: (error) => {
        if (!(error instanceof Crash)) this.faults.push(error);
        this.crash();
      },
    });
    [this.#scope, this.#clients, this.#ended, this.shuttingDown] = [Scope.makeUnsafe(), new Map(), false, false];
    this.host.failingSince.clear();
    this.host.answered.clear();
    this.supervisor = Effect.runSync(
      Scope.provide(
        onClock(make, this.clock, () => this.wallTime),
        this.#scope,
      ),
    );
    this.starts++;
    // A failure is a fault, which `onFault` has heard of.
    recover(this.supervisor).catch(() => {});
  }

  /** Closing the scope stands for the watchdog. What the supervisor had in memory goes with it. */
  async #teardown(): Promise<void> {
    this.supervisor.interpreter.halt(new Crash());
    this.supervisor.changes.end(new Crash());
    let closed = false;
    void Effect.runPromise(Scope.close(this.#scope, Exit.void)).then(() => (closed = true));
    while (!closed) {
      for (const agent of this.agents) if (!agent.alive) agent.pending.shift()?.();
      for (const phase of this.workplaces.running) phase.end(false);
      for (const act of this.workplaces.acts) act.end(false);
      await rest();
    }
    for (const step of this.workplaces.branch?.steps ?? []) step.end("breaks");
    this.journal.plannedCrash = { steps: 1, committed: false };
    await Promise.try(() => this.journal.transaction(() => {})).catch(() => {});
  }
}
