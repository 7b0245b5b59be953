import { tmpdir } from "node:os";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import { acp } from "../../../adapters/agents/acp/protocol.ts";
import type { Adapter, Launch, Turn } from "../../../adapters/agents/adapter.ts";
import { Journal } from "../../../adapters/journal/journal.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { Backend } from "../../api/backend.ts";
import { TOKEN_VARIABLE } from "../../api/delegation.ts";
import { onClock } from "../../core/clock.ts";
import { recover } from "../../core/recovery.ts";
import { serve } from "../../core/requests/serve.ts";
import { Supervisor } from "../../core/supervisor.ts";
import { rest, VirtualClock } from "../clock.ts";
import { FakeAgent, TEMPERAMENTS } from "./fake-agent.ts";

/** Small, so that a short story reaches each of them. */
export const LIMITS = {
  maxDepth: 3,
  maxJobsPerTree: 5,
  maxChildren: 4,
  timeout: 60_000,
  stallTimeout: 25_000,
  approvalTimeout: 40_000,
  startTimeout: 10_000,
  stopGrace: 2000,
  idleTimeout: 30_000,
  conversationTimeout: 90_000,
};
export const CWD = tmpdir();

const agentsOf = (start: Adapter) =>
  Object.fromEntries(
    TEMPERAMENTS.map((name) => [
      name,
      { command: process.execPath, asks: name !== "unasking", own: { ...acp, start } },
    ]),
  );

export class Crash extends Error {}

/** The real journal, with a fuse that ends its supervisor just before a commit or just after it. */
class FusedJournal extends Journal {
  fuse: { steps: number; readonly committed: boolean } | undefined;

  override transaction(work: () => void, synced?: boolean): void {
    const { fuse } = this;
    if (!fuse || --fuse.steps > 0) return super.transaction(work, synced);
    this.fuse = undefined;
    super.transaction(() => {
      work();
      this.events.flush();
      if (!fuse.committed) throw new Crash();
    });
    throw new Crash();
  }
}

/** The real core on a virtual clock, with puppets for children. It starts a new supervisor whenever one has ended. */
export class Stage {
  readonly #onPrompt: (puppet: FakeAgent, turn: Turn) => void;
  #scope!: Scope.Closeable;
  #clients = new Map<string, Backend>();
  #ended = false;

  readonly clock = new VirtualClock();
  readonly journal = new FusedJournal(IN_MEMORY);
  readonly puppets: FakeAgent[] = [];
  readonly faults: unknown[] = [];
  supervisor!: Supervisor;
  lives = 0;

  constructor(onPrompt: (puppet: FakeAgent, turn: Turn) => void) {
    this.#onPrompt = onPrompt;
    this.#boot();
  }

  /** A caller outside every tree. One name is one connection. */
  client(name = "the user"): Backend {
    if (!this.#clients.has(name)) this.#clients.set(name, serve(this.supervisor, { env: {} }));
    return this.#clients.get(name)!;
  }

  inside({ launch }: FakeAgent): Backend {
    return serve(this.supervisor, { env: {}, token: launch.program.env[TOKEN_VARIABLE] });
  }

  crash(): void {
    this.#ended = true;
  }

  shutDown(): void {
    const { supervisor } = this;
    const end = (): unknown => supervisor === this.supervisor && this.crash();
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

  #boot(): void {
    const conjure = (launch: Launch): FakeAgent =>
      this.puppets[this.puppets.push(new FakeAgent(launch, this.clock, this.#onPrompt)) - 1]!;
    const make = Supervisor.make({
      journal: this.journal,
      endpoint: { folder: CWD, socket: "", cli: "" },
      config: { file: null, inline: { agents: agentsOf(conjure), limits: LIMITS } },
      log() {},
      onFault: (error) => {
        if (!(error instanceof Crash)) this.faults.push(error);
        this.crash();
      },
    });
    [this.#scope, this.#clients, this.#ended] = [Scope.makeUnsafe(), new Map(), false];
    this.supervisor = Effect.runSync(Scope.provide(onClock(make, this.clock), this.#scope));
    this.lives++;
    recover(this.supervisor).catch(() => {});
  }

  /** Closing the scope stands for the watchdog. What the supervisor had in memory goes with it. */
  async #teardown(): Promise<void> {
    this.supervisor.interpreter.halt(new Crash());
    this.supervisor.changes.end(new Crash());
    let closed = false;
    void Effect.runPromise(Scope.close(this.#scope, Exit.void)).then(() => (closed = true));
    while (!closed) {
      for (const puppet of this.puppets) if (!puppet.alive) puppet.pending.shift()?.();
      await rest();
    }
    this.journal.fuse = { steps: 1, committed: false };
    await Promise.try(() => this.journal.transaction(() => {})).catch(() => {});
  }
}
