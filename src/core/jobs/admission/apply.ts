import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import { type ContentBlock, textOf } from "../../../../machines/domain/content.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { type SandboxPolicy, writableIn } from "../../../../machines/domain/sandbox.ts";
import { cutToBytes } from "../../../api/reply.ts";
import { consentTo } from "../../policy/cost.ts";
import { invalid } from "../../policy/invalid.ts";
import type { Step } from "../../runtime/step.ts";
import { schemaInstruction } from "../../schema/prompts.ts";
import type { Secrets } from "../../secrets/secrets.ts";
import { ownWorkspaceOf } from "../../workspaces/find-workspace.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import { isConfinedAlike } from "../../workspaces/sandbox/in-force.ts";
import { isUngovernedBelow } from "../asking/ask-gate.ts";
import { type Caller, isUser, ownerOf } from "../caller.ts";
import { refuseWhileWorking } from "../continuing/hand-over.ts";
import { vendorSessionOf } from "../continuing/vendor-session.ts";
import { commandsToApprove } from "../job-commands.ts";
import { budgetLeftIn } from "../job-usage.ts";
import { createJob } from "../job.ts";
import { LiveJob } from "../live/live-job.ts";
import type { Registry } from "../live/registry.ts";
import { storeFacts } from "../store-job.ts";
import { type Admissible, assess, delegationBy } from "./assess.ts";
import { isConfinedHere, type Prepared } from "./checkout.ts";
import type { Plan } from "./plan.ts";
import { type Resolved, writableAround } from "./resolve.ts";

const TITLE_BYTES = 120;

export const asTitle = (text: string): string => cutToBytes(text, TITLE_BYTES);

/** The fields of a conversation that has had no turn yet. */
export const newAt = (now: number) =>
  ({ session: null, offer: null, state: "open", turns: 0, createdAt: now, updatedAt: now }) as const;

function titleOf(secrets: Secrets, prompt: readonly ContentBlock[]): string {
  return asTitle(/\S.*/.exec(secrets.hide(textOf(prompt)))?.[0].trim() ?? "");
}

export function storeConversation(
  step: Step,
  caller: Caller,
  { request, agent, parent, cwd }: Resolved,
  { lasting }: Pick<Plan, "lasting">,
  { workspace, setUpTerms }: Pick<Prepared, "workspace" | "setUpTerms">,
): ConversationRow {
  const [{ services }, { conversations, workspaces }] = [caller, step.journal];
  const row = {
    id: conversations.claimHandle(agent.name, request.name),
    agent: agent.name,
    parent: request.takesOver?.conversation ?? parent?.conversation.id ?? null,
    owner: ownerOf(caller),
    cwd: workspace?.cwd ?? cwd,
    title:
      conversations.get(request.takesOver?.conversation ?? "")?.title ??
      request.reviewer?.title ??
      titleOf(services.secrets, request.prompt),
    settings: { needsSetUp: workspace && true, ...lasting },
    ...newAt(services.interpreter.now()),
    session:
      request.import === undefined ? null : { state: vendorSessionOf(agent).withId(request.import), resumable: true },
  } as const;
  conversations.insert(row);
  if (!workspace) return row;
  workspaces.update(workspace.id, { createdAt: row.createdAt });
  amendWorkspace(step, workspace.id, { setUpTerms, sandboxed: lasting.sandboxed });
  services.workspaces.send(step, workspace.id, { type: "made", handle: row.id });
  return row;
}

function validateSandbox(
  { conversations }: Pick<Registry, "conversations">,
  admissible: Admissible,
  sandbox: SandboxPolicy | undefined,
): void {
  const { existing, settings } = admissible;
  if (isConfinedHere(admissible) && !sandbox)
    throw new AgentctlError("conversation.busy", "The conversation has just been given a sandbox. Try again.");
  if (!existing) return;
  const child = conversations.get(existing.id)?.child;
  if (child?.unresumable && child.instance && !isConfinedAlike(child.instance.startedUnder, { ...settings, sandbox }))
    throw invalid(
      `${existing.id} would need a new process for another sandbox, and ${existing.agent} cannot resume. Keep its mode and the config as they were, or start a new conversation.`,
    );
}

