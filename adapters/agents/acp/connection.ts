import type { z } from "zod";
import { errorOf, type Failure } from "../../../machines/domain/failure.ts";
import type { SupervisedProcess } from "../../process/supervised.ts";
import { JITLESS } from "../../wire/jitless.ts";
import { Peer, PeerClosed, type PeerOptions } from "../../wire/peer.ts";
import type { Launch } from "../adapter.ts";
import { deathOf, Died } from "../death.ts";
import { authRequired, signInPrompt } from "../failures.ts";

/** A sign-in prompt comes early. Reads are kept whole, since half a credential could not be hidden. */
const GREETING_LENGTH = 2048;

/** JSON-RPC with an agent's process, and the story of how that ended. */
export class AgentConnection {
  readonly #launch: Launch;
  readonly #peer: Peer;
  readonly #waiting = new Set<(error: unknown) => void>();
  #greeting = "";
  #lastMethod = "";

  readonly process: SupervisedProcess;
  readonly died: Promise<Failure>;

  constructor(launch: Launch, handlers: Pick<PeerOptions, "onRequest" | "onNotification">) {
    const { program, quirks, host } = (this.#launch = launch);
    const child = (this.process = host.spawn({
      ...program,
      args: [...program.args, ...(quirks.args?.(launch) ?? [])],
      env: { ...program.env, ...quirks.env?.(launch) },
    }));
    this.#peer = new Peer({
      ...handlers,
      input: child.stdout,
      output: child.stdin,
      withdrawal: { method: "$/cancel_request", answered: true },
      onNoise: (line) => host.log("Skipped a line that is not JSON-RPC", { line }),
    });
    // Raw, because a prompt for a password has no newline.
    child.stdout.on("data", (chunk: Buffer) => {
      if (this.#greeting.length < GREETING_LENGTH) this.#greeting += chunk.toString();
    });

    this.died = deathOf(launch, child, this.#peer.closed);
    void this.died.then(() => {
      for (const reject of this.#waiting) reject(new PeerClosed());
    });
  }

  /** Rejects with an RpcError if the agent refuses, and with an AgentctlError once it has died. */
  async request(method: string, params: object): Promise<unknown> {
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    // A helper that holds stdout keeps the peer open after the agent's death.
    this.#waiting.add(reject);
    this.#lastMethod = method;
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
    const parsed = schema.safeParse(result, JITLESS);
    if (parsed.success) return parsed.data;
    const message = `${this.#launch.agent} answered ${method} with something that is not ACP. Check its command in the config.`;
    throw errorOf({ code: "agent.unsupported", message });
  }

  signInPrompt(): Failure | undefined {
    if (this.#lastMethod === "authenticate") return authRequired(this.#launch, "its sign-in waits for a person");
    const noise = this.#greeting.split("\n").filter((line) => !line.startsWith("{"));
    return signInPrompt(this.#launch, [...noise, this.process.stderrTail].join("\n"));
  }
}
