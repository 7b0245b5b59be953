import { realpathSync } from "node:fs";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { AnyMcpServer } from "../../../machines/domain/mcp-server.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { CheckSettings } from "../../api/settings.ts";
import { SessionAttachment } from "./attachment.ts";
import type { Editor } from "./editor.ts";
import { invalid, rpcError } from "./errors.ts";
import type { Params } from "./params.ts";
import { EditorSession } from "./session.ts";

export interface SessionsOptions {
  readonly connect: () => Promise<Orchestrator>;
  readonly agent: string | undefined;
  readonly parting: Parting;
  /** For each prompt. */
  readonly checking?: CheckSettings;
}

function sameFolder(real: string, given: string): boolean {
  try {
    return real === given || real === realpathSync.native(given);
  } catch {
    return false;
  }
}

const childRefusal = (id: string): Error => invalid(`${id} is delegated work. It can only be watched and cancelled.`);

/** An editor's sessions. Each has a connection of its own, whose end is the end of its attachment. */
export class EditorSessions {
  readonly #editor: Editor;
  readonly #options: SessionsOptions;
  readonly #sessions = new Map<string, EditorSession>();

  constructor(editor: Editor, options: SessionsOptions) {
    this.#editor = editor;
    this.#options = options;
  }

  get(id: string): EditorSession {
    const session = this.#sessions.get(id);
    if (session) return session;
    if (this.#attachmentAbove(id)) throw childRefusal(id);
    throw rpcError(
      { code: "conversation.unknown", message: `No session "${id}" is open here. Resume or load it first.` },
      id,
    );
  }

  cancel(id: string): void {
    this.#sessions.get(id)?.cancel();
    this.#attachmentAbove(id)
      ?.orchestrator.cancel(id)
      .catch(() => {});
  }

  async create({ cwd, mcpServers }: Params<"session/new">): Promise<object> {
    const { connect, agent } = this.#options;
    const orchestrator = await connect();
    const { id } = await orchestrator.createConversation({ agent, cwd }).catch(async (error: unknown) => {
      await orchestrator.close();
      throw error;
    });
    return {
      sessionId: id,
      ...(await this.#attach(id, new SessionAttachment(this.#editor, orchestrator, id), mcpServers, false)),
    };
  }

  async reopen({ sessionId: id, cwd, mcpServers }: Params<"session/resume">, replays: boolean): Promise<object> {
    const existing = this.#sessions.get(id)?.attachment;
    const attachment = existing ?? new SessionAttachment(this.#editor, await this.#options.connect(), id);
    try {
      const own = (await this.#root(attachment.orchestrator, id)).cwd;
      if (!sameFolder(own, cwd))
        throw invalid(`${id} works in ${own}. Open it there, or start a new session.`, "workspace_mismatch");
    } catch (error) {
      if (!existing || failureOf(error).code === "daemon.lost") attachment.end();
      throw error;
    }
    return this.#attach(id, attachment, mcpServers, replays);
  }

  async list({ cwd, cursor }: Params<"session/list">): Promise<object> {
    await using orchestrator = await this.#options.connect();
    const page = await orchestrator.conversations({ cwd: cwd ?? undefined, cursor: cursor ?? undefined });
    return {
      sessions: page.items.map(({ id, title, updatedAt, cwd: own }) => ({
        sessionId: id,
        cwd: cwd ?? own,
        title: title || undefined,
        updatedAt,
      })),
      nextCursor: page.cursor ?? undefined,
    };
  }

  /** Stops the session's work and agent. The conversation stays, and can be resumed. */
  async close(id: string): Promise<void> {
    const session = this.#sessions.get(id);
    if (session?.attachment) {
      await session.leave("cancel");
    } else {
      await using orchestrator = await this.#options.connect();
      await this.#root(orchestrator, id);
      await (await orchestrator.attach(id)).detach("cancel");
    }
    this.#sessions.delete(id);
  }

  async delete(id: string): Promise<void> {
    try {
      await this.close(id);
      await using orchestrator = await this.#options.connect();
      await orchestrator.remove(id);
    } catch (error) {
      if (failureOf(error).code !== "conversation.unknown") throw error;
    }
  }

  async leave(): Promise<void> {
    await Promise.allSettled(this.#sessions.values().map((session) => session.leave(this.#options.parting)));
  }

  async #root(orchestrator: Orchestrator, id: string): ReturnType<Orchestrator["conversation"]> {
    const conversation = await orchestrator.conversation(id);
    if (conversation.parent !== null && !orchestrator.inside) throw childRefusal(id);
    return conversation;
  }

  #attachmentAbove(child: string): SessionAttachment | undefined {
    return this.#sessions.values().find(({ attachment }) => attachment?.hasChild(child))?.attachment;
  }

  async #attach(
    id: string,
    attachment: SessionAttachment,
    mcpServers: readonly AnyMcpServer[],
    replays: boolean,
  ): Promise<object> {
    const snapshot = await attachment
      .attach({ mcpServers, parting: this.#options.parting }, replays)
      .catch((error: unknown) => {
        attachment.end();
        throw error;
      });
    const session = this.#sessions.get(id) ?? new EditorSession(id, this.#options.checking);
    this.#sessions.set(id, session);
    // A client drops the updates of a session that it does not know yet. The callback runs once the promises that write
    // the response have, and before any more input is read.
    process.nextTick(() => {
      attachment.goLive();
      session.attached(attachment, snapshot);
    });
    return { configOptions: attachment.options };
  }
}
