// Runs a check as unattended work would, after the turn of an agent that does nothing.
import type { Event } from "../../../machines/domain/events.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { orchestratorOver } from "../../api/client.ts";
import type { Orchestrator, RunOptions } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { UNATTENDED } from "../../api/unattended.ts";
import { type ConfigSources, embed } from "../../host/embedded.ts";

const AGENTS = {
  init: { protocol: "cli", format: "text", command: "/bin/sh", args: ["-c", "cat >/dev/null; echo Idle."] },
};

export interface Proof {
  readonly job: Job;
  readonly notices: readonly string[];
  /** Those that the sandbox did not list, by the answer to them. */
  readonly hosts: { readonly allowed: readonly string[]; readonly refused: readonly string[] };
}

export interface ProofOptions extends Pick<RunOptions, "cwd" | "check" | "hosts" | "passEnv" | "timeout"> {
  readonly signal: AbortSignal;
  /** Returns what is fed the job's events, and answers its requests. */
  readonly watch: (orchestrator: Orchestrator) => (event: Event) => void;
  readonly warn: (text: string) => void;
}

async function removeAll(orchestrator: Orchestrator, conversation: string): Promise<string[]> {
  const { notes } = await orchestrator.discard(conversation);
  const { keptBecause = {} } = await orchestrator.remove(conversation);
  return [
    ...notes.filter((note) => note.includes("not deleted")),
    ...Object.entries(keptBecause).map(([path, reason]) => `${path} is left, since ${reason}.`),
  ];
}

/** The job has a supervisor of its own, with no journal on disk, so no other command ever sees it. */
export async function prove(sources: ConfigSources, { signal, watch, warn, ...asked }: ProofOptions): Promise<Proof> {
  await using orchestrator = orchestratorOver(await embed({ ...sources, settings: { agents: AGENTS } }));
  const request = { ...asked, ...UNATTENDED, agent: "init", prompt: "Do nothing.", rounds: 1, inbox: true };
  const handle = await orchestrator.run({ ...request, signal });
  const [see, notices, answers] = [watch(orchestrator), [] as string[], new Map<string, boolean>()];
  try {
    for await (const event of handle.events()) {
      see(event);
      if (event.type === "notice") notices.push(event.text);
      if (event.type === "approval_resolved" && event.approval.host !== undefined)
        answers.set(event.approval.host, answers.get(event.approval.host) || event.approval.answer === "allow");
    }
    const answered = (allowed: boolean): string[] =>
      [...answers.keys()].filter((host) => answers.get(host) === allowed);
    return {
      job: await orchestrator.result(handle.id),
      notices,
      hosts: { allowed: answered(true), refused: answered(false) },
    };
  } finally {
    await handle.cancel().catch(() => {});
    const left = await removeAll(orchestrator, handle.conversation).catch((error: unknown) => [
      `${handle.worktree?.path} could not be removed: ${messageOf(error)}`,
    ]);
    left.forEach(warn);
  }
}
