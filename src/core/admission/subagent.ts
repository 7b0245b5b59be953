import { LiveJob } from "../actors/job.ts";
import { settingsForBelow } from "../actors/store-job.ts";
import { checkRoomForSubagent, type RunningSubagent } from "../actors/subagent.ts";
import type { Supervisor } from "../supervisor.ts";
import { asTitle, newAt } from "./apply.ts";
import { delegationBy } from "./check.ts";

/** Gives a subagent a conversation and a job under its parent's settings, or throws the limit. Call within a request's step. */
export function admitSubagent(supervisor: Supervisor, parent: LiveJob, subagent: RunningSubagent): void {
  const { journal, interpreter, secrets } = supervisor;
  checkRoomForSubagent(parent);
  const { row, settings, tree, config } = parent;
  const above = journal.conversations.get(row.conversation)!;
  const {
    worktree: _,
    clone: _clone,
    grants: _grants,
    denials: _denials,
    takesOver: _from,
    ...lasting
  } = above.settings;
  const conversation = journal.conversations.claimHandle(`${row.agent}-subagent`);
  journal.conversations.insert({
    ...above,
    id: conversation,
    parent: above.id,
    title: asTitle(secrets.hide(subagent.title)),
    settings: { ...lasting, subagent: true },
    ...newAt(interpreter.now()),
  });
  parent.actor.send(delegationBy(parent));
  const own = {
    ...settingsForBelow(settings),
    closeWhenSettled: true,
    takesReports: false,
    subagent: true,
    recordsIn: undefined,
  };
  const draft = {
    conversation,
    depth: row.depth + 1,
    origin: "agent",
    owner: row.owner,
    idempotencyKey: null,
    settings: own,
  } as const;
  LiveJob.create(supervisor, draft, [{ type: "text", text: subagent.prompt }], {
    above: parent,
    tree,
    config,
    subagent,
  });
  tree.jobs++;
  interpreter.onRollback(() => tree.jobs--);
}
