import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { Grant } from "../../../../adapters/journal/tokens.ts";
import { type ApproveMode, tighter } from "../../../../machines/domain/approval.ts";
import { formatDuration } from "../../../../machines/domain/duration.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { Limits } from "../../../../machines/domain/limits.ts";
import { mapAgentOptions } from "../../../../machines/domain/turn-settings.ts";
import { tightest } from "../../config/load.ts";
import { invalid } from "../../policy/invalid.ts";
import { hasRulesToEnforce, type JobSpec } from "../../policy/job-spec.ts";
import { mayWriteUnder, reliesOnGate, sandboxUnder } from "../../policy/mode.ts";
import { type Ceiling, decideSettings, type Decisions, type Layer } from "../../policy/settings.ts";
import { ownWorkspaceOf } from "../../workspaces/find-workspace.ts";
import { type Caller, isUser } from "../caller.ts";
import { vendorSessionOf } from "../continuing/vendor-session.ts";
import { validateAbilities, validateWorkplace } from "./fitness.ts";
import type { Resolved } from "./resolve.ts";
import { verdictTermsOf } from "./verdict-terms.ts";

/** What a request comes to under the config, the project, its parent and its conversation. */
export interface Plan {
  readonly settings: JobSpec;
  /** What the conversation keeps for its later turns. */
  readonly lasting: ConversationRow["settings"];
  readonly notices: readonly string[];
}

const layerOf = ({
  approve,
  onLimit,
  limits,
}: Pick<JobSpec, "approve" | "onLimit"> & { readonly limits: Partial<Limits> }): Layer => ({
  approve,
  onLimit,
  ...limits,
});

/** All but the parent's. */
function ownCeilings({ mcp, grant }: Caller, { parent, agent, config }: Resolved): Ceiling[] {
  // A token's tree is held to the host's limits at its root, and below that by inheritance.
  const host = parent ? { approve: config.approve } : layerOf(config);
  return [
    { by: `the entry of ${agent.name}`, most: { approve: agent.ceiling } },
    { by: "the project", most: layerOf(config.ceiling) },
    { by: "the host", most: (parent?.settings.grant ?? grant) ? host : {} },
    { by: "agentctl mcp", most: mcp ? { approve: mcp.approve ?? (parent ? undefined : config.approve) } : {} },
  ];
}

function decisionsFor(caller: Caller, resolved: Resolved, before: ConversationRow["settings"] | undefined): Decisions {
  const { request, parent, agent, config } = resolved;
  const inherited = parent && layerOf(parent.settings);
  const sources = {
    request,
    conversation: before && { ...before, approve: before.approveChosen ? before.approve : undefined },
    parent: inherited,
    server: caller.mcp,
    config: layerOf(config),
    agent: mapAgentOptions((name) => agent[name]),
  };
  return decideSettings(sources, [{ by: "its parent", most: inherited ?? {} }, ...ownCeilings(caller, resolved)]);
}

/** Nothing turns a sandbox off that anything else asks for. */
function isSandboxed(
  { request, parent, config }: Resolved,
  existing: ConversationRow | undefined,
  grant: Grant | undefined,
): boolean {
  return Boolean(
    request.sandbox ||
    existing?.settings.sandboxed ||
    parent?.settings.sandboxed ||
    config.sandbox.enabled ||
    grant?.sandbox,
  );
}

