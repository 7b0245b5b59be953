import { z } from "zod";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { type Flaws, isRemote, type Protocol } from "../../../adapters/agents/protocol.ts";
import { DEFAULT_PROTOCOL, type ProtocolName, PROTOCOLS } from "../../../adapters/agents/protocols.ts";
import { approveMode, handle, price } from "../../../adapters/wire/fields.ts";
import { AGENT_OPTIONS, mapAgentOptions } from "../../../machines/domain/turn-settings.ts";
import { McpEntries } from "./mcp-entry.ts";

const variable = z.string().regex(/^[a-z_]\w*$/i, "must be the name of a variable");

const Credential = z
  .strictObject({ file: z.string().min(1), env: variable, as: variable })
  .partial()
  .refine(
    ({ file, env }) => (file === undefined) !== (env === undefined),
    'needs one of "file" and "env" (--credential-stdin or --credential-env)',
  );

type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

const NAMES = Object.keys(PROTOCOLS) as ProtocolName[];

/** The keys that only some protocols take. */
const PROTOCOL_KEYS = Object.assign({}, ...NAMES.map((name) => PROTOCOLS[name].keys)) as Intersection<
  (typeof PROTOCOLS)[ProtocolName]["keys"]
>;

export const Agent = z
  .strictObject({
    protocol: z.enum(NAMES, `must be ${NAMES.slice(0, -1).join(", ")} or ${NAMES.at(-1)}`),
    extends: handle,
    approve: approveMode,
    ...PROTOCOL_KEYS,
    ...mapAgentOptions(() => z.string().min(1)),
    credential: Credential,
    price,
    asks: z.boolean(),
    takes: z.array(z.enum(AGENT_OPTIONS)),
    useFor: z.string(),
    mcpServers: McpEntries,
  })
  .partial();

export type Agent = z.output<typeof Agent>;

function notTaken(key: string): string {
  const [only, another] = NAMES.filter((name) => key in PROTOCOLS[name].keys);
  const hint = only && !another ? `. It is only for "protocol": "${only}"` : "";
  return `this kind of agent cannot take that, so leave it out${hint}`;
}

export function* flawsOfAgent(name: string, entry: Agent, hasPlugins: boolean): Flaws {
  // What a role extends may be in another file, so it is checked once all are loaded.
  if (entry.extends !== undefined) return;
  const preset = Object.hasOwn(PRESETS, name) ? PRESETS[name] : undefined;
  const protocolName = entry.protocol ?? preset?.protocol ?? DEFAULT_PROTOCOL;
  const protocol: Protocol = PROTOCOLS[protocolName];
  const local = !isRemote(protocol);
  const abilities = protocol.abilities(entry.format ?? preset?.format ?? "text");
  const mayExtend = preset?.protocol === protocolName || (hasPlugins && entry.protocol === undefined);
  yield* protocol.flaws?.(entry) ?? [];
  if (local && entry.command === undefined && !mayExtend)
    yield ['needs a "command" or "extends", since no preset has this name and protocol'];
  if (entry.credential && local !== (entry.credential.as !== undefined))
    yield [
      local
        ? 'needs "as", the variable in which the agent gets it (--credential-as)'
        : 'takes no "as" for a remote agent',
      "credential",
    ];
  const untaken: readonly string[] = [
    ...[...AGENT_OPTIONS, "mcpServers" as const].filter((key) => !abilities[key]),
    ...Object.keys(PROTOCOL_KEYS).filter((key) => !(key in protocol.keys)),
  ];
  for (const [key, value] of Object.entries(entry))
    if (value !== undefined && untaken.includes(key)) yield [notTaken(key), key];
}
