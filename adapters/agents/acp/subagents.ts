import { textOf } from "../../../machines/domain/content.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import type { Host, Launch } from "../adapter.ts";
import type { AgentConnection } from "./connection.ts";
import type { SessionUpdate, ToolCall } from "./messages.ts";
import { SubagentRun } from "./subagent-run.ts";
import type { TurnOutput } from "./turn-output.ts";

type Of<Kind> = Extract<SessionUpdate, { sessionUpdate: Kind }>;

interface Session {
  /** The session that announced it. */
  readonly parent: string;
  title: string;
  /** What it was last told, before the run that this starts. */
  message?: string;
  /** The latest. A subagent that is sent more work runs again, as another job. */
  run?: SubagentRun;
}

export interface SubagentsOptions {
  readonly launch: Launch;
  readonly connection: AgentConnection;
  readonly outputTo: (host: Host, previous: TurnOutput | undefined) => TurnOutput;
}

/** The child sessions of one ACP agent, as ACP's draft for subagents has them. */
export class Subagents {
  readonly #options: SubagentsOptions;
  readonly #sessions = new Map<string, Session>();
  /** Claude tells a subagent's prompt in the message after the one that starts it. */
  #awaitingPrompt: Session | undefined;

  constructor(options: SubagentsOptions) {
    this.#options = options;
  }

  get runningCommands(): ToolCall[] {
    return [...this.#sessions.values()].flatMap(({ run }) => run?.output?.runningCommands ?? []);
  }

  has(id: string | null | undefined): id is string {
    return this.#sessions.has(id ?? "");
  }

  /** In order. The output is undefined for a subagent that has no job. */
  withOutput(id: string, use: (output: TurnOutput | undefined) => void): void {
    const run = this.#sessions.get(id)?.run;
    if (run) run.withOutput(use);
    else use(undefined);
  }

  note(parent: string, { sessionId: id, title, state }: Of<"subagent_update">): void {
    this.admitPending();
    const session = this.#sessions.get(id) ?? { parent, title: "A subagent" };
    this.#sessions.set(id, session);
    session.title = title ?? session.title;
    const running = session.run?.over === false ? session.run : undefined;
    if (state?.state === "idle") return running?.end(state);
    if (running) return running.repeatCancel();
    if (!state) return;
    session.run = this.#runOf(id, session);
    this.#awaitingPrompt = session;
    if (session.message !== undefined) this.admitPending();
  }

  noteMessage({ recipientSessionId, content }: Of<"session_message">): void {
    const session = this.#sessions.get(recipientSessionId ?? "");
    if (session && (session === this.#awaitingPrompt || session.run?.over !== false))
      session.message = textOf(content ?? []);
    this.admitPending();
  }

  /** Call before anything else that the agent says is acted on. */
  admitPending(): void {
    const session = this.#awaitingPrompt;
    if (!session?.run) return;
    const { run, parent } = session;
    [this.#awaitingPrompt, run.prompt, session.message] = [undefined, session.message, undefined];
    if (this.has(parent)) this.withOutput(parent, () => run.admit(this.#sessions.get(parent)?.run?.host));
    else run.admit(this.#options.launch.host);
  }

  abandon(outcome: Outcome): void {
    this.#awaitingPrompt = undefined;
    for (const { run } of this.#sessions.values()) if (run?.over === false) run.abandon(outcome);
  }

  #runOf(sessionId: string, { title, run: earlier }: Session): SubagentRun {
    const { launch, connection, outputTo } = this.#options;
    const [mark, previous] = [launch.quirks.subagentMark?.(sessionId), earlier?.output];
    return new SubagentRun({
      title,
      outputTo: (host) => outputTo(host, previous),
      sendCancel: () => connection.notify("session/cancel", { sessionId }),
      sweep: async () => mark && connection.process.killPart(...mark),
    });
  }
}