function noticesFor(
  { request, parent, agent, config, agentRules: own }: Resolved,
  { value: approve, heldBy }: Decisions["approve"],
  { sandboxed, agentRules }: Pick<JobSpec, "sandboxed" | "agentRules">,
): string[] {
  const { name, asks, abilities, quirks } = agent;
  const gap =
    asks && abilities.relaysApprovals ? quirks.gapInDenyRules : "does not ask, so no deny rule can hold for it";
  return [
    ...(parent ? [] : config.notices),
    ...(request.conversation === undefined ? own.notices : []),
    heldBy !== undefined && `The approval mode is held to "${approve}" by ${heldBy}.`,
    abilities.elsewhere !== undefined &&
      (request.onLimit ?? "fail") !== "fail" &&
      `${name} works on another machine, whose config says what happens at a usage limit.`,
    sandboxed !== undefined &&
      request.sandbox === false &&
      "The sandbox stays on, since its conversation, its parent or the config has it.",
    !sandboxed &&
      (request.hosts ?? request.passEnv) !== undefined &&
      "There is no sandbox, so every host can be reached and every variable is passed on. --sandbox makes one.",
    sandboxed === "reads" &&
      approve === "ask" &&
      `${name} never asks, so its sandbox lets it only read. It could write under "edits".`,
    sandboxed === "writes" &&
      !asks &&
      approve === "ask" &&
      `${name} never asks, so it writes in its directory unasked. The sandbox keeps it there.`,
    !parent &&
      !asks &&
      !sandboxed &&
      approve !== "all" &&
      `${name} is not known to ask before it acts, so the approval mode "${approve}" cannot govern it.`,
    asks &&
      !abilities.relaysApprovals &&
      reliesOnGate(approve) &&
      `${name} cannot pause to ask, so it may only read. --approve all lets it do more.`,
    approve === "all" && hasRulesToEnforce(config, { agentRules }, name) && gap !== undefined && `${name} ${gap}.`,
  ].filter((notice) => notice !== false);
}

/** A session may hold anything that the user has ever told the agent. */
function validateImport(caller: Caller, { request, agent }: Resolved, existing: ConversationRow | undefined): void {
  if (!isUser(caller)) throw new AgentctlError("access.denied", "Only the user can import a session.");
  vendorSessionOf(agent);
  if (existing ?? request.takesOver) throw invalid("An imported session starts a new conversation.");
  if (request.worktree || request.repo !== undefined)
    throw invalid("A session belongs to the directory in which it was begun, so import it there, with no worktree.");
}

function validateAdditions(caller: Caller, { request: { hosts = [], passEnv = [] }, agent }: Resolved): void {
  if (hosts.length + passEnv.length === 0) return;
  if (!isUser(caller))
    throw new AgentctlError("access.denied", "Only the user can add a host or a variable to a sandbox.");
  if (agent.abilities.elsewhere)
    throw invalid(`${agent.name} works on another machine, so list hosts and variables in the config there.`);
}

const added = (before: readonly string[] | undefined, more: readonly string[] | undefined) =>
  more ? [...new Set([...(before ?? []), ...more])] : before;

/** An agent's own are read anew for each turn. Those of an agent that it has taken over from, or has worked for, stay. */
function rulesOf({ parent, agent, agentRules }: Resolved, earlier: JobSpec | undefined): JobSpec["agentRules"] {
  const kept = earlier?.agentRules?.filter((rule) => rule.agent !== agent.name) ?? [];
  const all = [...(parent?.settings.agentRules ?? []), ...kept, ...agentRules.rules];
  return all.length > 0 ? [...new Map(all.map((rule) => [JSON.stringify(rule), rule])).values()] : undefined;
}

