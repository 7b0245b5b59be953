import { tighter } from "../../../machines/domain/approval.ts";
import { mapAgentOptions, type TurnSettings } from "../../../machines/domain/turn-settings.ts";

/** What a request can choose for a turn. */
export interface Choices extends TurnSettings {
  readonly maxDepth: number;
  readonly timeout: number;
  readonly approvalTimeout: number;
  readonly budget: string | null;
  readonly onLimit: string;
}

/** `server` is the `agentctl mcp` that the request came through, and `agent` the agent's entry in the config. */
type Source = "request" | "conversation" | "parent" | "server" | "config" | "agent";

interface Setting<Value> {
  /** The first of these that has a value gives it. A setting that `conversation` gives lasts for the later turns. */
  readonly from: readonly Source[];
  /** Set if no child may have more than its parent, and no job more than its project, host or server allows. */
  readonly tighter?: (a: Value, b: Value) => Value;
}

/** The one place that says what is inherited, what lasts and what can only be tightened. */
const SETTINGS: { readonly [Name in keyof Choices]: Setting<Choices[Name]> } = {
  approve: { from: ["request", "conversation", "parent", "server", "config"], tighter },
  maxDepth: { from: ["request", "conversation", "parent", "config"], tighter: Math.min },
  timeout: { from: ["request", "parent", "config"], tighter: Math.min },
  approvalTimeout: { from: ["request", "conversation", "parent", "config"], tighter: Math.min },
  onLimit: { from: ["request", "conversation", "parent", "config"] },
  budget: { from: ["request", "conversation"] },
  ...mapAgentOptions(() => ({ from: ["request", "conversation", "agent"] })),
};

export type Layer = { readonly [Name in keyof Choices]?: Choices[Name] | null };
export type Sources = Readonly<Record<Source, Layer | undefined>>;

export interface Ceiling {
  /** Who sets the ceiling, for a notice. */
  readonly by: string;
  readonly most: Layer;
}

export interface Decision<Value> {
  readonly value: Value;
  /** What the request or its conversation has asked for. */
  readonly chosen: Value | undefined;
  readonly heldBy: string | undefined;
}

export type Decisions = { readonly [Name in keyof Choices]: Decision<Choices[Name]> };

function decide<Name extends keyof Choices>(
  name: Name,
  sources: Sources,
  ceilings: readonly Ceiling[],
): Decision<Choices[Name]> {
  const setting: Setting<Choices[Name]> = SETTINGS[name];
  const valueIn = (layer: Layer | undefined) => (layer?.[name] ?? undefined) as Choices[Name] | undefined;
  const source = setting.from.find((candidate) => valueIn(sources[candidate]) !== undefined);
  const wanted = (source ? valueIn(sources[source]) : null) as Choices[Name];
  let [value, heldBy]: [Choices[Name], string?] = [wanted];
  for (const { by, most } of ceilings) {
    const ceiling = valueIn(most);
    if (ceiling !== undefined && setting.tighter && setting.tighter(value, ceiling) !== value)
      [value, heldBy] = [ceiling, by];
  }
  return { value, chosen: source === "request" || source === "conversation" ? wanted : undefined, heldBy };
}

export function decideSettings(sources: Sources, ceilings: readonly Ceiling[]): Decisions {
  const names = Object.keys(SETTINGS) as (keyof Choices)[];
  return Object.fromEntries(names.map((name) => [name, decide(name, sources, ceilings)])) as unknown as Decisions;
}
