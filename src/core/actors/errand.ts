import type { Access, Errand } from "../../../adapters/agents/adapter.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { fromNanos } from "../../../machines/domain/money.ts";
import { type AgentEntry, loadConfig } from "../config/load.ts";
import { readCertificate, readCredential } from "../secrets/credentials.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { serverOf } from "../secrets/temporal.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";

const HEARTBEAT_TIMEOUT = 30_000;

type Reader<Way> = (name: string, entry: AgentEntry, env: Environment, secrets: Secrets) => Way;

/** Reads an entry's credentials and certificates, and throws if one is amiss. */
export const ACCESS: { readonly [Protocol in keyof Access]: Reader<Access[Protocol]> } = {
  remote: (name, { url, credential, ca, remoteAgent = name, cwd, publicKey }, env, secrets) => ({
    url: url!,
    token: readCredential({ name, credential }, env, secrets),
    ca: readCertificate(ca),
    agent: remoteAgent,
    cwd,
    publicKey,
  }),
  temporal: (name, entry, env, secrets) => ({
    server: serverOf(name, entry, env, secrets),
    pool: entry.pool!,
    agent: entry.agent ?? name,
    cwd: entry.cwd,
    heartbeatTimeout: entry.heartbeatTimeout ?? HEARTBEAT_TIMEOUT,
  }),
};

/** What a remote job takes with it. */
export function errandOf({ journal, options, secrets }: Supervisor, job: LiveJob): Errand {
  const { limits, schema, cost, configFile, root } = job.settings;
  const left = job.lineage.flatMap(({ actor }) => {
    const { budget, spent } = actor.snapshot.context;
    return budget === null ? [] : Math.max(0, budget - spent);
  });
  return {
    key: job.id,
    checkpoint: journal.jobs.get(job.id)!.checkpoint,
    workplace: journal.conversations.get(job.row.conversation)!.settings.workplace ?? {},
    terms: {
      maxDepth: limits.maxDepth,
      timeout: limits.timeout / 1000,
      budget: left.length > 0 ? fromNanos(BigInt(Math.min(...left))) : undefined,
      schema,
      confirmCost: cost?.price,
    },
    closes: job.settings.closeWhenSettled,
    locate(protocol) {
      const { agent } = job.row;
      const entry = loadConfig(options.config, configFile, root).agents[agent];
      if (entry?.protocol !== protocol)
        throw new AgentctlError("agent.unknown", `There is no ${protocol} agent ${agent}.`);
      return ACCESS[protocol](agent, entry, job.tree.env ?? {}, secrets);
    },
  };
}
