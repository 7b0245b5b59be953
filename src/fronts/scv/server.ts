import { isAbsolute } from "node:path";
import { PROTOCOL_VERSION } from "../../../adapters/agents/scv/events.ts";
import { readLines } from "../../../adapters/wire/lines.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import { VERSION } from "../../../adapters/wire/version.ts";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import { AgentctlError, failureOf, messageOf } from "../../../machines/domain/failure.ts";
import { failed } from "../../../machines/domain/outcome.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Conversation } from "../../api/records.ts";
import type { CheckSettings } from "../../api/settings.ts";
import type { Stdio } from "../front.ts";
import { ClientMessage, type Emit, LIMITS, type MessageOf, Refused } from "./messages.ts";
import { PromptQueue } from "./queue.ts";
import { ScvSession } from "./session.ts";

/** SCV's decoder demands these fields. The values are its own defaults; the limits that bind are the agent's. */
const NOMINAL_LIMITS = {
  context_max_tokens: 128_000,
  max_server_frame_bytes: LIMITS.serverFrame,
  max_transcript_bytes: 8 << 20,
  max_transcript_items: 10_000,
  max_prompt_history_bytes: 1 << 20,
  max_prompt_history_items: 200,
};

export interface ScvOptions extends Stdio {
  readonly agent: string | undefined;
  readonly approve: ApproveMode | undefined;
  /** For each prompt. */
  readonly checking?: CheckSettings;
}

/** SCV rejects a whole line for half a surrogate pair, which JSON.stringify writes as an escape. */
function lineOf(event: object): string {
  return `${JSON.stringify(event).replace(/\\(?:\\|ud[89a-f][\da-f]{2})/g, (escape) => (escape.length === 2 ? escape : "\ufffd"))}\n`;
}

/** Serves SCV's protocol 3. Resolves when the input has ended and the session's work has stopped. */
export async function serveScv({ input, output, connect, warn, agent, approve, checking }: ScvOptions): Promise<void> {
  let initialized = false;
  let open:
    | { readonly orchestrator: Orchestrator; readonly start: MessageOf<"session.start">; session: ScvSession }
    | undefined;
  let [sessionId, seq] = ["", 0];
  let fault: AgentctlError | undefined;

  const write = (type: string, fields: object): void => void output.write(lineOf({ type, ...fields }));
  const emit: Emit = (type, fields) => write(type, { ...fields, session_id: sessionId, seq: ++seq });
  const queue = new PromptQueue(emit);

  function die(code: string, error: AgentctlError, request_id?: string): void {
    if (fault) return;
    fault = error;
    open?.session.lose(failed(failureOf(error)));
    write("error", { request_id, code, message: error.message, fatal: true });
    input.destroy();
  }

  async function converse(
    orchestrator: Orchestrator,
    start: MessageOf<"session.start">,
  ): Promise<[ScvSession, Conversation]> {
    const rights = start.no_tools ? { approve: "none" as const, maxDepth: 1 } : { approve };
    const { id } = await orchestrator.createConversation({
      agent,
      cwd: start.cwd,
      model: start.model ?? undefined,
      ...rights,
    });
    const attachment = await orchestrator.attach(id, { parting: "close" });
    const onLost = (error: unknown): void => die("internal_error", new AgentctlError("daemon.lost", messageOf(error)));
    return [
      new ScvSession({
        orchestrator,
        attachment,
        start,
        checking: start.no_tools ? undefined : checking,
        queue,
        emit,
        warn,
        onLost,
        room: () => output.room(),
      }),
      attachment.conversation,
    ];
  }

  async function startSession(start: MessageOf<"session.start">): Promise<void> {
    const foreign = (["provider", "base_url", "restore"] as const).find((field) => start[field] != null);
    if (open) throw new Error("This connection already has its session.");
    if (foreign) throw new Error(`agentctl takes no ${foreign}. Choose an agent with --agent.`);
    if (!isAbsolute(start.cwd)) throw new Error("cwd must be an absolute path.");
    const orchestrator = await connect();
    const [session, conversation] = await converse(orchestrator, start).catch(async (error: unknown) => {
      await orchestrator.close();
      throw error;
    });
    open = { orchestrator, start, session };
    // With any other character, SCV could not go on with the conversation.
    sessionId = conversation.id.replace(/[^\w-]/g, "_");
    const model = conversation.model ?? conversation.agent;
    write("session.started", {
      request_id: start.request_id,
      session_id: sessionId,
      cwd: conversation.cwd,
      model,
      ...NOMINAL_LIMITS,
    });
    queue.reset();
  }

  async function handle(message: ClientMessage): Promise<void> {
    const { request_id } = message;
    if (message.type === "initialize") {
      if (initialized) throw new Error("This connection is already initialized.");
      if (message.protocol_version !== PROTOCOL_VERSION)
        return die(
          "version_mismatch",
          new AgentctlError("agent.unsupported", `agentctl speaks SCV's protocol ${PROTOCOL_VERSION} only.`),
          request_id,
        );
      initialized = true;
      return write("initialized", {
        request_id,
        protocol_version: PROTOCOL_VERSION,
        server: { name: "agentctl", version: VERSION },
      });
    }
    if (!initialized) throw new Refused("not_initialized", "Send initialize first.");
    if (message.type === "session.start") return startSession(message);
    if (!("session_id" in message)) throw new Refused("unsupported", `${message.type} is not served on stdio.`);
    if (!open || message.session_id !== sessionId)
      throw new Refused(
        message.type === "turn.cancel" ? "turn_not_found" : "session_not_found",
        "That is not this connection's session.",
      );
    switch (message.type) {
      case "turn.start":
        return open.session.submit(message);
      case "turn.cancel":
        return open.session.cancel(message.turn_id);
      case "approval.resolve":
        return open.session.resolve(message);
      case "session.pause":
        queue.pause(message);
        return open.session.takeNextPrompt();
      case "session.clear": {
        if (open.session.busy) throw new Refused("turn_active", "A turn is running. Cancel it first.");
        const [blank] = await converse(open.orchestrator, open.start);
        await open.session.close();
        open.session = blank;
        emit("session.cleared", { request_id });
        return queue.reset();
      }
      default:
        return queue.edit(message);
    }
  }

  async function receive(line: string): Promise<void> {
    let value: unknown;
    try {
      value = JSON.parse(line);
      if (!fault) await handle(ClientMessage.parse(value));
    } catch (error) {
      const unreadable = error instanceof SyntaxError || (error instanceof Error && error.name === "ZodError");
      // Without its request's id, a parent SCV would take the error for the failure of the running turn.
      const request_id = isRecord(value) && typeof value.request_id === "string" ? value.request_id : undefined;
      const code = error instanceof Refused ? error.code : unreadable ? "invalid_json" : "invalid_request";
      write("error", {
        request_id,
        code,
        message: unreadable ? "That is not a message of protocol 3." : messageOf(error),
        fatal: false,
      });
    }
  }

  let handled = Promise.resolve();
  const tooLong = (): void =>
    write("error", { code: "invalid_request", message: "A frame may have 1 MiB.", fatal: false });
  await readLines(input, (line) => void (handled = handled.then(() => receive(line))), {
    // One more, for the CR of a CRLF.
    maxBytes: LIMITS.clientFrame + 1,
    onTooLong: () => void (handled = handled.then(tooLong)),
    keepBlank: true,
  });
  await handled;
  await open?.session.close().catch(() => {});
  await open?.orchestrator.close();
  if (fault) throw fault;
}
