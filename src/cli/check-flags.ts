import type { TurnOptions } from "../api/orchestrator.ts";
import { CHECK_SETTINGS, type CheckSettings } from "../api/settings.ts";
import { type Flag, usageError } from "./command.ts";
import type { Invocation } from "./invocation.ts";
import { flagsFor, readSettings } from "./setting-flags.ts";

export const CHECK_FLAGS: Readonly<Record<string, Flag>> = {
  ...flagsFor(CHECK_SETTINGS),
  "no-check": { help: "End the conversation's or the config's check" },
  "no-review": { help: "End the conversation's or the config's review" },
};

const FLAGS_OF = { check: ["check", "rounds", "protect", "allow-test-changes"], review: ["review", "review-rounds"] };

export function readCheck(invocation: Invocation): Pick<TurnOptions, keyof CheckSettings> {
  const declined = Object.entries(FLAGS_OF).filter(([name]) => invocation.has(`no-${name}`));
  for (const [name, flags] of declined) {
    const clash = flags.find((flag) => invocation.has(flag));
    if (clash) throw usageError(`--no-${name} cannot go with --${clash}.`);
  }
  return {
    ...readSettings<CheckSettings>(invocation, CHECK_SETTINGS),
    ...Object.fromEntries(declined.map(([name]) => [name, false])),
  };
}
