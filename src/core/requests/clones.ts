import type { Checkpoint } from "../../../adapters/agents/transport.ts";
import { patchOf } from "../../../adapters/git/clone.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { Checked } from "../../api/requests.ts";
import type { Caller } from "./caller.ts";
import { findConversation } from "./lookup.ts";

export async function patch(caller: Caller, { id }: Checked<"patch">): Promise<Results["patch"]> {
  const { secrets, journal } = caller.supervisor;
  const { clone, workplace } = findConversation(caller, id).settings;
  if (clone) return { base: clone.base, patch: secrets.hide(await patchOf(clone, caller.env)) };
  if (workplace?.repo === undefined)
    throw new AgentctlError("usage.invalid", `${id} works on no repo, so it has no patch.`);
  // A worker sends it with the end of each turn.
  const last = journal.jobs.of(id).findLast(({ startedAt, endedAt }) => startedAt !== null && endedAt !== null);
  const sent = (last?.checkpoint as Checkpoint | undefined)?.patch;
  if (sent) return sent;
  throw new AgentctlError("repo.failed", `No patch came from the worker of ${id}. Its next turn that ends brings one.`);
}
