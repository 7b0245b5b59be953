import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { allFinished } from "../../../adapters/git/all-finished.ts";
import { fetchInto, fetchSubmodules, isUrl, type Source } from "../../../adapters/git/clone.ts";
import { commitUncommitted } from "../../../adapters/git/commit-uncommitted.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { Execute } from "../../../adapters/git/git.ts";
import { copyInstructionFiles, findInstructionFiles } from "../../../adapters/git/instruction-files.ts";
import { listIgnored } from "../../../adapters/git/list-ignored.ts";
import { type Located, locateCheckout } from "../../../adapters/git/locate-checkout.ts";
import { type Made, makeRepositories, type MakingOrder } from "../../../adapters/git/make-repositories.ts";
import { OwnConfig } from "../../../adapters/git/own-config.ts";
import { type OwnRepository, prefixOf, repositoryIn } from "../../../adapters/git/own-repository.ts";
import { type GitPath, gitPathOf, shownPath } from "../../../adapters/git/paths.ts";
import { describeRepository } from "../../../adapters/git/repository.ts";
import { removeFolder, Store } from "../../../adapters/git/store.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { isVisible, ruleFor, type SandboxPolicy } from "../../../machines/domain/sandbox.ts";
import { clonesFolder, findHome } from "../../home.ts";
import { invalid } from "../policy/invalid.ts";
import type { Checkouts } from "./checkouts.ts";
import { remainsOf } from "./find-workspace.ts";
import { amendWorkspace } from "./live-workspaces.ts";
import { moveTo } from "./move.ts";
import { withWorkspace } from "./open-workspace.ts";
import { leadOwnFiles, planOwnFiles } from "./own-files.ts";
import { claimPorts } from "./ports.ts";
import { createBranch, followedBy, tipsIn } from "./users-branch.ts";
import type { NewWorkspace, WorkspaceOrder } from "./workplaces.ts";
import { borrowedBy, NO_HISTORY, RECORD, type WorkspaceRecord } from "./workspace-record.ts";

const label = (text: string): string => text.replace(/\W+/g, "-").slice(-40);

/** A branch that is called `agentctl` leaves no room for any under `agentctl/`. */
function branchFor({ top, listed }: Located, name: string): string {
  const isTaken = (one: string): boolean =>
    Object.values(listed).some((refs) => gitPathOf(`refs/heads/${one}`) in refs);
  const branch = `agentctl${isTaken("agentctl") ? "-" : "/"}${name}`;
  if (isTaken(branch)) throw invalid(`${top} has a branch ${branch} already. Choose another name.`);
  return branch;
}

/** One worktree or clone in the making. */
class Making implements NewWorkspace {
  readonly #checkouts: Checkouts;
  readonly #order: WorkspaceOrder;
  readonly #located: Located | undefined;
  readonly #store: Store;
  #made: readonly Made[] = [];
  readonly row: WorkspaceRow;
  ignoredInOrigin: readonly GitPath[] | undefined;

