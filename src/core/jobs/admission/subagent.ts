import { specBelow } from "../../policy/job-spec.ts";
import type { Step } from "../../runtime/step.ts";
import { validateRoomForSubagent } from "../children/subagent.ts";
import type { JobServices } from "../job-services.ts";
import { createJob } from "../job.ts";
import { LiveJob, type RunningSubagent } from "../live/live-job.ts";
import { asTitle, newAt } from "./apply.ts";
import { delegationBy } from "./assess.ts";

/** Gives a subagent a conversation and a job under its parent's settings, or throws the limit. */
export function admitSubagent(step: Step, services: JobServices, parent: LiveJob, subagent: RunningSubagent): void {
  const [{ journal }, { interpreter, secrets }] = [step, services];
  validateRoomForSubagent(parent);
  const { row, settings, tree, config } = parent;
  const above = journal.conversations.get(row.conversation)!;
  const { grants: _grants, denials: _denials, takesOver: _from, ...lasting } = above.settings;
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
    ...specBelow(settings),
    closeWhenSettled: true,
    takesReports: false,
    placement: { kind: "subagent" },
    recordsIn: undefined,
  } as const;
  const draft = {
    conversation,
    depth: row.depth + 1,
    origin: "agent",
    owner: row.owner,
    idempotencyKey: null,
    settings: own,
  } as const;
  createJob(step, services, draft, [{ type: "text", text: subagent.prompt }], {
    above: parent,
    tree,
    config,
    subagent,
  });
  tree.jobs++;
  step.onRollback(() => tree.jobs--);
}
