import { realpathSync, statSync } from "node:fs";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import type { Grant } from "../../../adapters/journal/tokens.ts";
import { tighter } from "../../../machines/domain/approval.ts";
import { contentRefusal, PLAIN_CONTENT, textOf } from "../../../machines/domain/content.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { AgentctlError, errorOf } from "../../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../../machines/domain/limits.ts";
import type { Checked } from "../../api/requests.ts";
import type { LiveJob } from "../actors/job.ts";
import { type AgentSpec, findAgent } from "../config/agents.ts";
import { type Config, loadConfig, tightest } from "../config/load.ts";
import { isWithin, realPath } from "../policy/paths.ts";
import { rootsOf } from "../policy/roots.ts";
import type { Caller } from "./caller.ts";

type Request = Checked<"start">;

/** What a request comes to under the config, the project, its parent and its conversation. */
export interface Plan {
  readonly agent: AgentSpec;
  readonly cwd: string;
  readonly config: Config;
  readonly settings: JobSettings;
  /** What the conversation keeps for its later turns. */
  readonly lasting: ConversationRow["settings"];
  readonly notices: readonly string[];
}

const invalid = (message: string): AgentctlError => new AgentctlError("usage.invalid", message);

export function checkPrompt({ prompt }: Request): void {
  if (prompt.every(({ type, text }) => type === "text" && !text?.trim()))
    throw invalid("The prompt is empty. Say what the agent should do.");
  const bytes = prompt.reduce((sum, block) => sum + Buffer.byteLength(block.text ?? JSON.stringify(block)), 0);
  if (bytes > MAX_BYTES.prompt) {
    throw new AgentctlError(
      "limit.size",
      "The prompt is larger than 8 MiB, the limit. Put the material in a file and name that in the prompt.",
    );
  }
}

export function realDirectory(path: string): string {
  try {
    if (statSync(path).isDirectory()) return realpathSync.native(path);
  } catch {
    // Missing, or out of reach: the same advice serves.
  }
  throw invalid(`${path} is not a directory that an agent could work in. Check the path.`);
}

/** A conversation works in one place, chosen at its start. */
function checkWorkplace(
  { name, abilities: { elsewhere } }: AgentSpec,
  request: Request,
  existing: ConversationRow | undefined,
): void {
  const [place, another] = (["worktree", "repo", "remoteCwd"] as const).filter((key) => request[key]);
  if (request.ref !== undefined && request.repo === undefined) throw invalid("A ref needs a repo.");
  if (another) throw invalid(`Give a ${place} or a ${another}, not both.`);
  if (place === "worktree" && elsewhere) throw invalid(`${name} works on another machine, so it takes no worktree.`);
  if (place === "repo" && elsewhere === "host")
    throw invalid(`The host of ${name} clones no repo. Give a directory there.`);
  if (place === "remoteCwd" && !elsewhere) throw invalid(`${name} works on this machine, so give it a cwd.`);
  if (place && existing) throw invalid(`${existing.id} keeps its directory. For a ${place}, start a new conversation.`);
}

/** What the kind of agent rules out is refused here, before anything starts. */
function checkAbilities(
  { name, abilities }: AgentSpec,
  { model, effort, prompt }: Request,
  existing: ConversationRow | undefined,
): void {
  if (effort !== undefined && !abilities.effort) throw invalid(`${name} takes no effort. Leave it out.`);
  if (model !== undefined && !abilities.model) throw invalid(`${name} takes no model. Leave it out.`);
  if (model !== undefined && existing && existing.turns > 0 && abilities.model === "first")
    throw invalid(`${name} takes a model only for a new conversation. Leave it out, or start one.`);
  const content = abilities.richContent ? existing?.offer?.content : PLAIN_CONTENT;
  const unfit = content && contentRefusal(name, prompt, content);
  if (unfit) throw errorOf(unfit);
  const sent = (): string => (abilities.richContent ? JSON.stringify(prompt) : textOf(prompt));
  if (abilities.maxPromptBytes !== undefined && Buffer.byteLength(sent()) > abilities.maxPromptBytes) {
    throw new AgentctlError(
      "limit.size",
      `${name} takes prompts of up to ${abilities.maxPromptBytes / 1024} KiB. Put the material in a file and name that.`,
    );
  }
}

/** Before anything is looked up, so that a refusal tells nothing of what lies outside. */
function checkGrant({ agents, directories, worker }: Grant, agent: string, { worktree }: Request, cwd: string): void {
  const holder = worker ? "This worker" : "This token";
  const denied = (message: string): AgentctlError => new AgentctlError("access.denied", message);
  if (!agents.includes(agent)) throw denied(`${holder} cannot start ${agent}. It has: ${agents.join(", ")}.`);
  if (worktree) throw denied(`${holder} cannot make worktrees, which lie outside its directories.`);
  if (!directories.some((directory) => isWithin(directory, realPath(cwd, "/"))))
    throw denied(`${holder} cannot work in ${cwd}. It has: ${directories.join(", ")}.`);
}

