import type { OwnTask } from "../../../../machines/domain/own-work.ts";
import { RPC, RpcError } from "../../../wire/message.ts";
import { unknownMethod } from "../../../wire/peer.ts";
import { validatedParams } from "../../../wire/validated-params.ts";
import type { Launch, PermissionRequest } from "../../adapter.ts";
import type { ClientTool, TerminalExited } from "./contract.ts";
import * as requests from "./requests.ts";
import { Runner } from "./runner.ts";

/** Those that have not been released count too, since each keeps its output. */
const MAX_TERMINALS = 256;
/** For the tool calls that end just after their commands. */
const KEPT_EXITS = 32;

export interface ClientToolsOptions {
  readonly launch: Launch;
  readonly mayAct: (
    session: string | null | undefined,
    request: PermissionRequest,
    signal: AbortSignal,
  ) => Promise<boolean>;
  /** A terminal's command has ended. */
  readonly onExit: () => void;
}

export const clientToolsOf = ({ entry, quirks }: Launch): readonly ClientTool[] =>
  (entry as { readonly clientTools?: ClientTool[] }).clientTools ?? quirks.clientTools ?? [];

/** Serves `terminal/*` and `fs/*`: each act is ruled on here, and done by the runner. */
export class ClientTools {
  readonly #options: ClientToolsOptions;
  /** By terminal: its command line. */
  readonly #running = new Map<string, string>();
  readonly #exits = new Map<string, TerminalExited>();
  #runner: Runner | undefined;
  readonly #unreleased = new Set<string>();
  #runningAtTurnEnd: OwnTask[] = [];
  #created = 0;
  #waits = 0;
  #closed = false;

  constructor(options: ClientToolsOptions) {
    this.#options = options;
  }

  /** The commands that run on after their turn. */
  get outliving(): OwnTask[] {
    return this.#runningAtTurnEnd.filter(({ id }) => this.#running.has(id));
  }

  /** The agent waits for the runner, which explains its silence. */
  get isAwaited(): boolean {
    return this.#waits > 0;
  }

  exitOf(terminalId: string): TerminalExited | undefined {
    return this.#exits.get(terminalId);
  }

  async serve(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    if (!clientToolsOf(this.#options.launch).includes(method.startsWith("fs/") ? "files" : "terminal"))
      throw unknownMethod(method);
    switch (method) {
      case "fs/read_text_file":
        return this.#read(params, signal);
      case "fs/write_text_file":
        return this.#write(params, signal);
      case "terminal/create":
        return this.#create(params, signal);
      case "terminal/output":
      case "terminal/wait_for_exit":
        return this.#run(method, this.#terminalIn(params));
      case "terminal/kill":
        return this.#kill(this.#terminalIn(params).terminalId);
      case "terminal/release":
        return this.#release(this.#terminalIn(params).terminalId);
      default:
        throw unknownMethod(method);
    }
  }

  endTurn(): void {
    this.#runningAtTurnEnd = [...this.#running].map(([id, title]) => ({ id, title }));
  }

  /** Not every agent ends its commands when it is cancelled. */
  async killAll(): Promise<void> {
    await Promise.allSettled(this.#running.keys().map((id) => this.#kill(id)));
  }

  /** From now on nothing starts. */
  close(): void {
    this.#closed = true;
  }

  async #read(params: unknown, signal: AbortSignal): Promise<unknown> {
    const { sessionId, ...read } = validatedParams(requests.ReadAsked, params);
    await this.#rule(sessionId, requests.readRequest(read.path), signal);
    return this.#run("fs/read_text_file", read);
  }

  async #write(params: unknown, signal: AbortSignal): Promise<unknown> {
    const { sessionId, ...write } = validatedParams(requests.WriteAsked, params);
    const before = await this.#run("fs/read_text_file", { path: write.path }).then(
      (read) => String((read as { content: unknown }).content),
      () => null,
    );
    await this.#rule(sessionId, requests.writeRequest(write, before), signal);
    return this.#run("fs/write_text_file", write);
  }

  async #create(params: unknown, signal: AbortSignal): Promise<unknown> {
    const asked = validatedParams(requests.TerminalAsked, params);
    const order = requests.orderOf(asked, this.#options.launch.program, `terminal-${++this.#created}`);
    const [{ terminalId }, request] = [order, requests.commandRequest(order)];
    await this.#rule(asked.sessionId, request, signal);
    if (this.#unreleased.size >= MAX_TERMINALS)
      throw new Error(`${MAX_TERMINALS} terminals are open, which is the limit. Release one.`);
    this.#unreleased.add(terminalId);
    this.#running.set(terminalId, request.title);
    try {
      return await this.#run("terminal/create", order);
    } catch (error) {
      this.#unreleased.delete(terminalId);
      this.#running.delete(terminalId);
      throw error;
    }
  }

  async #kill(terminalId: string): Promise<void> {
    if (this.#running.has(terminalId)) await this.#runner?.kill(terminalId);
  }

  async #release(terminalId: string): Promise<unknown> {
    this.#unreleased.delete(terminalId);
    await this.#kill(terminalId);
    return this.#run("terminal/release", { terminalId });
  }

  #terminalIn(params: unknown): { readonly terminalId: string } {
    const named = validatedParams(requests.TerminalNamed, params);
    if (this.#unreleased.has(named.terminalId)) return named;
    throw new RpcError(RPC.notFound, `There is no terminal "${named.terminalId}".`);
  }

  async #rule(session: string | null | undefined, request: PermissionRequest, signal: AbortSignal): Promise<void> {
    if (!(await this.#options.mayAct(session, request, signal))) throw new Error(`Not allowed: ${request.title}`);
  }

  #run(method: string, params: object): Promise<unknown> {
    if (this.#closed) return Promise.reject(new Error("The agent is being stopped."));
    this.#runner ??= this.#startRunner();
    this.#waits++;
    return this.#runner.request(method, params).finally(() => this.#waits--);
  }

  #startRunner(): Runner {
    const runner = new Runner(this.#options.launch, (exit) => {
      if (!this.#running.delete(exit.terminalId)) return;
      this.#exits.set(exit.terminalId, exit);
      if (this.#exits.size > KEPT_EXITS) this.#exits.delete(this.#exits.keys().next().value!);
      this.#options.onExit();
    });
    // A command can kill the runner, as `pkill node` does. The next act gets a new one.
    void runner.gone.then(() => {
      this.#runner = undefined;
      this.#unreleased.clear();
      this.#running.clear();
      this.#options.onExit();
    });
    return runner;
  }
}
