import type { Offer } from "../../../machines/domain/content.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { RPC, RpcError } from "../../wire/message.ts";
import type { Launch, Turn } from "../adapter.ts";
import { type ConfigOption, Configured } from "./messages.ts";

const OPTIONS = {
  model: { category: "model", ids: ["model"] },
  effort: { category: "thought_level", ids: ["effort", "reasoning_effort"] },
} as const;

type Request = (method: string, params: object) => Promise<unknown>;

function choicesOf(option: ConfigOption | undefined): Offer["models"] {
  return (option?.options ?? [])
    .flatMap((entry) => ("options" in entry ? entry.options : entry))
    .map(({ value, name }) => ({ value, name: name ?? value }));
}

const choicesIn = ({ availableModels }: NonNullable<Configured["models"]>): Offer["models"] =>
  availableModels.map(({ modelId, name }) => ({ value: modelId, name: name ?? modelId }));

/** A session's mode, model and effort. A new process starts with none applied, whatever it claims to remember. */
export class Settings {
  readonly #launch: Launch;
  #mode: string | undefined;
  #options: readonly ConfigOption[] = [];
  #models: Configured["models"];

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  get offer(): Pick<Offer, "models" | "model"> {
    const option = this.#option("model");
    if (!option && this.#models) return { models: choicesIn(this.#models), model: this.#models.currentModelId ?? null };
    return { models: choicesOf(option), model: typeof option?.currentValue === "string" ? option.currentValue : null };
  }

  noteSession({ configOptions, models }: Configured = {}): void {
    this.#models = models;
    this.noteOptions(configOptions);
  }

  noteMode(mode: unknown): void {
    if (mode !== this.#mode) this.#mode = undefined;
  }

  noteOptions(options: readonly ConfigOption[] | null | undefined): void {
    if (!options) return;
    this.#options = options;
    const mode = options.find(({ category }) => category === "mode");
    if (mode) this.noteMode(mode.currentValue);
  }

  /** Throws unless the agent took all of it. */
  async apply(turn: Turn, request: Request): Promise<void> {
    // The model goes first, because it decides which efforts and modes there are.
    for (const name of ["model", "effort"] as const)
      if (turn[name] !== null) await this.#choose(name, turn[name], request);
    const modeId = this.#launch.quirks.mode?.(turn, this.#launch);
    if (modeId === undefined || modeId === this.#mode) return;
    await request("session/set_mode", { modeId });
    this.#mode = modeId;
  }

  #option(name: keyof typeof OPTIONS): ConfigOption | undefined {
    const { category, ids } = OPTIONS[name];
    // A choice of provider can share the model's category.
    const named = this.#options.find((option) => ids.some((id) => id === option.id));
    return named ?? this.#options.find((option) => option.category === category);
  }

  async #choose(name: keyof typeof OPTIONS, value: string, request: Request): Promise<void> {
    const { agent } = this.#launch;
    const [option, models] = [this.#option(name), name === "model" ? this.#models : undefined];
    if (!option && !models)
      throw new AgentctlError("agent.unsupported", `${agent} offers no choice of ${name}. Leave it out.`);
    if ((option ? option.currentValue : models?.currentModelId) === value) return;
    try {
      // Even a value that is not listed goes to the agent: some take full names as well as their listed aliases.
      await (option ? this.#setOption(option, value, request) : this.#setModel(value, request));
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      if (option && models && error.code === RPC.unknownMethod) {
        this.#options = this.#options.filter((other) => other !== option);
        return this.#choose(name, value, request);
      }
      const offer = (option ? choicesOf(option) : choicesIn(models!)).map((choice) => choice.value).join(", ");
      throw new AgentctlError(
        "agent.unsupported",
        `${agent} refused the ${name} "${value}" (${messageOf(error)}). It offers: ${offer}.`,
      );
    }
  }

  async #setOption({ id }: ConfigOption, value: string, request: Request): Promise<void> {
    const result = await request("session/set_config_option", { configId: id, value });
    this.noteOptions(Configured.safeParse(result).data?.configOptions);
  }

  async #setModel(modelId: string, request: Request): Promise<void> {
    await request("session/set_model", { modelId });
    this.#models &&= { ...this.#models, currentModelId: modelId };
  }
}
