import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import { NO_CAPS, TURN_CAPS } from "../../../adapters/git/size-caps.ts";
import { planAtTip } from "../../../adapters/git/task-commits.ts";
import { apply } from "./apply.ts";
import type { Checkouts } from "./checkouts.ts";
import { applyIfPassed } from "./copies/apply-if-passed.ts";
import { removeCopy } from "./copies/copy.ts";
import { readJudgedWork } from "./copies/read-work.ts";
import { copyForReview, readForReview } from "./copies/review-copy.ts";
import { runCheck } from "./copies/run-check.ts";
import { discard } from "./discard.ts";
import { GitLanding } from "./landing/landing.ts";
import { branchBegunOn, makeBranch, readPlanBranch } from "./landing/plan-branch.ts";
import { planWorkspace } from "./make-workspace.ts";
import { withWorkspace } from "./open-workspace.ts";
import { patchSoFar } from "./patch-so-far.ts";
import { poolExchangeOf } from "./pool-exchange.ts";
import { previewPullRequest, publishBranch } from "./publishing.ts";
import { unmake } from "./removal.ts";
import { setUp } from "./set-up.ts";
import { recoverWrites } from "./transaction.ts";
import { closeRecord, openRecord } from "./turn-records.ts";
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
    readWork: (job, earlier, signal) => readJudgedWork(checkouts, job, earlier, signal),
    check: (job, order, control) => runCheck(checkouts, job, order, control),
    applyIfPassed: (row, order, job) => applyIfPassed(checkouts, row, order, job),
    landing: (row, order) => new GitLanding(checkouts, row, order),
    branchBegunOn: (row, env) => withWorkspace(checkouts, row, { env }, branchBegunOn),
    checkoutOf: findCheckout,
    readPlanBranch: (query, caller) => readPlanBranch(checkouts, query, caller),
    planAtTip,
    makeBranch: (top, branch, found, caller) => makeBranch(checkouts, top, branch, found, caller),
    previewPullRequest: (top, query, caller) => previewPullRequest(checkouts, top, query, caller),
    publish: (top, order, caller) => publishBranch(checkouts, top, order, caller),
    readForReview: (target, caller) => readForReview(checkouts, target, caller),
    copyForReview: (order, caller) => copyForReview(checkouts, order, caller),
    removeCopy,
    pool: poolExchangeOf(checkouts),
    snapshotOf: async (top, caller) =>
      (await checkouts.snapshotterOf(top).take(caller, checkouts.workspaceWithTop(top) ? NO_CAPS : TURN_CAPS)).tree,
    openRecord: (job, signal) => openRecord(checkouts, job, signal),
    patchSoFar: (conversation, env, signal) => patchSoFar(checkouts, conversation, env, signal),
    closeRecord: (job, signal) => closeRecord(checkouts, job, signal),
  };
}
