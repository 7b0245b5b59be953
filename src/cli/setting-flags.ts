import { namesOf, type Setting } from "../api/settings.ts";
import type { Flag } from "./command.ts";
import type { Invocation } from "./invocation.ts";

/** `maxDepth` is `--max-depth`. */
const flagOf = (name: string, { itemFlag }: Setting): string =>
  itemFlag ?? name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export function flagsFor(settings: Readonly<Record<string, Setting>>): Record<string, Flag> {
  const flags = Object.entries(settings).map(([name, setting]): [string, Flag] => {
    const { value, help, itemFlag } = setting;
    return [flagOf(name, setting), { value, help, repeats: itemFlag !== undefined }];
  });
  return Object.fromEntries(flags);
}

/** The values are for the core to check. */
export function readSettings<Settings>(
  invocation: Invocation,
  settings: Record<keyof Settings & string, Setting>,
): Settings {
  function read(name: keyof Settings & string): unknown {
    const [{ field, itemFlag }, flag] = [settings[name], flagOf(name, settings[name])];
    if (itemFlag) return invocation.values(flag);
    if (field === "flag") return invocation.has(flag) || undefined;
    return field === "count" ? invocation.count(flag) : invocation.value(flag);
  }
  return Object.fromEntries(namesOf(settings).map((name) => [name, read(name)])) as Settings;
}
