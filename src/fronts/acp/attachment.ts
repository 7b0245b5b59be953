import { isDeepStrictEqual } from "node:util";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import type { Attachment, AttachOptions, ConversationChanges, Orchestrator } from "../../api/orchestrator.ts";
import type { AgentInfo } from "../../api/records.ts";
import { leading } from "./content.ts";
import type { Editor } from "./editor.ts";
import { changeFor, type ConfigOption, configOptions, type Described } from "./options.ts";
import { UpdateStream } from "./update-stream.ts";

/** One connection's attachment to a session. After its end, only a new attachment can observe the session again. */
export class SessionAttachment {
  readonly #editor: Editor;
  readonly #ending = new AbortController();
  #attachment: Attachment | undefined;
  #stream: UpdateStream | undefined;
  #agents: readonly AgentInfo[] = [];
  #described!: Described;
  #told = { commands: [] as readonly object[], title: "" };

  readonly id: string;
  readonly orchestrator: Orchestrator;
  readonly ended: AbortSignal = this.#ending.signal;
  options: readonly ConfigOption[] = [];

  constructor(editor: Editor, orchestrator: Orchestrator, id: string) {
    this.#editor = editor;
    this.orchestrator = orchestrator;
    this.id = id;
  }

  /** Does all that goes before the response. An editor may attach again, as with a load. */
  async attach(options: AttachOptions, replays: boolean): Promise<Attachment> {
    const attachment = (this.#attachment = await this.orchestrator.attach(this.id, options));
    void attachment.lost.then(() => this.end());
    let stream = this.#stream;
    if (!stream || replays) {
      stream?.stop();
      stream = this.#stream = new UpdateStream(this.#editor, this.orchestrator, attachment, { replays });
      await stream.prepare();
    }
    this.#agents = await this.orchestrator.agents({ cwd: attachment.conversation.cwd });
    await this.#describe();
    this.#told = { commands: [], title: this.#described.title };
    return attachment;
  }

  /** Does what follows the response. */
  goLive(): void {
    const stream = this.#stream;
    if (!stream || this.ended.aborted) return;
    this.#tell();
    if (!stream.translator.live) stream.follow().catch(() => stream.stopped || this.end());
  }

  hasChild(sessionId: string): boolean {
    return this.#stream?.translator.descendants.has(sessionId) ?? false;
  }

  changeFor(id: string, value: string): ConversationChanges {
    return changeFor(this.#described, this.options, id, value);
  }

  async change(changes: ConversationChanges): Promise<void> {
    await this.orchestrator.updateConversation(this.id, changes);
    await this.#describe();
  }

  async catchUp(upTo?: number): Promise<void> {
    const stream = this.#stream;
    await stream?.catchUp(upTo).catch((error: unknown) => {
      // Unless a load has begun the stream again.
      if (stream === this.#stream) throw error;
    });
  }

  /** Tells of what a turn has changed: an agent names its models and commands only while running. */
  async refresh(): Promise<void> {
    const before = this.options;
    await this.#describe();
    if (!isDeepStrictEqual(before, this.options))
      this.#editor.update(this.id, { sessionUpdate: "config_option_update", configOptions: this.options });
    this.#tell();
  }

  async detach(parting?: Parting): Promise<void> {
    await this.#attachment?.detach(parting);
  }

  /** A request that was cut off may or may not have taken effect, and only a resume can tell. */
  endIfCutOff(error: unknown): void {
    if (/^(daemon\.lost|journal\.)/.test(failureOf(error).code)) this.end();
  }

  end(): void {
    if (this.ended.aborted) return;
    this.#stream?.stop();
    if (this.#stream?.translator.live) this.#stream.translator.abandon();
    this.#ending.abort();
    void this.orchestrator.close();
  }

  async #describe(): Promise<void> {
    this.#described = await this.orchestrator.conversation(this.id);
    this.options = configOptions(this.#described, this.#agents);
  }

  #tell(): void {
    const { title, offer } = this.#described;
    if (!isDeepStrictEqual(offer.commands, this.#told.commands))
      this.#editor.update(this.id, {
        sessionUpdate: "available_commands_update",
        availableCommands: leading(offer.commands),
      });
    if (title !== this.#told.title) this.#editor.update(this.id, { sessionUpdate: "session_info_update", title });
    this.#told = { commands: offer.commands, title };
  }
}
