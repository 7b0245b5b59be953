import { z } from "zod";
import { FORMAT_NAMES } from "../../../adapters/agents/cli/format.ts";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { abilitiesOf } from "../../../adapters/agents/protocols.ts";
import { flawInUrl } from "../../../adapters/agents/remote/url.ts";
import { PUBLIC_KEY } from "../../../adapters/receipts/signature.ts";
import { isAddress } from "../../../adapters/temporal/address.ts";
import { approveMode, count, handle, period, price } from "../../../adapters/wire/fields.ts";
import { TOOL_KINDS } from "../../../machines/domain/approval.ts";
import { leadingWords } from "../policy/shell.ts";

export const PATH_KINDS: readonly string[] = ["read", "edit", "delete", "move", "search"];

const McpServer = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
});

const variable = z.string().regex(/^[a-z_]\w*$/i, "must be the name of a variable");

const Credential = z
  .strictObject({ file: z.string().min(1), env: variable, as: variable })
  .partial()
  .refine(
    ({ file, env }) => (file === undefined) !== (env === undefined),
    'needs one of "file" and "env" (--credential-stdin or --credential-env)',
  );

const Tls = z
  .strictObject({ cert: z.string().min(1), key: z.string().min(1), serverName: z.string().min(1) })
  .partial()
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), 'needs "cert" and "key" together');

const Agent = z
  .strictObject({
    protocol: z.enum(["acp", "scv", "cli", "remote", "temporal"], "must be acp, scv, cli, remote or temporal"),
    address: z.string().refine(isAddress, 'must be HOST:PORT, such as "localhost:7233"'),
    pool: z.string().regex(/^\w[\w.-]{0,63}$/, 'must be up to 64 letters, digits, ".", "_" or "-"'),
    agent: handle,
    namespace: z.string().min(1),
    tls: z.union([z.boolean(), Tls], 'must be true, false, or an object with "cert", "key" and "serverName"'),
    heartbeatTimeout: period.refine((millis) => millis >= 5000, "must be at least 5s"),
    url: z.string().superRefine((url, context) => {
      const flaw = flawInUrl(url);
      if (flaw) context.addIssue(flaw);
    }),
    remoteAgent: handle,
    cwd: z.string().min(1),
    ca: z.string().min(1),
    publicKey: z.string().regex(PUBLIC_KEY, 'must be "ed25519:" and 43 characters'),
    credential: Credential,
    price,
    format: z.enum(FORMAT_NAMES, `must be one of ${FORMAT_NAMES.join(", ")}`),
    command: z.string().min(1),
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
    unsetEnv: z.array(z.string()),
    asks: z.boolean(),
    takes: z.array(z.enum(["model", "effort"])),
    useFor: z.string(),
    model: z.string().min(1),
    effort: z.string().min(1),
    systemPrompt: z.string().min(1),
    // Agents join a server's name to its tools' names, so one that began like ours could pass for ours.
    mcpServers: z.record(
      z.string().regex(/^(?!agentctl)[\w-]+$/i, 'must be letters, digits, "_" or "-", and not begin with "agentctl"'),
      McpServer,
    ),
  })
  .partial();

type Agent = z.output<typeof Agent>;

/** The keys that only some protocols take. */
const OWN_KEYS = {
  local: ["command", "args", "env", "unsetEnv", "systemPrompt"],
  remote: ["url", "remoteAgent", "cwd", "ca", "publicKey"],
  temporal: ["address", "pool", "agent", "namespace", "cwd", "ca", "tls", "heartbeatTimeout"],
} as const;

export const namesNoProgram = ({ command, url, address }: Pick<Agent, "command" | "url" | "address">): boolean =>
  (command ?? url ?? address) === undefined;

type Flaws = Generator<[message: string, ...key: string[]]>;

function* flawsOfRemote({ url, credential }: Agent): Flaws {
  if (url === undefined) yield ['needs a "url" (--url)'];
  if (!credential) yield ['needs a "credential": a token from its host (--credential-stdin or --credential-env)'];
}