function directoryFor(
  { supervisor }: Caller,
  request: Request,
  existing: ConversationRow | undefined,
  parent: LiveJob | undefined,
): string {
  const asked = request.cwd ?? existing?.cwd;
  if (asked === undefined) throw invalid("A new conversation needs a cwd.");
  const cwd = realDirectory(asked);
  if (existing && cwd !== existing.cwd)
    throw invalid(`${existing.id} works in ${existing.cwd}. For another directory, start a new conversation.`);
  if (parent && !rootsOf(supervisor.journal, parent).some((root) => isWithin(root, cwd))) {
    throw new AgentctlError(
      "access.denied",
      `${cwd} is outside ${parent.settings.root}, where this tree works. Choose a directory inside it.`,
    );
  }
  return cwd;
}

export function plan(
  caller: Caller,
  request: Request,
  existing: ConversationRow | undefined,
  parent: LiveJob | undefined,
): Plan {
  const name = existing?.agent ?? request.agent;
  if (name === undefined) throw invalid("Name the agent to start.");
  if (request.agent !== undefined && request.agent !== name)
    throw invalid(`${existing!.id} is a conversation with ${name}, not ${request.agent}.`);
  const inherited = parent?.settings;
  const grant = inherited?.grant ?? caller.grant;
  if (grant) checkGrant(grant, name, request, request.cwd ?? existing?.cwd ?? "/");
  const cwd = directoryFor(caller, request, existing, parent);
  const before = existing?.settings;
  const root = inherited?.root ?? before?.worktree?.origin ?? cwd;
  const configFile = inherited ? inherited.configFile : (caller.configFile ?? before?.configFile ?? null);
  const config = loadConfig(caller.supervisor.options.config, configFile, root);
  const agent = findAgent(config, name);
  const { elsewhere } = agent.abilities;
  if ((parent ?? caller.guest) && (request.repo ?? request.remoteCwd) !== undefined)
    throw new AgentctlError(
      "access.denied",
      "A token or an agent inside a tree keeps to its own directories, so it cannot clone a repo or choose one on another machine.",
    );
  checkWorkplace(agent, request, existing);
  checkAbilities(agent, request, existing);

  const chosen = request.approve ?? (before?.approveChosen ? before.approve : undefined);
  const usual = inherited?.approve ?? caller.mcp?.approve ?? config.approve;
  const wanted = chosen ?? usual;
  const ceilings = [
    ["its parent", inherited?.approve ?? "all"],
    ["the project", config.ceiling.approve],
    ["the host", grant ? config.approve : "all"],
    ["agentctl mcp", caller.mcp ? (caller.mcp.approve ?? usual) : "all"],
  ] as const;
  const approve = ceilings.reduce((mode, [, ceiling]) => tighter(mode, ceiling), wanted);
  const maxDepth = request.maxDepth ?? before?.maxDepth ?? null;
  const own = {
    ...config.limits,
    maxDepth: maxDepth ?? inherited?.limits.maxDepth ?? config.limits.maxDepth,
    timeout: request.timeout ?? inherited?.limits.timeout ?? config.limits.timeout,
  };
  const limits = tightest(own, config.ceiling.limits, inherited?.limits ?? (grant ? config.limits : {}));
  if (request.timeout !== undefined && !caller.grant && request.timeout > limits.maxTimeout) {
    throw invalid(
      `A timeout of ${formatDuration(request.timeout)} is above limits.maxTimeout. Ask for ${formatDuration(limits.maxTimeout)} or less.`,
    );
  }

  const kept = {
    model: request.model ?? before?.model ?? agent.model,
    effort: request.effort ?? before?.effort ?? agent.effort,
    budget: request.budget ?? before?.budget ?? null,
    approve,
    configFile,
  };
  const notices = [
    ...(parent ? [] : config.notices),
    approve !== wanted &&
      `The approval mode is held to "${approve}" by ${ceilings.find(([, ceiling]) => ceiling === approve)![0]}.`,
    !parent &&
      !agent.asks &&
      approve !== "all" &&
      `${name} is not known to ask before it acts, so the approval mode "${approve}" cannot govern it.`,
    agent.asks &&
      !agent.abilities.relaysApprovals &&
      approve === "ask" &&
      `${name} cannot pause to ask, so it may only read. --approve all lets it do more.`,
  ];
  return {
    agent,
    cwd,
    config,
    settings: {
      ...kept,
      limits: tightest(limits, { timeout: limits.maxTimeout }),
      root,
      closeWhenSettled: request.close ?? false,
      parkWhenSettled: request.park,
      takesReports: !agent.abilities.forgetful,
      host: inherited?.host ?? caller.mcp?.host,
      grant,
      ...(elsewhere && { remote: agent.command, schema: request.schema, pooled: elsewhere === "pool" }),
    },
    lasting: {
      ...(elsewhere && { workplace: { cwd: request.remoteCwd, repo: request.repo, ref: request.ref } }),
      ...before,
      ...kept,
      approveChosen: chosen !== undefined,
      maxDepth,
    },
    notices: notices.filter((notice) => notice !== false),
  };
}