function noteHandOver(step: Step, caller: Caller, from: string, to: string): void {
  const { handsOver } = caller;
  if (!handsOver) refuseWhileWorking(caller, from);
  const { id, settings } = step.journal.jobs.get(handsOver?.id ?? "") ?? step.journal.jobs.latestOf(from)!;
  const { handedTo } = settings;
  if (handedTo !== undefined && step.journal.conversations.get(handedTo))
    throw invalid(`${handedTo} has taken over from ${from} already. Send that one a prompt, or hand it over in turn.`);
  storeFacts(step, id, { handedTo: to });
  handsOver?.notice(`${handsOver.row.agent} has met its usage limit, so ${to} takes over.`);
}

/** Checks the request once more, stores its job and sets that going. */
export function admitJob(step: Step, caller: Caller, resolved: Resolved, prepared: Prepared): LiveJob {
  const { services } = caller;
  const { request, parent, agent, config, env } = resolved;
  const admissible = assess(caller, resolved);
  const { existing, depth, notices } = admissible;
  const { workspace, setUp, sandbox } = prepared;
  validateSandbox(services, admissible, sandbox);
  // Once an agent has had a turn there, a set-up would hide its work.
  const lasting = {
    ...admissible.lasting,
    ...(!setUp && { needsSetUp: undefined }),
    ...(sandbox && { writable: [...new Set([...writableAround(resolved), ...writableIn(sandbox.paths)])] }),
  };
  const attended = services.conversations.get(existing?.id ?? "")?.attachment !== undefined;
  const isBaseCheck = request.task !== undefined && request.task.key === undefined;
  const asker = {
    agent: agent.name,
    confirmCost: request.confirmCost,
    budget: admissible.settings.budget,
    tree: parent && agent.price ? { budgetLeft: budgetLeftIn(step.journal, parent.lineage.at(-1)!) } : undefined,
    attended,
  };
  const settings = {
    ...admissible.settings,
    recordsIn: workspace?.path ?? admissible.settings.recordsIn,
    setUp,
    sandbox,
    attended: attended || undefined,
    wasQueued: services.conversations.get(existing?.id ?? "")?.current ? true : undefined,
    // A sandbox that has nothing to do should leave no process and no placeholder in the user's checkout.
    parkWhenSettled: request.park ?? (sandbox && !parent?.settings.sandbox && !attended),
    cost: agent.price && !isBaseCheck ? consentTo(agent.price, request.prompt, asker) : undefined,
  };

  if (existing) {
    const title = existing.title || titleOf(services.secrets, request.prompt);
    step.journal.conversations.update(existing.id, { settings: lasting, title });
  }
  const conversation = (existing ?? storeConversation(step, caller, resolved, { lasting }, prepared)).id;
  const own = workspace ?? ownWorkspaceOf(step.journal, step.journal.conversations.get(conversation));
  if (own && sandbox) amendWorkspace(step, own.id, { sandbox, sandboxed: true, writable: lasting.writable });
  const { idempotencyKey = null } = request;
  const draft = {
    conversation,
    depth,
    origin: parent ? "agent" : "user",
    owner: ownerOf(caller),
    idempotencyKey,
    settings,
  } as const;
  // Another supervisor checks its own agent's reply.
  const schema = agent.abilities.elsewhere ? undefined : request.schema;
  const tree = parent?.tree ?? { env, jobs: 0 };
  if (request.takesOver) noteHandOver(step, caller, request.takesOver.conversation, conversation);
  parent?.actor.send(delegationBy(parent, caller));
  const job = createJob(
    step,
    services,
    draft,
    schema ? [...request.prompt, schemaInstruction(schema)] : request.prompt,
    {
      above: parent,
      tree,
      config,
      schema,
      workspace: workspace?.id,
      needsConsent: settings.cost?.by === "gate" || isUngovernedBelow(agent, settings, parent),
      needsApproval:
        (!isUser(caller) || (settings.check !== undefined && !settings.check.byUser)) &&
        commandsToApprove(settings, parent?.settings).length > 0,
    },
  );
  if (settings.onlyVerdict && settings.resumes)
    step.journal.jobs.update(job.id, { output: step.journal.jobs.get(settings.resumes)!.output });
  for (const notice of [...notices, ...(prepared.notices ?? [])]) job.notice(notice);
  if (request.takesOver) job.notice(`Takes over from ${request.takesOver.conversation}, in the same directory.`);
  const { worktree, clone, path } = workspace ?? {};
  if (worktree) job.notice(`Works on the branch ${worktree.branch}, in ${path}`);
  if (clone) job.notice(`Works on ${clone.ref} of ${clone.repo}, in ${path}`);
  tree.jobs++;
  step.onRollback(() => tree.jobs--);
  return job;
}
