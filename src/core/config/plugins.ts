import { createRequire } from "node:module";
import { validateBoundedFile, MIB } from "../../../adapters/files/read-file.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { PluginInfo } from "../../api/records.ts";
import { expandPath } from "../../home.ts";
import type { AgentEntry } from "./agent-entry.ts";
import { validateSettings } from "./settings-in-code.ts";

export const MAX_PLUGIN_BYTES = 64 * MIB;

export interface Plugin extends Omit<PluginInfo, "agents"> {
  readonly agents: Readonly<Record<string, AgentEntry>>;
}

/** The plugin's file, as Node would find it from the config file that names the plugin. */
export function locatePlugin(name: string, from: string): string {
  return createRequire(from).resolve(name.startsWith("~") ? expandPath(name) : name);
}

/** Node keeps a module once it has run, so asking again costs little. */
export function loadPlugin(name: string, from: string): Plugin {
  try {
    const file = locatePlugin(name, from);
    validateBoundedFile(file, MAX_PLUGIN_BYTES);
    const exported = createRequire(from)(file) as { default?: unknown } | null;
    const plugin = exported?.default ?? exported;
    if (!isRecord(plugin) || !isRecord(plugin.agents)) throw new Error("Its default export must be { agents }.");
    return {
      name,
      from,
      state: "loaded",
      reason: null,
      agents: validateSettings({ agents: plugin.agents }, name).agents!,
    };
  } catch (error) {
    return { name, from, state: "failed", reason: messageOf(error).split("\n")[0]!, agents: {} };
  }
}
