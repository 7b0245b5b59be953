import { z } from "zod";
import type { SupervisedProcess } from "../../../process/supervised.ts";
import { Peer, PeerClosed } from "../../../wire/peer.ts";
import type { Launch } from "../../adapter.ts";
import { TERMINAL_VARIABLE, type TerminalExited } from "./contract.ts";

/** The runner shares its sandbox with the agent's commands, so its words are checked as an agent's are. */
const Exited = z.object({
  terminalId: z.string(),
  output: z.string(),
  exitCode: z.int().nullable(),
  signal: z.string().nullable(),
});

/**
 * The process that runs an agent's commands and touches its files. It is marked and confined as the agent is, and its
 * commands share one /tmp and one loopback.
 */
export class Runner {
  readonly #process: SupervisedProcess;
  readonly #peer: Peer;

  /** Resolves once it has died, and all that it started has too. */
  readonly gone: Promise<void>;

  constructor({ host, program, runner }: Launch, onExit: (exit: TerminalExited) => void) {
    const child = (this.#process = host.spawn({
      ...program,
      command: process.execPath,
      args: [runner()],
      beside: true,
    }));
    this.#peer = new Peer({
      input: child.stdout,
      output: child.stdin,
      withdrawal: { method: "$/cancel_request", answered: true },
      onNoise() {},
      onNotification(_, params) {
        const exit = Exited.safeParse(params).data;
        if (exit) onExit(exit);
      },
    });
    this.gone = this.#peer.closed.then(() => host.reap(child)).catch(() => {});
  }

  async request(method: string, params: object): Promise<unknown> {
    try {
      return await this.#peer.request(method, params);
    } catch (error) {
      if (!(error instanceof PeerClosed)) throw error;
      await this.gone;
      const ending = [await this.#process.exited, this.#process.stderrTail].filter(Boolean).join(": ");
      throw new Error(`The process that runs the commands ${ending}. Its commands have ended.`, { cause: error });
    }
  }

  /** Also ends what has left the terminal's process group. */
  async kill(terminalId: string): Promise<void> {
    await this.request("terminal/kill", { terminalId });
    await this.#process.killPart(TERMINAL_VARIABLE, terminalId);
  }
}
