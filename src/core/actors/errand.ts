import type { Errand } from "../../../adapters/agents/adapter.ts";
import { AgentctlError } from "../../../machines/failure.ts";
import { fromNanos } from "../../../machines/money.ts";
import { findAgent } from "../config/agents.ts";
import { loadConfig } from "../config/load.ts";
import { readCertificate, readCredential } from "../secrets/credentials.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";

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
    terms: {
      maxDepth: limits.maxDepth,
      timeout: limits.timeout / 1000,
      budget: left.length > 0 ? fromNanos(BigInt(Math.min(...left))) : undefined,
      schema,
      confirmCost: cost?.price,
    },
    locate() {
      const config = loadConfig(options.config, configFile, root);
      const { remoteAgent = job.row.agent, url, cwd, publicKey, ca } = config.agents[job.row.agent] ?? {};
      if (url === undefined) throw new AgentctlError("agent.unknown", `There is no remote agent ${job.row.agent}.`);
      const token = readCredential(findAgent(config, job.row.agent), job.tree.env ?? {}, secrets);
      return { url, token, ca: readCertificate(ca), agent: remoteAgent, cwd, publicKey };
    },
  };
}
