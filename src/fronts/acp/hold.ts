import { isDeepStrictEqual } from "node:util";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import type { Parting } from "../../../machines/domain/parting.ts";
import type { Attachment, AttachOptions, ConversationChanges, Orchestrator } from "../../api/orchestrator.ts";
import { type AgentInfo, finalTurn } from "../../api/records.ts";
import { leading } from "./content.ts";
import type { Editor } from "./editor.ts";
import { changeFor, type ConfigOption, configOptions, type Described } from "./options.ts";
import { Watch } from "./watch.ts";

/** One connection's hold on a session. Once it has ended, only a new one can observe the session again. */
export class Hold {
  readonly #editor: Editor;
  readonly #id: string;
  readonly #ending = new AbortController();
  #attachment: Attachment | undefined;
  #watch: Watch | undefined;
  #agents: readonly AgentInfo[] = [];
  #described!: Described;
  #told = { commands: [] as readonly object[], title: "" };

  readonly orchestrator: Orchestrator;
  readonly ended: AbortSignal = this.#ending.signal;
  options: readonly ConfigOption[] = [];

  constructor(editor: Editor, orchestrator: Orchestrator, id: string) {
    this.#editor = editor;
    this.orchestrator = orchestrator;
    this.#id = id;
  }

  /** Does all that goes before the response. The holder may do this again. */
  async take(options: AttachOptions, replays: boolean): Promise<Attachment> {
    const attachment = (this.#attachment = await this.orchestrator.attach(this.#id, options));
    void attachment.lost.then(() => this.end());
    let watch = this.#watch;
    if (!watch || replays) {
      watch?.stop();
      watch = this.#watch = new Watch(this.#editor, this.orchestrator, attachment, { replays });
      await watch.prepare();
    }
    this.#agents = await this.orchestrator.agents({ cwd: attachment.conversation.cwd });
    await this.#describe();
    this.#told = { commands: [], title: this.#described.title };
    return attachment;
  }

  /** Does what follows the response. */
  goLive(): void {
    const watch = this.#watch!;
    if (this.ended.aborted) return;
    this.#tell();
    if (!watch.projection.live) watch.follow().catch(() => watch.stopped || this.end());
  }

  hasChild(sessionId: string): boolean {
    return this.#watch?.projection.descendants.has(sessionId) ?? false;
  }

  changeFor(id: string, value: string): ConversationChanges {
    return changeFor(this.#described, this.options, id, value);
  }

  async change(changes: ConversationChanges): Promise<void> {
    await this.orchestrator.updateConversation(this.#id, changes);
    await this.#describe();
  }

  /** Resolves once the editor has been sent all of the turn. */
  async outcomeOf(job: string): Promise<Outcome> {
    const { orchestrator, ended: signal } = this;
    let ending: (Outcome & { readonly seq?: number }) | undefined;
    for await (const event of orchestrator.events(job, { types: ["job_ended"], signal })) {
      if (event.type !== "job_ended" || event.job !== job) continue;
      ending = event;
      break;
    }
    // A job that did not complete takes its descendants with it. And inside a tree, a result that is
    // still open when our turn ends would come back as a report, to be sent on as another prompt.
    if (ending?.status !== "completed" || orchestrator.inside) {
      const { status, stopReason, error } = finalTurn(await orchestrator.wait(job, { replyLimit: 0, signal }));
      ending = { status: status as Outcome["status"], stopReason: stopReason ?? undefined, error };
    }
    await this.catchUp(ending.seq);
    return ending;
  }

  async catchUp(upTo?: number): Promise<void> {
    const watch = this.#watch!;
    await watch.feed.catchUp(upTo).catch((error: unknown) => {
      // Unless a load has begun the stream again.
      if (watch === this.#watch) throw error;
    });
  }

  /** Tells of what a turn has changed: an agent names its models and commands only once it runs. */
  async refresh(): Promise<void> {
    const before = this.options;
    await this.#describe();
    if (!isDeepStrictEqual(before, this.options))
      this.#editor.update(this.#id, { sessionUpdate: "config_option_update", configOptions: this.options });
    this.#tell();
  }

  async release(parting?: Parting): Promise<void> {
    await this.#attachment?.detach(parting);
  }

  end(): void {
    if (this.ended.aborted) return;
    this.#watch?.stop();
    if (this.#watch?.projection.live) this.#watch.projection.abandon();
    this.#ending.abort();
    void this.orchestrator.close();
  }

  async #describe(): Promise<void> {
    this.#described = await this.orchestrator.conversation(this.#id);
    this.options = configOptions(this.#described, this.#agents);
  }

  #tell(): void {
    const { title, offer } = this.#described;
    if (!isDeepStrictEqual(offer.commands, this.#told.commands))
      this.#editor.update(this.#id, {
        sessionUpdate: "available_commands_update",
        availableCommands: leading(offer.commands),
      });
    if (title !== this.#told.title) this.#editor.update(this.#id, { sessionUpdate: "session_info_update", title });
    this.#told = { commands: offer.commands, title };
  }
}
