import { setTimeout } from "node:timers/promises";
import type { z } from "zod";
import { AgentctlError, errorOf, type Failure, failureOf } from "../../../machines/failure.ts";
import type { SupervisedProcess } from "../../process/supervised.ts";
import { LineTooLong } from "../../wire/lines.ts";
import { Peer, PeerClosed, type PeerOptions } from "../../wire/peer.ts";
import type { Launch } from "../adapter.ts";
import { exited, lineTooLong, signInPrompt } from "./failures.ts";

const EXCERPT = 2048;
/** The end of stdout and the exit arrive in either order, and the exit code is the better explanation. */
const EXIT_WAIT = 500;

/** JSON-RPC with an agent's process, and the story of how that ended. */
export class Link {
  readonly #launch: Launch;
  readonly #peer: Peer;
  readonly #waiting = new Set<(error: unknown) => void>();
  #greeting = "";

  readonly process: SupervisedProcess;
  readonly died: Promise<Failure>;

  constructor(launch: Launch, handlers: Pick<PeerOptions, "onRequest" | "onNotification">) {
    const { program, quirks, host } = (this.#launch = launch);
    const child = (this.process = host.spawn({ ...program, env: { ...program.env, ...quirks.env?.(launch) } }));
    this.#peer = new Peer({
      ...handlers,
      input: child.stdout,
      output: child.stdin,
      withdrawal: { method: "$/cancel_request", answered: true },
      onNoise: (line) => host.log("Skipped a line that is not JSON-RPC", { line: line.slice(0, EXCERPT) }),
    });
    // Raw, because a prompt for a password has no newline.
    child.stdout.on("data", (chunk: Buffer) => {
      if (this.#greeting.length < EXCERPT) this.#greeting += chunk.toString("utf8", 0, EXCERPT);
    });

    const exit = child.exited.then((ending) => exited(launch, ending, child.stderrTail));
    const silence = this.#peer.closed.then(async (error) => {
      if (error) return error instanceof LineTooLong ? lineTooLong(launch) : failureOf(error);
      await setTimeout(EXIT_WAIT, undefined, { ref: false });
      return exited(launch, "closed its stdout", child.stderrTail);
    });
    this.died = Promise.race([exit, silence]);
    void this.died.then(() => {
      for (const reject of this.#waiting) reject(new PeerClosed());
    });
  }

  /** Rejects with an RpcError if the agent refuses, and with an AgentctlError once it has died. */
  async request(method: string, params: object): Promise<unknown> {
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    // A helper that holds stdout keeps the peer open after the agent's death.
    this.#waiting.add(reject);
    this.#peer.request(method, params).then(resolve, reject);
    try {
      return await promise;
    } catch (error) {
      throw error instanceof PeerClosed ? new Died(await this.died) : error;
    } finally {
      this.#waiting.delete(reject);
    }
  }

  notify(method: string, params: object): void {
    this.#peer.notify(method, params);
  }

  expect<Type>(schema: z.ZodType<Type>, method: string, result: unknown): Type {
    const parsed = schema.safeParse(result);
    if (parsed.success) return parsed.data;
    const message = `${this.#launch.agent} answered ${method} with something that is not ACP. Check its command in the config.`;
    throw errorOf({ code: "agent.unsupported", message });
  }

  signInPrompt(): Failure | undefined {
    const noise = this.#greeting.split("\n").filter((line) => !line.startsWith("{"));
    return signInPrompt(this.#launch, [...noise, this.process.stderrTail].join("\n"));
  }
}

export class Died extends AgentctlError {
  constructor({ code, message }: Failure) {
    super(code, message);
  }
}