  constructor(checkouts: Checkouts, order: WorkspaceOrder, row: WorkspaceRow, located?: Located) {
    [this.#checkouts, this.#order, this.row, this.#located] = [checkouts, order, row, located];
    this.#store = new Store(checkouts.snapshotterOf(row.path).folder, order);
  }

  fill(): Promise<void> {
    return this.#explained(async () => {
      const [{ id, path, cwd }, { source, env, notice }] = [this.row, this.#order];
      const { journal, interpreter } = this.#checkouts.services;
      await mkdir(path);
      const [move, originsOwn] = [moveTo(journal, this.row, env), await this.#originsOwn()];
      const [history, ignored] = await allFinished([
        source ? this.#clone(source) : this.#copy(this.#located!, originsOwn),
        move && listIgnored(move.origins[0]!, this.#order),
      ]);
      this.ignoredInOrigin = ignored;
      const instructions = move ? await findInstructionFiles(move.origins[0]!, ignored!) : [];
      if (move) await copyInstructionFiles(move.origins[0]!, path, instructions, this.#store.caller);
      const record: WorkspaceRecord = { ...NO_HISTORY, ...history, repositories: this.#made.map(({ own }) => own) };
      const [outermost] = record.repositories;
      await this.#store.save(RECORD, record);
      const madeFolder = await mkdir(cwd, { recursive: true });
      const { isVerbatim, asCommitted } = this.#made[0]!;
      const { tree, listing } = (instructions.length === 0 && !madeFolder && asCommitted) || {};
      const repository = source ? undefined : repositoryIn(path, outermost!);
      const port = claimPorts(dirname(dirname(path)), path);
      if (port === undefined) notice("It has no $AGENTCTL_PORT, as all are taken. `agentctl gc` frees some.");
      await interpreter.request((step) => {
        if (source) step.journal.workspaces.update(id, { clone: { ...source, base: outermost!.start! } });
        amendWorkspace(step, id, { port, ...borrowedBy(record) });
      });
      await withWorkspace(this.#checkouts, this.row, this.#order, async (workspace) => {
        const { store } = workspace;
        const [first, relocations] = await allFinished([
          this.#checkouts.snapshotterOf(path).takeFirst(store.caller, { isVerbatim, tree, repository }),
          move ? planOwnFiles(move, listing, store.caller.signal) : [],
          !source && createBranch(workspace, outermost!.start!),
        ]);
        await store.save("base", await leadOwnFiles(workspace, relocations, first));
      });
    });
  }

  /** The innermost first, since the commit of each is part of the one around it. */
  commitBase(sandbox: SandboxPolicy | undefined): Promise<void> {
    const isShown = (path: GitPath): boolean =>
      !sandbox || isVisible(ruleFor(sandbox.paths, join(this.row.path, shownPath(path))));
    if (this.#made.length === 1 && this.#made[0]!.uncommitted.length === 0) return Promise.resolve();
    const commit = (): Promise<void> =>
      withWorkspace(this.#checkouts, this.row, this.#order, async (workspace) => {
        const repositories: OwnRepository[] = [];
        for (const { own, uncommitted, inner } of this.#made.toReversed()) {
          const prefix = prefixOf(own);
          const hasCommit = (path: GitPath): boolean =>
            repositories.some(({ folder, base, start }) => folder === prefix + path && (base ?? start));
          const paths = [...uncommitted, ...inner.filter(hasCommit)].filter((path) => isShown(prefix + path));
          repositories.unshift(await commitUncommitted(workspace, own, paths));
        }
        await workspace.amend({ repositories });
        const hasUncommitted = repositories.some(({ base }) => base);
        await this.#checkouts.services.interpreter.request((step) =>
          amendWorkspace(step, this.row.id, { hasUncommitted }),
        );
      });
    return this.#explained(commit);
  }

  async #explained(work: () => Promise<void>): Promise<void> {
    const { source, signal } = this.#order;
    try {
      await work();
    } catch (error) {
      if (source)
        throw new AgentctlError("repo.failed", `Could not clone ${source.ref} of ${source.repo}: ${messageOf(error)}`);
      signal.throwIfAborted();
      const message = `Could not make a worktree of ${this.#located!.top}: ${messageOf(error)}. Your own checkout is as it was.`;
      throw new AgentctlError("worktree.failed", message);
    }
  }

  readonly #execute: Execute = (program) => this.#checkouts.services.processes.run(program, this.#order.signal);

  #makingOrder(originsOwn?: readonly OwnRepository[]): MakingOrder {
    const [{ path }, { notice, isConfined }] = [this.row, this.#order];
    const places = { state: dirname(dirname(path)), workspace: path, store: this.#store };
    return { ...places, execute: this.#execute, notice, withKeys: !isConfined, originsOwn };
  }

  /** If the origin is a workspace too, this also makes it safe for our git. */
  async #originsOwn(): Promise<readonly OwnRepository[] | undefined> {
    const above = this.#located && this.#checkouts.workspaceWithTop(this.#located.top);
    return above && withWorkspace(this.#checkouts, above, this.#order, async ({ record }) => record.repositories);
  }

  async #copy(
    { top, commit, branch, baseRef, repository, listed }: Located,
    originsOwn: MakingOrder["originsOwn"],
  ): Promise<Partial<WorkspaceRecord>> {
    // An origin that is a workspace was located before it was made safe.
    const from = originsOwn ? await describeRepository(top, this.#order) : repository;
    const start = {
      from,
      listed: originsOwn ? undefined : listed,
      commit,
      fresh: this.#order.base !== undefined,
      branch: `refs/heads/${this.row.worktree!.branch}`,
    };
    this.#made = await makeRepositories(this.#makingOrder(originsOwn), start);
    const [follows, given] = [followedBy(from, baseRef ?? branch), this.#made[0]!.refs];
    return {
      beganOn: baseRef?.startsWith("refs/heads/") ? baseRef : branch,
      follows,
      given,
      tips: tipsIn(given, follows),
    };
  }

  async #clone(source: Source): Promise<Partial<WorkspaceRecord>> {
    const [{ repo, ref }, { env, notice }, { path }] = [source, this.#order, this.row];
    const fetched = isUrl(repo) ? remainsOf(this.row) : undefined;
    const name = fetched ? await fetchInto(fetched, source, env, this.#execute) : ref;
    const top = fetched ?? (existsSync(join(repo, "objects")) ? repo : (findCheckout(repo) ?? repo));
    const from = await describeRepository(top, this.#order);
    using git = new OwnConfig(this.#store, from);
    const commit = await git.commitAt(name);
    if (commit === undefined) throw new Error("it has no such branch, tag or commit");
    const config = [
      ["remote.origin.url", repo],
      ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"],
    ] as const;
    this.#made = await makeRepositories(this.#makingOrder(), { from, commit, fresh: true, config });
    if (fetched) await removeFolder(fetched);
    await fetchSubmodules(path, repo, env, this.#execute).catch((error: unknown) =>
      notice(`Its submodules could not be fetched: ${messageOf(error)}`),
    );
    return {};
  }
}

/** Chooses its place and its branch, and makes nothing yet. */
export async function planWorkspace(checkouts: Checkouts, order: WorkspaceOrder): Promise<NewWorkspace> {
  const { source, cwd, base, name, settings, env } = order;
  const { options, interpreter } = checkouts.services;
  const [state, unique] = [options.state ?? findHome(env).state, randomBytes(3).toString("hex")];
  const located = source ? undefined : await locateCheckout(cwd, base, order);
  const folder = source ? clonesFolder(state) : join(state, "worktrees");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const own = `${label(name ?? settings.agent)}-${unique}`;
  const id = source ? `${label(basename(source.repo, ".git"))}-${unique}` : `${basename(located!.top)}-${own}`;
  const path = join(await realpath(folder), id);
  const row = {
    id,
    path,
    cwd: join(path, located?.prefix ?? "", ".").replace(/[\\/]$/, ""),
    conversation: null,
    worktree: located ? { branch: branchFor(located, name ?? own), origin: cwd } : null,
    clone: source ? { ...source, base: "" } : null,
    discarded: false,
    settings,
    createdAt: interpreter.now(),
  };
  return new Making(checkouts, order, row, located);
}
