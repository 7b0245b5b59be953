import { isConfiguration, isTest } from "../../../../adapters/checks/protected-files.ts";
import { allFinished } from "../../../../adapters/git/all-finished.ts";
import { branchRef, findBranch, isBeingRebased } from "../../../../adapters/git/branches.ts";
import { editsBetween, editsOf } from "../../../../adapters/git/changes.ts";
import { commitAs, type Committer, committerIn, type Draft } from "../../../../adapters/git/commit-as-user.ts";
import { listConfig } from "../../../../adapters/git/config.ts";
import type { Execute, GitCaller } from "../../../../adapters/git/git.ts";
import { treeWith } from "../../../../adapters/git/history.ts";
import { mergeOnto } from "../../../../adapters/git/merge-onto.ts";
import { fillMirror } from "../../../../adapters/git/mirror.ts";
import { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { type GitPath, gitPathOf, shownPath, within } from "../../../../adapters/git/paths.ts";
import { moveRef } from "../../../../adapters/git/refs.ts";
import type { DescribedRepository } from "../../../../adapters/git/repository.ts";
import { type TaskOfCommit, withTrailers } from "../../../../adapters/git/task-commits.ts";
import { transferCommit } from "../../../../adapters/git/transfer.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import { AgentctlError, messageOf } from "../../../../machines/domain/failure.ts";
import type { CheckRun } from "../../../../machines/domain/verdict.ts";
import { someOf } from "../../../text/some-of.ts";
import type { Checkouts } from "../checkouts.ts";
import { closedGate } from "../copies/apply-if-passed.ts";
import { runCheck } from "../copies/run-check.ts";
import { originOf } from "../find-workspace.ts";
import { gitFor } from "../git-caller.ts";
import { withWorkspace } from "../open-workspace.ts";
import { refusePrivateFiles } from "../private-files.ts";
import { withMarkersAmong } from "../unresolved.ts";
import { update } from "../update.ts";
import { ownGit, usersGit } from "../users-branch.ts";
import { type PresentWork, readPresentWork } from "../work.ts";
import type { CommandRun, Files, Updated } from "../workplaces.ts";
import type { OpenWorkspace } from "../workspace-record.ts";
import { commitWithHooks, hasCommitHooks } from "./commit-hooks.ts";
import type { Landing, LandingOrder, MergeResult } from "./contract.ts";
import { fastForward } from "./fast-forward.ts";
import { filesToCheck } from "./files-to-check.ts";
import { refuseNewBranch } from "./plan-branch.ts";
import { tickIn, untickBoxes, withoutTickedBoxes } from "./tick-box.ts";
import { noteLanded, sinceLastLanding, workToCommit, type WorkToCommit } from "./work-to-commit.ts";

const SIGNING_LIMIT = 5 * 60_000;

/** The name under which a store has the job after which an update has left conflicts. */
const CONFLICT_AFTER = "conflict-after";

/** The work on top of the branch's tip. */
interface Candidate {
  readonly work: PresentWork;
  readonly toCommit: WorkToCommit;
  readonly users: DescribedRepository;
  readonly isNewBranch: boolean;
  readonly trailers: TaskOfCommit;
  draft: Draft;
}

export class GitLanding implements Landing {
  readonly #checkouts: Checkouts;
  readonly #row: WorkspaceRow;
  readonly #order: LandingOrder;
  #candidate!: Candidate;
  /** An update changes the files, and leaves the work as it was judged. */
  #isJudged = false;
  #updatedTo: string | undefined;

  constructor(checkouts: Checkouts, row: WorkspaceRow, order: LandingOrder) {
    [this.#checkouts, this.#row, this.#order] = [checkouts, row, order];
  }

  merge(signal: AbortSignal): Promise<MergeResult> {
    return this.#open(signal, async (workspace): Promise<MergeResult> => {
      const { branch, message, task, plan, isJudged } = this.#order;
      const [work, { users, tip, isNewBranch }] = await allFinished([
        readPresentWork(workspace),
        this.#findTip(workspace),
      ]);
      const open = await this.#openConflicts(workspace, work);
      if (open.length > 0) return { kind: "markers left", paths: open.map(shownPath) };
      if (!(this.#isJudged ||= isJudged(work.now.tree))) return { kind: "verdict outdated" };

      using git = ownGit(workspace);
      const toCommit = await workToCommit(workspace, git, work);
      const { base, edits } = await sinceLastLanding(workspace, git, toCommit, tip);
      const merged = await mergeOnto(git, base, await withoutTickedBoxes(git, edits, plan?.file), tip);
      if (!merged && this.#updatedTo === tip)
        throw new AgentctlError(
          "changes.conflict",
          `${workspace.handle} builds on commits that ${branch} lacks, and conflicts with it. Land it on the branch that it began on.`,
        );
      if (!merged) return { kind: "conflict" };
      if (merged.tree === undefined) return { kind: "nothing to land" };
      await refusePrivateFiles(workspace, git, [{ oid: merged.tree, parents: [tip] }]);
      const tick = plan && (await tickIn(git, merged.tree, task, plan));
      const trailers = { task, plan, ticks: tick !== undefined };
      const tree = await treeWith(git, merged.tree, tick ? [tick] : []);
      const draft = { tree, parent: tip, message: withTrailers(message, trailers) };
      this.#candidate = { work, toCommit, users, isNewBranch, trailers, draft };
      return { kind: "merged" };
    });
  }

  async runHooks(signal: AbortSignal): Promise<CommandRun | undefined> {
    const [{ job, refuseHooks }, { users, draft, trailers, toCommit }] = [this.#order, this.#candidate];
    if (!hasCommitHooks(users, this.#caller(signal))) return undefined;
    refuseHooks();
    const [workspace, files] = await this.#open(signal, async (open) => [open, await this.#files(open)] as const);
    const trial = { job, users, committer: this.#committer(), files, draft };
    const commit = () => commitWithHooks(workspace, trial, { signal, openGate: () => closedGate(job) });
    const { run, draft: hooked } = await this.#checkouts.inTurn(files.copy.path, commit, signal);
    using git = ownGit(workspace);
    const isOwn = within(toCommit.edits.map(({ path }) => path));
    const others = (await editsBetween(git, draft.tree, hooked.tree))
      .map(({ path }) => path)
      .filter((path) => !isOwn(path));
    const tests = others.filter((path) => isTest(path) || isConfiguration(path)).map(shownPath);
    if (tests.length > 0)
      return { ...run, succeeded: false, ending: `changed tests that nobody has judged: ${someOf(tests)}` };
    await refusePrivateFiles(workspace, git, [{ oid: hooked.tree, parents: [draft.tree] }]);
    this.#candidate.draft = { ...hooked, message: withTrailers(hooked.message, trailers) };
    return run;
  }

  async check(signal: AbortSignal): Promise<CheckRun | undefined> {
    const { job } = this.#order;
    if (!job.settings.check) return undefined;
    const files = await this.#open(signal, (workspace) => this.#files(workspace));
    const control = { signal, openGate: () => closedGate(job) };
    return runCheck(this.#checkouts, job, { files, tree: files.after, repeatsFailure: true }, control);
  }

  moveBranch(): Promise<string | undefined> {
    return this.#open(undefined, async (workspace) => {
      const { users, draft, isNewBranch, toCommit } = this.#candidate;
      const sign: Execute = (program, input) =>
        this.#checkouts.services.processes
          .run(program, AbortSignal.timeout(SIGNING_LIMIT), input)
          .catch((error: unknown) => {
            throw new Error(`the commit could not be signed, as your commit.gpgSign asks (${messageOf(error)})`);
          });
      using ours = ownGit(workspace);
      using theirs = new OwnConfig(workspace.store, users);
      const commit = await commitAs(workspace.store, ours.repository, this.#committer(), draft, sign);
      await transferCommit(ours, theirs, commit, [draft.parent]);
      if (!(await this.#move(workspace, theirs, isNewBranch ? undefined : draft.parent, commit))) return undefined;
      await noteLanded(workspace, { ...toCommit, commit }).catch(() => {});
      return commit;
    });
  }

  update(signal: AbortSignal): Promise<Updated> {
    return this.#open(signal, async (workspace) => {
      const { store, record } = workspace;
      const followed = gitPathOf(branchRef(this.#order.branch));
      const { tip } = await findBranch(originOf(this.#row)!, store.caller, this.#order.branch);
      if (tip !== undefined) await workspace.amend({ follows: [...new Set([followed, ...record.follows])] });
      if (this.#order.plan?.file !== undefined) await untickBoxes(workspace, this.#order.plan.file);
      // First, since a file that takes no markers would not show its conflict after a crash.
      await store.save(CONFLICT_AFTER, { job: this.#order.job.id });
      const updated = await update(workspace);
      if (updated.conflicts.length === 0) await store.forget(CONFLICT_AFTER);
      this.#updatedTo = updated.commit;
      return updated;
    });
  }

  #caller = (signal?: AbortSignal): GitCaller => gitFor(this.#row, this.#order.env, signal);

  #open<Result>(signal: AbortSignal | undefined, use: (workspace: OpenWorkspace) => Promise<Result>): Promise<Result> {
    return withWorkspace(this.#checkouts, this.#row, { env: this.#order.env, signal }, use);
  }

  #committer(): Committer {
    const { users } = this.#candidate;
    return committerIn(users, this.#caller(), !this.#checkouts.workspaceWithTop(users.top));
  }

  #files(workspace: OpenWorkspace): Promise<Files> {
    const { work, draft } = this.#candidate;
    return filesToCheck(workspace, work, draft.parent, draft.tree);
  }

  /** A new branch begins where the one that the work began on is now. */
  async #findTip(workspace: OpenWorkspace) {
    const [{ record, store }, { branch }, top] = [workspace, this.#order, originOf(this.#row)!];
    const [own, caller] = [record.repositories[0]!, this.#caller(store.caller.signal)];
    using git = await usersGit(workspace);
    const [config, { tip: found }] = await Promise.all([listConfig(top, caller), findBranch(top, caller, branch)]);
    if (found === undefined) await refuseNewBranch(git, branch);
    const tip = found ?? (record.follows[0] && (await git.commitAt(shownPath(record.follows[0])))) ?? own.start!;
    if (tip !== own.start) await fillMirror(own.mirror, own.sources, caller.signal);
    return { users: { ...git.repository, config }, tip, isNewBranch: found === undefined };
  }

  async #openConflicts(workspace: OpenWorkspace, work: PresentWork): Promise<readonly GitPath[]> {
    const isUntold = (await workspace.store.load<{ job: string }>(CONFLICT_AFTER))?.job === this.#order.job.id;
    return isUntold ? (workspace.record.marked ?? []) : withMarkersAmong(workspace, editsOf(work.changes));
  }

  async #move(workspace: OpenWorkspace, users: OwnConfig, from: string | undefined, to: string): Promise<boolean> {
    const { branch, refuseCheckout } = this.#order;
    const find = () => findBranch(users.repository.top, users.caller, branch);
    const { tip, checkout } = await find();
    if (tip !== from) return false;
    if (isBeingRebased(users.repository, branch))
      throw new AgentctlError("changes.moved", `${branch} is being rebased, so nothing has landed. Finish that first.`);
    if (checkout !== undefined) {
      refuseCheckout(checkout);
      return this.#checkouts
        .snapshotterOf(checkout)
        .exclusively(() => fastForward(workspace, checkout, branch, from!, to));
    }
    return moveRef(users, branchRef(branch), from, to).then(
      () => true,
      async (error: Error) => ((await find()).tip === from ? Promise.reject(error) : false),
    );
  }
}
