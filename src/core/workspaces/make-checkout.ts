import { createClone, removeClone } from "../../../adapters/git/clone.ts";
import type { Execute } from "../../../adapters/git/git.ts";
import { createWorktree, deleteBranch, removeWorktree } from "../../../adapters/git/worktree.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { clonesFolder, findHome } from "../../home.ts";
import type { Checkouts } from "./checkouts.ts";
import { moveTo } from "./move.ts";
import { takeBase } from "./own-checkout.ts";
import { leadOwnFiles } from "./own-files.ts";
import { claimPorts } from "./ports.ts";
import type { Checkout, CheckoutOrder } from "./workplaces.ts";

export async function unmakeCheckout(
  checkouts: Checkouts,
  { worktree, clone }: Checkout,
  env: Environment,
): Promise<void> {
  if (worktree) await removeWorktree(worktree, { env });
  if (worktree) await deleteBranch(worktree, { env }).catch(() => {});
  if (clone) await removeClone(clone);
  await checkouts.forget((worktree ?? clone)!.path);
}

export async function makeCheckout(checkouts: Checkouts, order: CheckoutOrder): Promise<Checkout> {
  const { options, processes, journal } = checkouts.services;
  const { source, cwd, agent, env, signal } = order;
  const state = options.state ?? findHome(env).state;
  const execute: Execute = (program) => processes.run(program, signal);
  const lacksSubmodules = (error: unknown): void =>
    order.notice(`Its submodules could not be fetched: ${messageOf(error)}`);
  const checkout = source
    ? { clone: await createClone(source, env, clonesFolder(state), execute, lacksSubmodules) }
    : { worktree: await createWorktree(cwd, agent, { env, signal, state }) };
  const { path } = checkout.worktree ?? checkout.clone;
  try {
    const move = moveTo(journal.conversations, checkout, env);
    if (move) await leadOwnFiles(checkouts, move, { env, signal });
    await takeBase(checkouts, path, { env, signal });
    const port = claimPorts(state, path);
    if (port === undefined) order.notice("It has no $AGENTCTL_PORT, as all are taken. `agentctl gc` frees some.");
    return checkout.worktree ? { worktree: { ...checkout.worktree, port } } : { clone: { ...checkout.clone, port } };
  } catch (error) {
    await unmakeCheckout(checkouts, checkout, env);
    throw new AgentctlError(source ? "repo.failed" : "worktree.failed", `Could not read ${path}: ${messageOf(error)}`);
  }
}
