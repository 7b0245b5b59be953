import { isRemote } from "../../../adapters/agents/protocol.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { hasCommand, hasUrl } from "../../../machines/domain/mcp-server.ts";
import { turnSettingsOf } from "../../../machines/domain/turn-settings.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { agentEnvironment } from "../config/endpoint.ts";
import { resolveAndAssess } from "../jobs/admission/assess.ts";
import { cloneSourceOf, isConfinedHere } from "../jobs/admission/checkout.ts";
import { validatePrompt } from "../jobs/admission/fitness.ts";
import { setUpFor } from "../jobs/admission/set-up.ts";
import type { Caller } from "../jobs/caller.ts";
import { handOverByChoice } from "../jobs/continuing/hand-over.ts";
import { resolveResume } from "../jobs/continuing/resume.ts";
import { configuredServers } from "../mcp-servers/for-agent.ts";
import { serverAsWritten } from "../mcp-servers/from-entry.ts";
import { estimateFor } from "../policy/cost.ts";
import { invalid } from "../policy/invalid.ts";
import { validateSchema } from "../schema/replies.ts";

/** Every check of `start` but that of consent to a price, and none of its changes. */
export async function preview(
  caller: Caller,
  asked: Validated<"preview">,
  signal?: AbortSignal,
): Promise<Results["preview"]> {
  validatePrompt(asked);
  const next = asked.resume === undefined ? asked : resolveResume(caller, asked);
  if ("path" in next) throw invalid(`${next.id} has that work, so a resume would start nothing.`);
  const request = next.to === undefined ? next : await handOverByChoice(caller, next, signal);
  if (request.schema) await validateSchema(await caller.services.threads(), request.schema, signal);
  const resolved = resolveAndAssess(caller, request);
  const { agent, cwd, settings, command, depth, existing } = resolved;
  const confinedHere = isConfinedHere(resolved);
  const env = confinedHere
    ? await (await import("../jobs/admission/sandbox.ts")).requireSandbox(caller.services, resolved)
    : resolved.env;
  if (request.worktree)
    await (await import("../../../adapters/git/locate-checkout.ts")).locateCheckout(cwd, request.base, { env });
  const origin = cloneSourceOf(caller, resolved) ?? (request.worktree ? cwd : undefined);
  const { setUp, notices: ofSetUp = [] } = origin === undefined ? {} : await setUpFor(caller, resolved, origin);

  const confined = confinedHere
    ? await (await import("./describe-sandbox.ts")).previewSandbox(caller.services, resolved)
    : undefined;
  const { budget, limits } = settings;
  const servers = agent.mcpEntries.map(([name, entry]) => serverAsWritten(name, entry));
  const invocation = {
    ...agent,
    mcpServers: servers.filter(hasCommand),
    urlServers: servers.filter(hasUrl),
    ...turnSettingsOf(settings),
    program: { command, args: agent.args, cwd, env: {} },
    project: settings.root,
    tools: null,
    resume: undefined,
    host: { file: (name: string) => name },
  };
  const flags = isRemote(agent.protocol) ? [] : (agent.protocol.turnArgs?.(agent.format, invocation) ?? []);
  const shown = Object.entries(limits).map(([name, value]) => [
    name,
    /timeout|grace|wait/i.test(name) ? formatDuration(value) : value,
  ]);
  return {
    agent: agent.name,
    protocol: agent.protocolName,
    remote: agent.abilities.elsewhere !== undefined,
    conversation: existing?.id ?? null,
    command,
    args: [...agent.args, ...flags],
    cwd,
    worktree: request.worktree ?? false,
    depth,
    ...turnSettingsOf(settings),
    mayWrite: settings.mayWrite === true,
    recorded: settings.recordsIn !== undefined || origin !== undefined,
    ...(settings.onLimit !== "fail" && { onLimit: settings.onLimit }),
    ...(setUp && {
      setUp: {
        copy: setUp.copy,
        command: setUp.command ?? null,
        dependencies: setUp.dependencies,
        installs: setUp.installs?.map(({ folder, command: line }) => ({ folder, command: line })),
      },
    }),
    ...(settings.check && { check: { command: settings.check.command, rounds: settings.check.rounds } }),
    ...(settings.review && { review: settings.review }),
    ...(settings.sandboxed && { sandbox: confined?.shown ?? null }),
    budget,
    cost: agent.price && { price: agent.price, estimate: estimateFor(agent.price, request.prompt) },
    limits: Object.fromEntries(shown) as Record<string, string | number>,
    notices: [
      ...resolved.notices,
      ...ofSetUp,
      ...(confined?.notices ?? []),
      ...configuredServers(agent, { cwd, env: agentEnvironment(resolved.env, agent), sandbox: confined?.policy })
        .notices,
    ],
  };
}
