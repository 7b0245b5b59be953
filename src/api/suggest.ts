import { AgentctlError } from "../../machines/domain/failure.ts";
import type { AgentInfo } from "./records.ts";

// Not leven, which counts "rnu" as two edits from "run", too many for so short a word.
/** Edits from one word to the other, where swapping two neighbours is one edit. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const [row, above] = [[i], rows[i - 1]!];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const swap = swapped ? rows[i - 2]![j - 2]! + 1 : Infinity;
      row[j] = Math.min(above[j]! + 1, row[j - 1]! + 1, above[j - 1]! + Number(a[i - 1] !== b[j - 1]), swap);
    }
    rows.push(row);
  }
  return rows[a.length]![b.length]!;
}

/** ` Did you mean "x"?`, or nothing if no choice is close. */
export function didYouMean(word: string, choices: Iterable<string>): string {
  const typed = word.slice(0, 80).toLowerCase();
  const [best] = [...choices]
    .map((choice) => ({ choice, edits: distance(typed, choice.toLowerCase()) }))
    .filter(({ edits }) => edits <= Math.max(1, Math.min(3, typed.length / 3)))
    .sort((a, b) => a.edits - b.edits);
  return best ? ` Did you mean "${best.choice}"?` : "";
}

export function agentNamed(name: string, agents: readonly AgentInfo[]): AgentInfo {
  const agent = agents.find((candidate) => candidate.name === name);
  if (agent) return agent;
  const hint = didYouMean(
    name,
    agents.map((candidate) => candidate.name),
  );
  throw new AgentctlError(
    "agent.unknown",
    `There is no agent "${name}".${hint} \`agentctl agents catalog\` lists the presets.`,
  );
}
