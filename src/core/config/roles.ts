import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { recognise } from "../../../adapters/agents/presets/recognise.ts";
import { DEFAULT_PROTOCOL } from "../../../adapters/agents/protocols.ts";
import { invalid } from "../../../adapters/files/jsonc.ts";
import { tighter } from "../../../machines/domain/approval.ts";
import { didYouMean } from "../../api/suggest.ts";
import type { AgentEntry } from "./agent-entry.ts";
import { flawsOfAgent } from "./agent-schema.ts";

type Entries = Readonly<Record<string, AgentEntry>>;

const both = <Value>(a: Value | undefined, b: Value | undefined, join: (a: Value, b: Value) => Value) =>
  a === undefined || b === undefined ? (b ?? a) : join(a, b);

/** A role adds to what it extends, and can only lower its ceiling. */
function laidOver(base: AgentEntry, role: AgentEntry): AgentEntry {
  return {
    ...base,
    ...Object.fromEntries(Object.entries(role).filter(([, value]) => value !== undefined)),
    roleFile: role.roleFile,
    approve: both(base.approve, role.approve, tighter),
    env: both(base.env, role.env, (a, b) => ({ ...a, ...b })),
    mcpServers: both(base.mcpServers, role.mcpServers, (a, b) => ({ ...a, ...b })),
    unsetEnv: both(base.unsetEnv, role.unsetEnv, (a, b) => [...a, ...b]),
  };
}

/** An entry has the preset of its own name, or else the one whose program it runs. */
function withPreset(name: string, entry: AgentEntry): AgentEntry {
  const { own, protocol, format, command, args } = entry;
  if (own) return entry;
  const named = Object.hasOwn(PRESETS, name) ? PRESETS[name] : undefined;
  // A preset's quirks make no sense in another protocol.
  const byName = named && (protocol ?? named.protocol) === named.protocol ? name : undefined;
  const spoken = protocol ?? named?.protocol ?? DEFAULT_PROTOCOL;
  const run = command === undefined ? undefined : recognise([command, ...(args ?? [])], spoken, format);
  if (!run || run.name === byName) return { ...entry, preset: byName };
  return { ...entry, preset: run.name, args: args ?? (run.direct ? undefined : []) };
}

function flatten(entries: Entries, name: string, where: string, roles: readonly string[]): AgentEntry {
  const entry = Object.hasOwn(entries, name) ? entries[name]! : {};
  const { extends: base } = entry;
  if (base === undefined || (base === name && Object.hasOwn(PRESETS, name))) return withPreset(name, entry);
  const refuse = (problem: string): Error => invalid(where, `agents.${name}.extends: ${problem}`);
  if (roles.includes(name)) throw refuse(`goes in a circle: ${[...roles, name].join(" → ")}. Take one of them out.`);
  if (!Object.hasOwn(entries, base) && !Object.hasOwn(PRESETS, base))
    throw refuse(
      `there is no agent "${base}".${didYouMean(base, Object.keys({ ...PRESETS, ...entries }))} Name a preset or another entry.`,
    );
  const inherited = flatten(entries, base, where, [...roles, name]);
  const protocol = inherited.protocol ?? PRESETS[inherited.preset ?? ""]?.protocol ?? DEFAULT_PROTOCOL;
  if ((entry.protocol ?? protocol) !== protocol) throw refuse(`${base} speaks ${protocol}, so leave "protocol" out.`);
  const role = laidOver(inherited, entry);
  const { own, preset = "", extends: _, ...settings } = role;
  for (const [message, ...key] of own ? [] : flawsOfAgent(preset, settings, false))
    throw invalid(where, `${["agents", name, ...key].join(".")}: ${message}.`);
  return role;
}

export const flatRole = (entries: Entries, name: string, where: string): AgentEntry =>
  flatten(entries, name, where, []);

/** Gives each entry all that it extends, and the name of its preset. `where` names the config, for an error. */
export function withRoles(entries: Entries, where: string): Entries {
  return Object.fromEntries(Object.keys(entries).map((name) => [name, flatRole(entries, name, where)]));
}
