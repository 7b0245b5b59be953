import { randomUUID } from "node:crypto";
import { Semaphore } from "../wire/semaphore.ts";
import type { Server } from "./address.ts";
import { Connection, reasonOf, STATUS, statusOf } from "./connection.ts";
import { Part, type Question, queuesOf, unpack } from "./contract.ts";

/** Temporal allows a namespace 1,200 waiting requests on each of its front ends. */
const WATCHES = 400;
const WORKER_CHECK_TIME = 3000;
const CALL_TIMEOUT = 15_000;

const open = new Map<string, Pool>();

/** A pool as its submitters see it. All the jobs that follow one share its connection. */
export class Pool {
  readonly #key: string;
  #lastCheck: { readonly at: number; readonly answered: Promise<boolean> } | undefined;
  #lastPoll = Infinity;
  #users = 0;

  readonly name: string;
  readonly queues: ReturnType<typeof queuesOf>;
  readonly connection: Connection;
  readonly watches = new Semaphore(WATCHES);
  /** How many jobs are looked at on a timer just now. */
  followed = 0;

  static use(server: Server, name: string): Pool {
    const key = JSON.stringify([server, name]);
    const pool = open.get(key) ?? new Pool(key, server, name);
    open.set(key, pool);
    pool.#users++;
    return pool;
  }

  private constructor(key: string, server: Server, name: string) {
    this.#key = key;
    this.name = name;
    this.queues = queuesOf(name);
    this.connection = new Connection(server);
  }

  [Symbol.dispose](): void {
    if (--this.#users > 0) return;
    open.delete(this.#key);
    void this.connection.close();
  }

  /** Whether the pool has a worker, busy or not. The workflow is any of the pool's. */
  isStaffed(workflowId: string): Promise<boolean> {
    const at = performance.now();
    if (!this.#lastCheck || at - this.#lastCheck.at > WORKER_CHECK_TIME)
      this.#lastCheck = { at, answered: this.#askForWorkers(workflowId) };
    return this.#lastCheck.answered;
  }

  async #askForWorkers(workflowId: string): Promise<boolean> {
    const { connection } = this;
    const { namespace } = connection;
    const { pollers } = await connection.ask((service) =>
      service.describeTaskQueue({ namespace, taskQueue: { name: this.queues.workflows } }),
    );
    const before = this.#lastPoll;
    this.#lastPoll = Math.max(...pollers.map(({ lastAccessTime }) => Number(lastAccessTime?.seconds)));
    if (pollers.length === 0) return false;
    if (this.#lastPoll > before) return true;
    // Temporal lists a poller for five minutes after it has gone. One that has not polled anew may be idle, or dead.
    const query = { namespace, execution: { workflowId }, query: { queryType: "__stack_trace" } };
    return connection
      .ask((service) => service.queryWorkflow(query), { waitsUpTo: WORKER_CHECK_TIME })
      .then(
        () => true,
        (error: unknown) => statusOf(error) !== STATUS.late && !/no poller/i.test(reasonOf(error)),
      );
  }

  /** Resolves with the worker's reply, or with undefined if it gave none. Rejects if Temporal is out of reach. */
  async ask(worker: string, question: Question, signal: AbortSignal): Promise<unknown> {
    let packed = "";
    for (let more = true; more;) {
      const part = await this.#call([this.queues.own(worker), { question, offset: packed.length }], signal);
      if (!part) return undefined;
      packed += part.text;
      ({ more } = part);
    }
    return unpack(packed);
  }

  async #call(args: unknown[], signal: AbortSignal): Promise<Part | undefined> {
    const { connection } = this;
    const workflowId = `agentctl-call-${randomUUID()}`;
    const options = { workflowId, taskQueue: this.queues.workflows, workflowExecutionTimeout: CALL_TIMEOUT, args };
    const reply = await connection
      .ask((_, client) => client.workflow.execute("agentctlCall", options), { signal, waitsUpTo: 2 * CALL_TIMEOUT })
      .catch((error: Error) => (error.name === "WorkflowFailedError" ? undefined : Promise.reject(error)));
    // The call's history may hold output, which is not to pile up there. If deleting is not allowed, retention does it.
    const request = { namespace: connection.namespace, workflowExecution: { workflowId } };
    await connection.ask((service) => service.deleteWorkflowExecution(request), { signal }).catch(() => {});
    return Part.optional().parse(reply);
  }
}
