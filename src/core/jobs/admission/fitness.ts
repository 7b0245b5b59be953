import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { JobSettings } from "../../../../adapters/journal/jobs.ts";
import type { WorkspaceSettings } from "../../../../adapters/journal/workspaces.ts";
import { contentRefusal, inFormsTaken, PLAIN_CONTENT, textOf } from "../../../../machines/domain/content.ts";
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../../../machines/domain/limits.ts";
import { AGENT_OPTIONS } from "../../../../machines/domain/turn-settings.ts";
import type { Validated } from "../../../api/requests.ts";
import type { AgentSpec } from "../../config/agents.ts";
import { invalid } from "../../policy/invalid.ts";

// What is wrong with a request by itself, or for its kind of agent. None of this reads anything.

export type StartRequest = Validated<"start"> & {
  /** The core's own, of the job that the request goes on with. */
  readonly carried?: Pick<JobSettings, "host" | "onlyVerdict">;
  /** The core's own: the config's, if the work is in a worktree. */
  readonly defaults?: { readonly check: string | undefined; readonly review: string | undefined };
  /** The core's own, for a reviewer. */
  readonly reviewer?: JobSettings["reviews"] & { readonly title: string };
  /** The core's own, for a plan's worktree. */
  readonly task?: WorkspaceSettings["task"];
  /** The core's own, for the verdict on what that conversation has done on a pool. */
  readonly broughtFrom?: string;
  /** The core's own, for a hand-over. `note` is what the caller has said. */
  readonly takesOver?: { readonly conversation: string; readonly note: string | undefined };
};

export function validatePrompt({ prompt, resume, to, reviews }: StartRequest): void {
  if ((resume ?? to ?? reviews) === undefined && prompt.every(({ type, text }) => type === "text" && !text?.trim()))
    throw invalid("The prompt is empty. Say what the agent should do.");
  const bytes = prompt.reduce((sum, block) => sum + Buffer.byteLength(block.text ?? JSON.stringify(block)), 0);
  if (bytes > MAX_BYTES.prompt) {
    throw new AgentctlError(
      "limit.size",
      "The prompt is larger than 8 MiB, the limit. Put the material in a file and name that in the prompt.",
    );
  }
}

/** A conversation works in one place, chosen at its start. */
export function validateWorkplace(
  { name, abilities: { elsewhere } }: AgentSpec,
  request: StartRequest,
  existing: ConversationRow | undefined,
): void {
  const [place, another] = (["worktree", "repo", "remoteCwd"] as const).filter((key) => request[key]);
  if (request.ref !== undefined && request.repo === undefined) throw invalid("A ref needs a repo.");
  if (request.base !== undefined && !request.worktree)
    throw invalid("A base is where a new worktree starts, so ask for one too.");
  if (another) throw invalid(`Give a ${place} or a ${another}, not both.`);
  if (place === "worktree" && elsewhere) throw invalid(`${name} works on another machine, so it takes no worktree.`);
  if (place === "repo" && elsewhere === "host")
    throw invalid(`The host of ${name} clones no repo. Give a directory there.`);
  if (place === "remoteCwd" && !elsewhere) throw invalid(`${name} works on this machine, so give it a cwd.`);
  if (request.takesOver && (place ?? elsewhere))
    throw invalid(
      `A hand-over stays in its directory on this machine, so ${name} cannot take it ${place ? `in a ${place}` : "elsewhere"}.`,
    );
  if (place && existing) throw invalid(`${existing.id} keeps its directory. For a ${place}, start a new conversation.`);
}

export function validateAbilities(
  { name, abilities }: AgentSpec,
  request: StartRequest,
  existing: ConversationRow | undefined,
): void {
  const { prompt } = request;
  for (const option of AGENT_OPTIONS.filter((each) => request[each] !== undefined)) {
    if (!abilities[option]) throw invalid(`${name} takes no ${option}. Leave it out.`);
    if (abilities[option] === "first" && existing && existing.turns > 0)
      throw invalid(`${name} takes a ${option} only for a new conversation. Leave it out, or start one.`);
  }
  const content = abilities.richContent ? existing?.offer?.content : PLAIN_CONTENT;
  const unfit = content && contentRefusal(name, prompt, content);
  if (unfit) throw errorOf(unfit);
  const sent = (): string => (abilities.richContent ? JSON.stringify(prompt) : textOf(inFormsTaken(prompt)));
  if (abilities.maxPromptBytes !== undefined && Buffer.byteLength(sent()) > abilities.maxPromptBytes) {
    throw new AgentctlError(
      "limit.size",
      `${name} takes prompts of up to ${abilities.maxPromptBytes / 1024} KiB. Put the material in a file and name that.`,
    );
  }
}
