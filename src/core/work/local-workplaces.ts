import { copyIgnored } from "../../../adapters/git/copy-ignored.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { findHome } from "../../home.ts";
import type { LiveJob } from "../actors/job.ts";
import type { Checkouts } from "./checkouts.ts";
import { gitFor } from "./git-caller.ts";
import { makeCheckout, unmakeCheckout } from "./make-checkout.ts";
import { takeBase } from "./own-checkout.ts";
import { patchSoFar } from "./patch-so-far.ts";
import { runCommand } from "./run-command.ts";
import { closeRecord, notingCheckFiles, openRecord } from "./turn-records.ts";
import type { CommandRun, Workplaces } from "./workplaces.ts";

const QUOTED_OUTPUT = 4096;

async function setUp(checkouts: Checkouts, job: LiveJob, signal: AbortSignal): Promise<void> {
  const [{ supervisor }, { settings, tree, conversation }] = [checkouts, job];
  const [{ from, copy, command }, top, env] = [settings.setUp!, settings.recordsIn!, tree.env ?? {}];
  const state = supervisor.options.state ?? findHome(env).state;
  const git = gitFor(supervisor.journal.conversations.get(conversation.id)!, env);
  try {
    try {
      if (from !== undefined) await copyIgnored(from, top, copy, { ...git, signal, state });
      if (command === undefined) return;
      const run = await runCommand(
        supervisor,
        job,
        { purpose: "set-up", line: command, cwd: top, variables: { AGENTCTL_ORIGIN: from } },
        signal,
      );
      if (!run.succeeded) throw new Error(`\`${command}\` ${run.ending}.\n${run.output.slice(-QUOTED_OUTPUT)}`.trim());
    } finally {
      // What a set-up has changed is no agent's work, however far it got.
      await takeBase(checkouts, top, git);
    }
  } catch (error) {
    const way = `Mend that, and \`agentctl send ${conversation.id} PROMPT\` sets it up again.`;
    throw new AgentctlError("worktree.failed", `Could not set up ${top}: ${messageOf(error)}\n${way}`);
  }
}

function check({ supervisor }: Checkouts, job: LiveJob, signal: AbortSignal): Promise<CommandRun> {
  const { settings, conversation } = job;
  return runCommand(
    supervisor,
    job,
    { purpose: "check", line: settings.check!.command, cwd: conversation.cwd },
    signal,
  );
}

export function workplacesOf(checkouts: Checkouts): Workplaces {
  return {
    makeCheckout: (order) => makeCheckout(checkouts, order),
    unmakeCheckout: (checkout, env) => unmakeCheckout(checkouts, checkout, env),
    setUp: (job, signal) => setUp(checkouts, job, signal),
    check: (job, signal) => notingCheckFiles(checkouts, job, signal, () => check(checkouts, job, signal)),
    openRecord: (job, signal) => openRecord(checkouts, job, signal),
    patchSoFar: (conversation, env, signal) => patchSoFar(checkouts, conversation, env, signal),
    closeRecord: (job, signal) => closeRecord(checkouts, job, signal),
  };
}
