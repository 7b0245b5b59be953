import type { Offer } from "../../../machines/domain/content.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { RpcError } from "../../wire/message.ts";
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

/** A session's mode, model and effort. A new process starts with none applied, whatever it claims to remember. */
export class Settings {
  readonly #launch: Launch;
  #mode: string | undefined;
  #options: readonly ConfigOption[] = [];

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  get offer(): Pick<Offer, "models" | "model"> {
    const option = this.#option("model");
    return { models: choicesOf(option), model: typeof option?.currentValue === "string" ? option.currentValue : null };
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
    return this.#options.find((option) => option.category === category || ids.some((id) => id === option.id));
  }

  async #choose(name: keyof typeof OPTIONS, value: string, request: Request): Promise<void> {
    const { agent } = this.#launch;
    const option = this.#option(name);
    if (!option && name === "model" && this.#launch.quirks.setsModelByMethod) {
      await request("session/set_model", { modelId: value });
      return;
    }
    if (!option) throw new AgentctlError("agent.unsupported", `${agent} offers no choice of ${name}. Leave it out.`);
    if (option.currentValue === value) return;
    try {
      // Even a value that is not listed goes to the agent: some take full names as well as their listed aliases.
      const result = await request("session/set_config_option", { configId: option.id, value });
      this.noteOptions(Configured.safeParse(result).data?.configOptions);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      const offer = choicesOf(option)
        .map((choice) => choice.value)
        .join(", ");
      throw new AgentctlError(
        "agent.unsupported",
        `${agent} refused the ${name} "${value}" (${messageOf(error)}). It offers: ${offer}.`,
      );
    }
  }
}
