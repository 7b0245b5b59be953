import { createHash, type KeyObject } from "node:crypto";
import type { Checkpoint } from "../../../adapters/agents/transport.ts";
import { ancestry, type JobRow } from "../../../adapters/journal/jobs.ts";
import type { Journal } from "../../../adapters/journal/journal.ts";
import { storable } from "../../../adapters/journal/store.ts";
import { canonical, RECEIPT_FORMAT, signed } from "../../../adapters/receipts/signature.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Receipt } from "../../api/records.ts";
import { costOf } from "../policy/cost.ts";
import { verdictsOf } from "../policy/verdicts.ts";

/** Canonical JSON has no spelling for half a surrogate pair. */
const wellFormed = <Value>(value: Value): Value => storable(value, (text) => text.toWellFormed()) as Value;
const iso = (time: number): string => new Date(time).toISOString();

function account(journal: Journal, row: JobRow): Omit<Receipt, "children" | "host" | "signer" | "signature"> {
  const digest = createHash("sha256");
  const approvals: Receipt["approvals"][number][] = [];
  let prompt: readonly ContentBlock[] = [];
  let events = 0;
  for (const event of journal.events.all({ only: row.id }, 0)) {
    digest.update(`${canonical(wellFormed(event))}\n`);
    events++;
    if (event.type === "job_started") ({ prompt } = event);
    if (event.type !== "approval_resolved") continue;
    const { id, kind, summary, answer, answeredBy } = event.approval;
    approvals.push({ id, kind, summary, answer, answeredBy, at: event.at });
  }
  const { id: job, conversation, agent, status, stopReason, error, usage } = row;
  const { snapshot } = row.settings.checked ?? row.settings.reviewed ?? {};
  return wellFormed({
    format: RECEIPT_FORMAT,
    job,
    conversation,
    agent,
    prompt,
    outcome: { status, stopReason, error },
    usage,
    cost: costOf(row) ?? null,
    ...(snapshot && { snapshot }),
    ...verdictsOf(row.settings, true, 0),
    createdAt: iso(row.createdAt),
    endedAt: iso(row.endedAt!),
    approvals,
    transcript: { events, sha256: digest.digest("hex") },
  });
}

export function receipt(journal: Journal, { id, key }: { id: string; key: KeyObject }): Receipt {
  const subtree = journal.jobs.subtree(journal.jobs.get(id)!);
  const below = Map.groupBy(subtree, (row) => ancestry(row).at(-2));
  const make = (row: JobRow): Receipt => {
    const host = ((row.checkpoint as Checkpoint | null)?.receipt ?? null) as Receipt | null;
    return signed({ ...account(journal, row), children: (below.get(row.id) ?? []).map(make), host }, key);
  };
  return make(subtree[0]!);
}
