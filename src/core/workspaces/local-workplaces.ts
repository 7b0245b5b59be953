import { apply } from "./apply.ts";
import type { Checkouts } from "./checkouts.ts";
import { discard } from "./discard.ts";
import { planWorkspace } from "./make-workspace.ts";
import { withWorkspace } from "./open-workspace.ts";
import { patchSoFar } from "./patch-so-far.ts";
import { unmake } from "./removal.ts";
import { runCheck } from "./run-check.ts";
import { setUp } from "./set-up.ts";
import { recoverWrites } from "./transaction.ts";
import { closeRecord, notingCheckFiles, openRecord } from "./turn-records.ts";
import type { Workplaces } from "./workplaces.ts";

export function workplacesOf(checkouts: Checkouts): Workplaces {
  return {
    plan: (order) => planWorkspace(checkouts, order),
    unmake: (row, env) => unmake(checkouts, row, env),
    migrate: (row, env) => withWorkspace(checkouts, row, { env }, async () => {}),
    apply: (row, order) => withWorkspace(checkouts, row, order, (workspace) => apply(workspace, order)),
    discard: (row, order) => withWorkspace(checkouts, row, order, (workspace) => discard(workspace, order)),
    recoverWrites: () => recoverWrites(checkouts.services, process.env),
    setUp: (job, control) => setUp(checkouts, job, control),
    check: (job, control) =>
      notingCheckFiles(checkouts, job, control.signal, () => runCheck(checkouts.services, job, control)),
    openRecord: (job, signal) => openRecord(checkouts, job, signal),
    patchSoFar: (conversation, env, signal) => patchSoFar(checkouts, conversation, env, signal),
    closeRecord: (job, signal) => closeRecord(checkouts, job, signal),
  };
}
