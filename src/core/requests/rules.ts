import type { RuleRow } from "../../../adapters/journal/rules.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { RuleState, RuleStep } from "../../../machines/domain/rule-state.ts";
import { type RuleEvent, ruleMachine } from "../../../machines/rule.ts";
import type { Results } from "../../api/backend.ts";
import type { LearnedRule } from "../../api/records.ts";
import type { Validated } from "../../api/requests.ts";
import type { Caller } from "../jobs/caller.ts";
import { byPrefix } from "../jobs/lookup.ts";
import { actionOf, observationOf, proposalOf, whyNotAdoptable, withObservation } from "../learning/evidence.ts";
import { editOf, ruleFile, writeRuleFile } from "../learning/files.ts";
import type { Step } from "../runtime/step.ts";
import { consult } from "../runtime/transition.ts";
import type { Services } from "../services.ts";

type Needs = Pick<Services, "options" | "journal" | "interpreter">;

function view({ options }: Needs, row: RuleRow): LearnedRule {
  const { id, subject, evidence, state, version, versions, audit } = row;
  const { allow: allowed, deny: denied, conversations, matches } = evidence;
  const edited = options.config.file === null ? undefined : editOf(options.config.file, row);
  return {
    id,
    ...subject,
    state,
    action: actionOf(row),
    matches,
    evidence: { allowed, denied, conversations: conversations.length },
    lacking: whyNotAdoptable(row),
    version,
    versions,
    file: version > 0 && options.config.file !== null ? ruleFile(options.config.file, id) : null,
    ...(edited && { edited }),
    proposal: proposalOf(row),
    audit,
  };
}

const lastChange = new WeakMap<Needs, Promise<unknown>>();

/** A change reads its rule, touches files, and only then takes its step. No other change may come in between. */
function afterOtherChanges<Result>(services: Needs, change: () => Promise<Result>): Promise<Result> {
  const result = (lastChange.get(services) ?? Promise.resolve()).then(change, change);
  lastChange.set(services, result);
  return result;
}

/** Where the rule's chart goes on this event, or on the evidence alone. Throws if the chart refuses. */
function nextState(row: RuleRow, event?: RuleEvent): RuleState {
  const { id, state: stored, version, versions } = row;
  const input = { id, stored, version, versions: versions.length, lacking: whyNotAdoptable(row) };
  return consult(ruleMachine, input, event).value as RuleState;
}

/** Stores the rule, with one more entry in its audit trail. */
function save({ journal }: Step, now: number, row: RuleRow, step: RuleStep["step"], detail: string | null): void {
  const entry = { at: new Date(now).toISOString(), step, state: row.state, version: row.version, detail };
  const stored = { ...row, audit: [...row.audit, entry] };
  if (journal.rules.get(row.id)) journal.rules.update(row.id, stored);
  else journal.rules.insert(stored);
}

export function rules({ services }: Caller): Results["rules"] {
  return services.journal.rules.all().map((row) => view(services, row));
}

async function scan(services: Needs): Promise<void> {
  const { journal, interpreter } = services;
  const approvals = journal.approvals.unscanned();
  const changed = new Map<string, RuleRow>();
  for (const { job, approval } of approvals) {
    const project = journal.jobs.get(job)?.settings.root;
    const observation = project === undefined ? undefined : observationOf(approval, project);
    if (!observation) continue;
    const row = changed.get(observation.id) ?? journal.rules.get(observation.id);
    changed.set(observation.id, withObservation(row, observation, approval.conversation));
  }
  const rows = [...changed.values()].map((row) => ({ ...row, state: nextState(row) }));
  await Promise.resolve(
    interpreter.request((step) => {
      for (const { id } of approvals) step.journal.approvals.update(id, { scanned: true });
      for (const row of rows)
        save(step, interpreter.now(), row, "scan", `${row.evidence.allow} allowed, ${row.evidence.deny} denied`);
    }),
  );
}

export async function scanRules(caller: Caller): Promise<Results["scanRules"]> {
  await afterOtherChanges(caller.services, () => scan(caller.services));
  return rules(caller);
}

function withNewVersion(row: RuleRow): RuleRow {
  const versions = [...row.versions, { action: actionOf(row), matches: row.evidence.matches }];
  return { ...row, versions, version: versions.length };
}

async function applyChange(services: Needs, { id, change }: Validated<"changeRule">): Promise<void> {
  const { interpreter, options } = services;
  const before = findRule(services, id);
  if (change.type === "adopt" && change.proposal !== undefined && change.proposal !== proposalOf(before))
    throw new AgentctlError(
      "rule.not_applicable",
      `What ${before.id} proposes has changed since you read it, so it was not adopted. Read it again.`,
    );
  const row = { ...before, state: nextState(before, change) };
  const store = async (after: RuleRow, detail: string | null): Promise<void> =>
    interpreter.request((step) => save(step, interpreter.now(), after, change.type, detail), true);
  if (change.type === "reject" || change.type === "reopen")
    return store(row, ("reason" in change ? change.reason : undefined) ?? null);

  const { file } = options.config;
  if (file === null)
    throw new AgentctlError("usage.invalid", "Rules are kept beside the user's config. Give `config: true`.");
  const after = change.type === "adopt" ? withNewVersion(row) : { ...row, version: change.version };
  const written = writeRuleFile(file, after, new Date(interpreter.now()).toISOString());
  try {
    await store(after, written.copy === undefined ? null : `What it replaced is in ${written.copy}`);
  } catch (error) {
    // Or a rule would be in force of which the journal knows nothing.
    written.undo();
    throw error;
  }
}

function findRule({ journal }: Needs, id: string): RuleRow {
  const row = byPrefix(journal.rules, "rule", id);
  if (row) return row;
  throw new AgentctlError("rule.unknown", `There is no rule "${id}". \`agentctl rules list\` shows them.`);
}

export function changeRule({ services }: Caller, request: Validated<"changeRule">): Promise<Results["changeRule"]> {
  return afterOtherChanges(services, async () => {
    await applyChange(services, request);
    return view(services, findRule(services, request.id));
  });
}
