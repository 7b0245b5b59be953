import { inProcess } from "../../../adapters/agents/in-process/protocol.ts";
import { isRecord } from "../../../adapters/wire/message.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Adapter, AgentFunction } from "../../api/adapter.ts";
import type { InlineConfig } from "./agent-entry.ts";
import { validateConfig } from "./file.ts";

const PROGRAM_KEYS = ["protocol", "format", "command", "args"];

function adapterOf(where: string, name: string, { adapter, ...rest }: Record<string, unknown>): Adapter {
  const misplaced = PROGRAM_KEYS.find((key) => key in rest);
  if (isRecord(adapter) && typeof adapter.start === "function" && !misplaced) return adapter as unknown as Adapter;
  const flaw = misplaced
    ? `an adapter starts its own program, so leave out "${misplaced}"`
    : 'an adapter needs a "start" function';
  throw new AgentctlError("config.invalid", `${where}: agents.${name}: ${flaw}.`);
}

/** Checks an embedder's or a plugin's settings. They are a config's, except that an agent may be code. */
export function validateSettings(
  settings: Readonly<Record<string, unknown>>,
  where = "createOrchestrator",
): InlineConfig {
  if (!isRecord(settings.agents)) return validateConfig(settings, () => where);
  const adapters = new Map<string, Adapter>();
  const agents = Object.entries(settings.agents).map(([name, given]) => {
    const entry =
      typeof given === "function"
        ? { adapter: { resumes: true, start: () => ({ prompt: given as AgentFunction }) } }
        : given;
    if (!isRecord(entry) || !("adapter" in entry)) return [name, entry];
    const { adapter: _, ...rest } = entry;
    adapters.set(name, adapterOf(where, name, entry));
    // The agent runs in this very program.
    return [name, { ...rest, command: process.execPath }];
  });
  const checked = validateConfig({ ...settings, agents: Object.fromEntries(agents) as unknown }, () => where);
  const own = [...adapters].map(
    ([name, adapter]) => [name, { ...checked.agents![name], own: inProcess(adapter) }] as const,
  );
  return { ...checked, agents: { ...checked.agents, ...Object.fromEntries(own) } };
}