/** Pure. Throws if the request does not fit its agent or its caller. */
export function plan(caller: Caller, resolved: Resolved, existing: ConversationRow | undefined): Plan {
  const { request, parent, agent, config, root, configFile } = resolved;
  const inherited = parent?.settings;
  const grant = inherited?.grant ?? caller.grant;
  if ((parent ?? caller.guest) && (request.repo ?? request.remoteCwd) !== undefined)
    throw new AgentctlError(
      "access.denied",
      "A token or an agent inside a tree keeps to its own directories, so it cannot clone a repo or choose one on another machine.",
    );
  if (existing?.settings.subagent)
    throw invalid(`${existing.id} is a subagent, which only its own agent can prompt. Send to ${existing.parent}.`);
  if (request.import !== undefined) validateImport(caller, resolved, existing);
  validateAdditions(caller, resolved);
  // A base has the user's filters run outside any sandbox, and a model's apply needs approval as an edit does.
  if (((request.base !== undefined && !request.task) || request.apply) && !isUser(caller))
    throw new AgentctlError(
      "access.denied",
      `Only the user can ${request.apply ? "have a job applied as it ends" : "choose a worktree's base"}.`,
    );
  validateWorkplace(agent, request, existing);
  validateAbilities(agent, request, existing);

  const decided = decisionsFor(caller, resolved, existing?.settings);
  const { approve, budget, maxDepth, timeout, approvalTimeout, onLimit } = decided;
  const others = tightest(config.limits, config.ceiling.limits, inherited?.limits ?? {});
  if (request.timeout !== undefined && !caller.grant && request.timeout > others.maxTimeout) {
    throw invalid(
      `A timeout of ${formatDuration(request.timeout)} is above limits.maxTimeout. Ask for ${formatDuration(others.maxTimeout)} or less.`,
    );
  }
  const kept = {
    ...mapAgentOptions((name) => decided[name].value),
    budget: budget.value,
    approve: approve.value,
    configFile,
  };
  const { elsewhere, forgetful } = agent.abilities;
  const sandboxed = isSandboxed(resolved, existing, grant)
    ? sandboxUnder(approve.value, agent, parent !== undefined)
    : undefined;
  const mayWrite = mayWriteUnder(agent, approve.value) && sandboxed !== "reads";
  const { conversations, jobs } = caller.services.journal;
  const before = existing ?? conversations.get(request.takesOver?.conversation ?? "");
  const [former, earlier] = [
    before?.settings,
    caller.handsOver ? jobs.get(caller.handsOver.id) : before && jobs.latestOf(before.id),
  ];
  const terms = verdictTermsOf(caller, request, earlier, mayWrite);
  const records = terms.review !== undefined || (config.checkpoints && (mayWrite || terms.check !== undefined));
  const agentRules = rulesOf(resolved, earlier?.settings);
  const { title: _title, ...reviews } = request.reviewer ?? {};
  const ownCheckout = ownWorkspaceOf(caller.services.journal, existing);
  return {
    settings: {
      ...kept,
      modeBounds: {
        ceiling: ownCeilings(caller, resolved).reduce<ApproveMode>(
          (mode, { most }) => tighter(mode, most.approve ?? mode),
          "all",
        ),
        chosen: approve.chosen,
      },
      agentRules,
      mayWrite,
      sandboxed,
      onLimit: onLimit.value,
      resumes: request.resume,
      takesOver: request.takesOver?.conversation,
      note: request.takesOver?.note,
      recordsIn: ownCheckout?.path ?? (records && !elsewhere && !request.reviewer ? resolved.top : undefined),
      ...terms,
      onlyVerdict: request.carried?.onlyVerdict || undefined,
      reviews: request.reviewer && reviews,
      apply: request.apply || undefined,
      limits: {
        ...others,
        maxDepth: maxDepth.value,
        timeout: Math.min(timeout.value, others.maxTimeout),
        approvalTimeout: approvalTimeout.value,
      },
      root,
      closeWhenSettled: request.close ?? false,
      takesReports: !forgetful,
      // Whoever holds a token would never see a question. A worker relays it.
      takesQuestions: inherited ? inherited.takesQuestions : !grant || grant.worker === true,
      host: inherited?.host ?? caller.mcp?.host ?? request.carried?.host,
      grant,
      placement: elsewhere ? { kind: elsewhere, url: agent.command } : { kind: "local" },
      replySchema: request.schema,
    },
    lasting: {
      ...(elsewhere && {
        workplace: { cwd: request.remoteCwd, repo: request.repo, ref: request.ref, task: request.task?.id },
      }),
      plan: elsewhere && request.task?.plan,
      broughtFrom: request.broughtFrom,
      takesOver: request.takesOver?.conversation,
      reviewer: request.reviewer && true,
      contest: request.contest,
      ...existing?.settings,
      ...kept,
      approveChosen: approve.chosen !== undefined,
      maxDepth: maxDepth.chosen ?? null,
      approvalTimeout: approvalTimeout.chosen,
      onLimit: onLimit.chosen,
      denials: undefined,
      sandboxed: sandboxed && true,
      hosts: added(former?.hosts, request.hosts),
      passEnv: added(former?.passEnv, request.passEnv),
    },
    notices: noticesFor(resolved, approve, { sandboxed, agentRules }),
  };
}
