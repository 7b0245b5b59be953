import type { TurnOptions } from "../api/orchestrator.ts";
import { CHECK_SETTINGS, type CheckSettings } from "../api/settings.ts";
import { type Flag, usageError } from "./command.ts";
import type { Invocation } from "./invocation.ts";
import { flagsFor, readSettings } from "./setting-flags.ts";

export const CHECK_FLAGS: Readonly<Record<string, Flag>> = {
  ...flagsFor(CHECK_SETTINGS),
  "no-check": { help: "Leave out the config's check" },
};

export function readCheck(invocation: Invocation): Pick<TurnOptions, "check" | "rounds"> {
  const settings = readSettings<CheckSettings>(invocation, CHECK_SETTINGS);
  if (!invocation.has("no-check")) return settings;
  const clash = Object.keys(CHECK_SETTINGS).find((flag) => invocation.has(flag));
  if (clash) throw usageError(`--no-check cannot go with --${clash}.`);
  return { check: false };
}