function* flawsOfPool({ address, pool, credential, ca, tls }: Agent): Flaws {
  if (address === undefined) yield ['needs Temporal\'s "address" (--temporal)'];
  if (pool === undefined) yield ['needs a "pool" (--pool)'];
  if (tls === false && ca !== undefined) yield ['is of no use with "tls": false', "ca"];
  if (tls === false && credential && address !== undefined && flawInUrl(`http://${address}`))
    yield ["must be on, since no API key goes to another machine in the clear", "tls"];
}

function* flawsOf(name: string, entry: Agent, hasPlugins: boolean): Flaws {
  const preset = Object.hasOwn(PRESETS, name) ? PRESETS[name] : undefined;
  const protocol = entry.protocol ?? preset?.protocol ?? "acp";
  const kind = protocol === "remote" || protocol === "temporal" ? protocol : "local";
  const abilities = abilitiesOf(protocol, entry.format ?? preset?.format ?? "text");
  const mayExtend = preset?.protocol === protocol || (hasPlugins && entry.protocol === undefined);
  if (kind === "remote") yield* flawsOfRemote(entry);
  if (kind === "temporal") yield* flawsOfPool(entry);
  if (kind === "local" && entry.command === undefined && !mayExtend)
    yield ['needs a "command", since no preset has this name and protocol'];
  if (entry.credential && (kind === "local") !== (entry.credential.as !== undefined))
    yield [
      kind === "local"
        ? 'needs "as", the variable in which the agent gets it (--credential-as)'
        : 'takes no "as" for a remote agent',
      "credential",
    ];
  if (entry.format !== undefined && protocol !== "cli") yield ['is only for "protocol": "cli"', "format"];
  const taken: readonly string[] = OWN_KEYS[kind];
  const untaken = new Set([
    ...(["model", "effort", "mcpServers"] as const).filter((key) => !abilities[key]),
    ...Object.values(OWN_KEYS).flatMap((keys) => keys.filter((key) => !taken.includes(key))),
  ]);
  for (const key of untaken)
    if (entry[key] !== undefined) yield ["this kind of agent cannot take that, so leave it out", key];
}

const Rule = z
  .strictObject({
    kind: z.enum(TOOL_KINDS),
    match: z.string().trim().min(1).optional(),
    exact: z.boolean().optional(),
    action: z.enum(["allow", "deny"]),
  })
  .refine(({ kind, match }) => match === undefined || kind === "execute" || PATH_KINDS.includes(kind), {
    path: ["match"],
    error: "this kind has neither a command nor a path to match, so leave it out",
  })
  .refine(({ kind, match }) => match === undefined || kind !== "execute" || leadingWords(match) !== undefined, {
    path: ["match"],
    error: 'must be the leading words of one command, such as "npm test", with no wildcard or operator',
  });
/** A learned rule has a name. */
export type Rule = z.output<typeof Rule> & { readonly name?: string };

export const RulesFile = z.strictObject({ project: z.string(), version: count, rules: z.array(Rule) });

const Limits = z
  .strictObject({
    maxDepth: count,
    maxJobsPerTree: count,
    maxChildren: count,
    timeout: period,
    maxTimeout: period,
    startTimeout: period,
    stallTimeout: period,
    approvalTimeout: period,
    stopGrace: period,
    idleTimeout: period,
    conversationTimeout: period,
  })
  .partial();

export const ConfigFile = z
  .strictObject({
    $schema: z.string(),
    agents: z.record(handle, Agent),
    plugins: z.array(z.string().min(1)),
    approve: approveMode,
    rules: z.array(Rule),
    limits: Limits,
    notify: z.union(
      [z.string().min(1), z.array(z.string()).min(1)],
      "must be a shell command, or a program and its arguments",
    ),
  })
  .partial()
  .superRefine(({ agents = {}, plugins = [] }, context) => {
    for (const [name, entry] of Object.entries(agents))
      for (const [message, ...key] of flawsOf(name, entry, plugins.length > 0))
        context.addIssue({ code: "custom", path: ["agents", name, ...key], message });
  });
export type ConfigFile = z.output<typeof ConfigFile>;

export const KEYS: readonly string[] = [ConfigFile, Agent, Rule, Limits].flatMap((schema) => Object.keys(schema.shape));
