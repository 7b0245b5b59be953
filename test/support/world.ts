import { tmpdir } from "node:os";
import { setImmediate } from "node:timers/promises";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as ManagedRuntime from "effect/ManagedRuntime";
import * as Scope from "effect/Scope";
import * as TestClock from "effect/testing/TestClock";
import { expect } from "vitest";
import { acp } from "../../adapters/agents/acp/protocol.ts";
import { Journal } from "../../adapters/journal/journal.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { orchestratorOver } from "../../src/api/client.ts";
import { recover } from "../../src/core/jobs/recovery.ts";
import { serve } from "../../src/core/requests/serve.ts";
import { Supervisor } from "../../src/core/supervisor.ts";

export const COMPLETED = { status: "completed", stopReason: "end_turn" };

/** A child that does nothing until it is told to. `auto` lists what it does at once, by itself. */
class FakeChild {
  pid = null;
  quiet = 0;
  heard = [];
  prompts = [];
  gone = false;
  opening = Promise.withResolvers();
  death = Promise.withResolvers();
  sweeping = Promise.withResolvers();
  died = this.death.promise;

  constructor(launch, world) {
    Object.assign(this, { launch, world, host: launch.host });
  }

  #hear(what, react) {
    this.heard.push(what);
    if (this.world.auto.includes(what)) react();
  }

  start = () => this.opening.resolve({ canResume: this.world.canResume });
  failToStart = (code) => this.opening.reject(new AgentctlError(code, "It failed to start."));
  finish = (outcome = COMPLETED) => this.turn?.resolve(outcome);
  die = () => this.death.resolve({ code: "agent.exited", message: "It died." });
  ask = (signal = new AbortController().signal) =>
    this.host.ask({ kind: "execute", title: "make", command: "make", paths: [], input: null, content: [] }, signal);

  open() {
    this.#hear("open", this.start);
    return this.opening.promise;
  }
  prompt({ prompt }) {
    this.host.saveSession("session");
    this.prompts.push(prompt[0].text);
    this.turn = Promise.withResolvers();
    this.#hear("prompt", this.finish);
    return this.turn.promise;
  }
  cancel = () => this.#hear("cancel", this.finish);
  hangUp = async () => this.#hear("hangUp", this.die);
  terminate = async () => this.#hear("terminate", this.die);
  async kill() {
    this.#hear("kill", this.sweeping.resolve);
    await this.sweeping.promise;
    this.gone = true;
  }
  dismiss = () => this.#hear("dismiss");
  diagnose = () => undefined;
  steer = async () => false;
  quietFor = () => this.quiet;
}

/** The real core and journal, with fake children, on a clock that moves only when told. */
export class World {
  children = [];
  faults = [];
  #runtime = ManagedRuntime.make(TestClock.layer({ warningDelay: "1 hour" }));
  #scope;
  #prompts = 0;

  static async open({
    auto = ["open", "hangUp", "terminate", "kill"],
    canResume = true,
    journal = new Journal(":memory:"),
    ...config
  } = {}) {
    const world = Object.assign(new World(), { auto, canResume, journal, config });
    await world.#boot();
    return world;
  }

  async #boot() {
    this.#scope = Scope.makeUnsafe();
    const start = (launch) => this.children[this.children.push(new FakeChild(launch, this)) - 1];
    const make = Supervisor.make({
      journal: this.journal,
      endpoint: { folder: tmpdir(), socket: "", cli: "" },
      config: {
        file: null,
        inline: { agents: { fake: { command: process.execPath, own: { ...acp, start } } }, ...this.config },
      },
      log() {},
      onFault: (error) => this.faults.push(error),
    });
    this.supervisor = await this.#runtime.runPromise(Scope.provide(make, this.#scope));
    await recover(this.supervisor);
    this.user = this.as({});
  }

  as = (credentials) => orchestratorOver({ ...serve(this.supervisor, { env: {}, ...credentials }), async close() {} });
  /** The interface as that conversation's agent has it. */
  inside = (conversation, credentials) =>
    this.as({ token: this.supervisor.conversations.get(conversation).child.instance.token, ...credentials });
  child = (conversation) => this.supervisor.conversations.get(conversation)?.child.instance?.child;

  /** Nothing here does I/O, so a few turns of the event loop let every promise and fiber come to rest. */
  async rest(result) {
    for (let turn = 0; turn < 3; turn++) await setImmediate();
    return result;
  }

  async advance(millis) {
    await this.#runtime.runPromise(TestClock.adjust(millis));
    await this.rest();
  }

  #turn = (options) => ({ prompt: `prompt ${++this.#prompts}`, inbox: true, ...options });
  run = async (options, caller = this.user) =>
    this.rest(await caller.run(this.#turn({ agent: "fake", cwd: tmpdir(), ...options })));
  send = async (conversation, options) => this.rest(await this.user.send(conversation, this.#turn(options)));
  events = (id) => Array.fromAsync(this.user.events(id, { follow: false }));

  /** Ends the supervisor between two steps, as SIGKILL would, and starts another on the same journal. */
  async crash({ downFor = 0 } = {}) {
    this.supervisor.interpreter.halt(new Error("Crashed"));
    for (const child of this.children) child.sweeping.resolve();
    await this.#runtime.runPromise(Scope.close(this.#scope, Exit.void));
    if (downFor > 0) await this.#runtime.runPromise(TestClock.adjust(downFor));
    await this.#boot();
  }

  /** Lets everything run out, and checks what must hold whatever happened before. */
  async [Symbol.asyncDispose]() {
    this.auto = ["open", "prompt", "cancel", "hangUp", "terminate", "kill"];
    for (const child of this.children) child.sweeping.resolve();
    for (const id of this.supervisor.jobs.keys()) await this.user.result(id);
    for (let days = 0; days < 20 && this.supervisor.conversations.size > 0; days++) await this.advance(86_400_000);

    const { jobs, conversations, approvals, slots } = this.supervisor;
    expect(this.faults).toEqual([]);
    expect([jobs.size, conversations.size, approvals.size, slots.holders.size], "machines left alive").toEqual([
      0, 0, 0, 0,
    ]);
    expect(this.children.filter(({ gone }) => !gone).length, "children left running").toBe(0);
    const prompts = this.children.flatMap((child) => child.prompts);
    expect(prompts, "prompts sent twice").toEqual([...new Set(prompts)]);
    for (const job of (await this.user.list({ all: true })).jobs) {
      const own = (await this.events(job.id)).filter((event) => event.job === job.id);
      const of = (type) => own.filter((event) => event.type === type);
      expect(job.settled).toBe(true);
      expect(of("job_started")).toHaveLength(1);
      expect(of("job_ended").map(({ status }) => status)).toEqual([job.status]);
      expect(of("approval_resolved").length).toBe(of("approval_requested").length);
    }
    await this.#runtime.runPromise(
      Effect.andThen(
        Scope.close(this.#scope, Exit.void),
        Effect.sync(() => this.journal.close()),
      ),
    );
    await this.#runtime.dispose();
  }
}
