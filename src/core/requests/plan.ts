import { realpathSync, statSync } from "node:fs";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import { formatDuration } from "../../../machines/duration.ts";
import { AgentctlError } from "../../../machines/failure.ts";
import { MAX_BYTES, tighter } from "../../../machines/vocabulary.ts";
import type { Checked } from "../../api/requests.ts";
import type { LiveJob } from "../actors/job.ts";
import { type AgentSpec, findAgent } from "../config/agents.ts";
import { type Config, loadConfig, tightest } from "../config/load.ts";
import { isWithin } from "../policy/paths.ts";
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

function realDirectory(path: string): string {
  try {
    if (statSync(path).isDirectory()) return realpathSync.native(path);
  } catch {
    // Missing, or out of reach: the same advice serves.
  }
  throw invalid(`${path} is not a directory that an agent could work in. Check the path.`);
}

function directoryFor(request: Request, existing: ConversationRow | undefined, parent: LiveJob | undefined): string {
  const asked = request.cwd ?? existing?.cwd;
  if (asked === undefined) throw invalid("A new conversation needs a cwd.");
  const cwd = realDirectory(asked);
  if (existing && cwd !== existing.cwd)
    throw invalid(`${existing.id} works in ${existing.cwd}. For another directory, start a new conversation.`);
  if (parent && !isWithin(parent.settings.root, cwd)) {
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
  const cwd = directoryFor(request, existing, parent);
  const inherited = parent?.settings;
  const before = existing?.settings;
  const root = inherited?.root ?? cwd;
  const configFile = inherited ? inherited.configFile : (caller.configFile ?? before?.configFile ?? null);
  const config = loadConfig(caller.supervisor.options.config, configFile, root);
  const agent = findAgent(config, name);

  const chosen = request.approve ?? (before?.approveChosen ? before.approve : undefined);
  const wanted = chosen ?? inherited?.approve ?? config.approve;
  const approve = tighter(wanted, tighter(inherited?.approve ?? "all", config.ceiling.approve));
  const maxDepth = request.maxDepth ?? before?.maxDepth ?? null;
  const own = {
    ...config.limits,
    maxDepth: maxDepth ?? inherited?.limits.maxDepth ?? config.limits.maxDepth,
    timeout: request.timeout ?? inherited?.limits.timeout ?? config.limits.timeout,
  };
  const limits = tightest(own, config.ceiling.limits, inherited?.limits ?? {});
  if (request.timeout !== undefined && request.timeout > limits.maxTimeout) {
    throw invalid(
      `A timeout of ${formatDuration(request.timeout)} is above limits.maxTimeout. Ask for ${formatDuration(limits.maxTimeout)} or less.`,
    );
  }

  const kept = {
    model: request.model ?? before?.model ?? null,
    effort: request.effort ?? before?.effort ?? null,
    budget: request.budget ?? before?.budget ?? null,
    approve,
    configFile,
  };
  const notices = [
    ...(parent ? [] : config.notices),
    approve !== wanted &&
      `The approval mode is held to "${approve}" by ${inherited?.approve === approve ? "its parent" : "the project"}.`,
    !parent &&
      !agent.asks &&
      approve !== "all" &&
      `${name} never asks, so the approval mode "${approve}" cannot govern what it does.`,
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
    },
    lasting: { ...kept, approveChosen: chosen !== undefined, maxDepth },
    notices: notices.filter((notice) => notice !== false),
  };
}
