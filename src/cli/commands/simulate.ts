import type { Violation } from "../../testing/simulator/simulate.ts";
import { type Command, usageError } from "../command.ts";
import { progressBar } from "../terminal/progress-bar.ts";

function describe({ promise, message, story, seed }: Violation): string {
  const lines = story.map((line, index) => `${String(index + 1).padStart(4)}. ${line}`);
  return [
    `"${promise}" is broken: ${message}.`,
    ...lines,
    `Replay it with: agentctl simulate --seed ${seed} --runs 1`,
  ].join("\n");
}

export const simulate: Command = {
  name: "simulate",
  args: [],
  summary: "Test the core on random trees in memory",
  flags: {
    seed: { value: "N", help: "The first run's seed; default: a random one" },
    runs: { value: "N", help: "How many stories to play (default 1000)" },
  },
  examples: ["agentctl simulate --seed 1 --runs 5000"],
  async run(invocation) {
    const [seed, runs] = [
      invocation.count("seed") ?? Math.floor(Math.random() * 1e9),
      invocation.count("runs") ?? 1000,
    ];
    if (runs === 0) throw usageError("--runs must be at least 1.");
    const signal = invocation.interruption();
    const simulator = await import("../../testing/simulator/simulate.ts");
    using bar = progressBar(invocation.output, runs);
    const data = await simulator.simulate({ seed, runs, signal, onRun: bar.show });
    const summary = `${data.runs} runs from seed ${seed}, ${data.steps} steps`;
    const [violation] = data.violations;
    if (violation)
      return {
        data,
        text: describe(violation),
        error: { code: "check.failed", message: `A promise was broken (${summary}).` },
      };
    const error = signal.aborted ? ({ code: "operation.cancelled", message: "Interrupted." } as const) : undefined;
    return { data, text: `${summary}, no violation.`, error };
  },
};
