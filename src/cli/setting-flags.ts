import { namesOf, type Setting } from "../api/settings.ts";
import type { Flag } from "./command.ts";
import type { Invocation } from "./invocation.ts";

/** `maxDepth` is `--max-depth`. */
const flagOf = (setting: string): string => setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export function flagsFor(settings: Readonly<Record<string, Setting>>): Record<string, Flag> {
  return Object.fromEntries(Object.entries(settings).map(([name, { value, help }]) => [flagOf(name), { value, help }]));
}

/** The values are for the core to check. */
export function readSettings<Settings>(
  invocation: Invocation,
  settings: Record<keyof Settings & string, Setting>,
): Settings {
  function read(name: keyof Settings & string): unknown {
    const [{ field }, flag] = [settings[name], flagOf(name)];
    if (field === "flag") return invocation.has(flag) || undefined;
    return field === "count" ? invocation.count(flag) : invocation.value(flag);
  }
  return Object.fromEntries(namesOf(settings).map((name) => [name, read(name)])) as Settings;
}
