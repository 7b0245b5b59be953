import type { RuleRow } from "../../../adapters/journal/rules.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { RuleState } from "../../../machines/domain/rule-state.ts";
import { type RuleEvent, ruleMachine } from "../../../machines/rule.ts";
import type { Results } from "../../api/backend.ts";
import { notFromInside } from "../../api/credentials.ts";
import type { LearnedRule } from "../../api/records.ts";
import type { Checked } from "../../api/requests.ts";
import { actionOf, lackOf, lessonOf, withLesson } from "../learning/evidence.ts";
import { putInForce, ruleFile } from "../learning/files.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Caller } from "./caller.ts";
import { byPrefix } from "./lookup.ts";

function view({ options }: Supervisor, row: RuleRow): LearnedRule {
  const { id, subject, evidence, state, version, versions, audit } = row;
  const { allow: allowed, deny: denied, conversations, matches } = evidence;
  return {
    id,
    ...subject,
    state,
    action: actionOf(row),
    matches,
    evidence: { allowed, denied, conversations: conversations.length },
    lacking: lackOf(row),
    version,
    versions,
    file: version > 0 && options.config.file !== null ? ruleFile(options.config.file, id) : null,
    audit,
  };
}

/** Asks the chart, and stores its answer once `effect` has done what goes with it. Call within a request. */
function judge(
  supervisor: Supervisor,
  row: RuleRow,
  step: RuleRow["audit"][number]["step"],
  event?: RuleEvent,
  effect = (): object => ({}),
): void {
  const { interpreter, journal } = supervisor;
  const input = {
    id: row.id,
    stored: row.state,
    version: row.version,
    versions: row.versions.length,
    lacking: lackOf(row),
  };
  const state = interpreter.consult(ruleMachine, input, event).value as RuleState;
  const { detail, ...changes } = effect() as Partial<RuleRow> & { readonly detail?: string };
  const after = { ...row, ...changes, state };
  const entry = {
    at: new Date(interpreter.now()).toISOString(),
    step,
    state,
    version: after.version,
    detail: detail ?? null,
  };
  const stored = { ...after, audit: [...row.audit, entry] };
  if (journal.rules.get(row.id)) journal.rules.update(row.id, stored);
  else journal.rules.insert(stored);
}

export function rules({ supervisor, inside }: Caller): Results["rules"] {
  if (inside) throw notFromInside("see or change rules");
  return supervisor.journal.rules.all().map((row) => view(supervisor, row));
}

export function scanRules(caller: Caller): Results["scanRules"] {
  const { supervisor, inside } = caller;
  const { journal, interpreter } = supervisor;
  if (inside) throw notFromInside("see or change rules");
  interpreter.request(() => {
    const taught = new Map<string, RuleRow>();
    for (const { id, job, approval } of journal.approvals.unscanned()) {
      journal.approvals.update(id, { scanned: true });
      const lesson = lessonOf(approval, journal.jobs.get(job)!.settings.root);
      if (lesson)
        taught.set(
          lesson.id,
          withLesson(taught.get(lesson.id) ?? journal.rules.get(lesson.id), lesson, approval.conversation),
        );
    }
    for (const row of taught.values())
      judge(supervisor, row, "scan", undefined, () => ({
        detail: `${row.evidence.allow} allowed, ${row.evidence.deny} denied`,
      }));
  });
  return rules(caller);
}

export function changeRule(
  { supervisor, inside }: Caller,
  { id, change }: Checked<"changeRule">,
): Results["changeRule"] {
  const { journal, interpreter, options } = supervisor;
  if (inside) throw notFromInside("see or change rules");
  const row = byPrefix(journal.rules, "rule", id);
  if (!row) throw new AgentctlError("rule.unknown", `There is no rule "${id}". \`agentctl rules list\` shows them.`);

  const effect = (): object => {
    if (change.type === "reject" || change.type === "reopen")
      return { detail: "reason" in change ? change.reason : undefined };
    const { file } = options.config;
    if (file === null)
      throw new AgentctlError("usage.invalid", "Rules are kept beside the user's config. Give `config: true`.");
    const versions =
      change.type === "adopt"
        ? [...row.versions, { action: actionOf(row), matches: row.evidence.matches }]
        : row.versions;
    const version = change.type === "adopt" ? versions.length : change.version;
    const copy = putInForce(file, { ...row, versions }, version, new Date(interpreter.now()).toISOString());
    return { version, versions, detail: copy && `What it replaced is in ${copy}` };
  };
  interpreter.request(() => judge(supervisor, row, change.type, change, effect), true);
  return view(supervisor, journal.rules.get(row.id)!);
}
