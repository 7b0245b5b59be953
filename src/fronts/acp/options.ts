import { type ApproveMode, tighter } from "../../../machines/domain/approval.ts";
import type { ConversationChanges, Orchestrator } from "../../api/orchestrator.ts";
import type { AgentInfo } from "../../api/records.ts";
import { invalid } from "./errors.ts";

export type Described = Awaited<ReturnType<Orchestrator["conversation"]>>;

interface Choice {
  readonly value: string;
  readonly name: string;
  readonly description?: string;
}

export interface ConfigOption {
  readonly id: "agent" | "model" | "approve";
  readonly name: string;
  readonly category?: string;
  readonly type: "select";
  readonly currentValue: string;
  readonly options: readonly Choice[];
}

const MODES: readonly (Choice & { readonly value: ApproveMode })[] = [
  { value: "none", name: "Deny all", description: "Deny whatever an agent asks for" },
  { value: "reads", name: "Read only", description: "Allow reads, and deny the rest" },
  { value: "ask", name: "Ask", description: "Allow reads, and ask about the rest" },
  { value: "edits", name: "Allow edits", description: "Allow reads and edits in the project, and ask about the rest" },
  { value: "all", name: "Allow all", description: "Allow whatever no rule denies" },
];

/** Stands for the agent's own choice, until the agent has said which that is. */
const DEFAULT_MODEL = { value: "default", name: "Default" };
const MAX_MODELS = 500;

function select(id: ConfigOption["id"], name: string, currentValue: string, choices: readonly Choice[]): ConfigOption {
  const all = [...choices, { value: currentValue, name: currentValue }];
  const options = all.filter(({ value }, index) => all.findIndex((choice) => choice.value === value) === index);
  return { id, name, type: "select", currentValue, options };
}

export function configOptions(
  { agent, model, approve, turns, offer }: Described,
  agents: readonly AgentInfo[],
): ConfigOption[] {
  const info = agents.find(({ name }) => name === agent);
  const installed = agents.flatMap(({ name, installed: found, useFor }) =>
    found ? { value: name, name, ...(useFor && { description: useFor }) } : [],
  );
  const modes = MODES.filter(({ value }) => tighter(value, info?.approve ?? value) === value);
  const models = [
    ...(offer.model === null && !info?.model ? [DEFAULT_MODEL] : []),
    ...offer.models.slice(0, MAX_MODELS),
    ...(info?.model ? [{ value: info.model, name: info.model }] : []),
  ];
  const takesModel = info?.protocol === "acp" || info?.takes.includes("model");
  return [
    turns === 0 && select("agent", "Agent", agent, installed),
    takesModel && {
      ...select("model", "Model", model ?? offer.model ?? DEFAULT_MODEL.value, models),
      category: "model",
    },
    { ...select("approve", "Approvals", approve, modes), category: "mode" },
  ].filter((option) => typeof option === "object");
}

export function changeFor(
  { offer }: Described,
  options: readonly ConfigOption[],
  id: string,
  value: string,
): ConversationChanges {
  const option = options.find((candidate) => candidate.id === id);
  if (!option && id === "agent")
    throw invalid("The agent can be chosen only before the first prompt. Start a new session.");
  if (!option) throw invalid(`There is no option "${id}". There are: ${options.map((known) => known.id).join(", ")}.`);
  const values = option.options.map((choice) => choice.value);
  if (!values.includes(value))
    throw invalid(`"${value}" is not on offer for ${id}. Choose from: ${values.join(", ")}.`);
  return { [id]: id === "model" && value === DEFAULT_MODEL.value && offer.model === null ? null : value };
}
