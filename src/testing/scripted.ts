import { once } from "node:events";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { AgentFunction } from "../api/adapter.ts";
import { finalTurn } from "../api/records.ts";

type Step =
  | { readonly say: string }
  /** Asks to run this command, and says `allowed` or `denied`. */
  | { readonly ask: string }
  /** Starts an agent. Unless in the background, it waits and says that one's reply; a refusal it says by its code. */
  | { readonly delegate: string; readonly prompt: string; readonly background?: boolean }
  /** US dollars that the turn has cost so far. */
  | { readonly cost: string }
  /** Waits to be cancelled. */
  | { readonly hang: true }
  | { readonly fail: string };

/** A prompt for `scriptedAgent`. */
export function script(...steps: readonly Step[]): string {
  return JSON.stringify(steps);
}

/** An agent in this process whose prompt is its script. It echoes any other prompt. */
export const scriptedAgent: AgentFunction = async ({ prompt, say, ask, use, agents, signal }) => {
  for (const step of prompt.startsWith("[{") ? (JSON.parse(prompt) as Step[]) : [{ say: prompt }]) {
    signal.throwIfAborted();
    if ("say" in step) say(step.say);
    else if ("ask" in step) say((await ask({ kind: "execute", title: step.ask })) ? "allowed" : "denied");
    else if ("cost" in step) use({ cost: [{ amount: step.cost, currency: "USD" }] });
    else if ("hang" in step) await once(signal, "abort");
    else if ("fail" in step) throw new Error(step.fail);
    else if (!("delegate" in step)) throw new Error(`${JSON.stringify(step)} is not a step.`);
    else {
      try {
        const job = await agents.run({ agent: step.delegate, prompt: step.prompt });
        if (!step.background) say(finalTurn(await job.wait({ signal })).reply);
      } catch (error) {
        if (!(error instanceof AgentctlError)) throw error;
        say(error.code);
      }
    }
  }
};
