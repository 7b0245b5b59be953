import type { RuleChange } from "../../api/orchestrator.ts";
import type { LearnedRule } from "../../api/records.ts";
import { revealed } from "../../text/safe.ts";
import { type Command, type Result, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { columns } from "../terminal/columns.ts";

const shown = (text: string): string => revealed(text).replaceAll("\n", "\\n");

function describe({
  id,
  state,
  version,
  versions,
  kind,
  project,
  evidence,
  action,
  matches,
  lacking,
  file,
  edited,
}: LearnedRule): string {
  const inForce = versions[version - 1];
  const proposed = inForce ? matches.filter((match) => !inForce.matches.includes(match)) : matches;
  const conflicting = evidence.allowed > 0 && evidence.denied > 0;
  const next =
    state === "rejected"
      ? undefined
      : lacking === null
        ? `agentctl rules adopt ${id}`
        : state === "observing" && lacking;
  const lines = [
    `${id}  ${state.replace("_", " ")}${version > 0 ? `, version ${version}` : ""}  in ${shown(project)}`,
    `${evidence.allowed} allowed and ${evidence.denied} denied, in ${evidence.conversations} conversation${evidence.conversations === 1 ? "" : "s"}`,
    ...(edited?.rules.map((rule) => `in force, as edited: ${shown(rule)}`) ??
      inForce?.matches.map((match) => `in force: ${inForce.action} ${kind} ${shown(match)}`) ??
      []),
    edited?.problem && `not in force: ${shown(edited.problem)}`,
    ...proposed.map((match) => `${conflicting ? "answered:" : `proposed: ${action}`} ${kind} ${shown(match)}`),
    file && `file: ${shown(file)}`,
    next && `next: ${next}`,
  ];
  return lines.filter(Boolean).join("\n    ");
}

function listing(rules: readonly LearnedRule[], none: string): Result {
  return { data: { rules }, text: rules.map(describe).join("\n\n") || none };
}

export const rulesList: Command = {
  name: "rules list",
  args: [],
  summary: "List the rules that your answers suggest",
  examples: ["agentctl rules list"],
  run: async (invocation) =>
    listing(
      await (await invocation.connect()).rules(),
      "There is no candidate. `agentctl rules scan` takes in your answers.",
    ),
};

export const rulesScan: Command = {
  name: "rules scan",
  args: [],
  summary: "Take in new answers as evidence",
  examples: ["agentctl rules scan"],
  run: async (invocation) =>
    listing(await (await invocation.connect()).scanRules(), "None of your answers so far suggests a rule."),
};

export const rulesAudit: Command = {
  name: "rules audit",
  args: [],
  summary: "Show every step that a rule has taken",
  examples: ["agentctl rules audit"],
  async run(invocation) {
    const rules = await (await invocation.connect()).rules();
    const audit = rules
      .flatMap(({ id, audit: steps }) => steps.map((step) => ({ rule: id, ...step })))
      .sort((a, b) => a.at.localeCompare(b.at));
    const rows = audit.map(({ at, rule, step, state, version, detail }) => [
      at,
      rule,
      step,
      state,
      `v${version}`,
      shown(detail ?? ""),
    ]);
    return { data: { audit }, text: columns(rows) || "No step has been taken." };
  },
};

function changing(
  type: RuleChange["type"],
  summary: string,
  more: Partial<Command> = {},
  details = (_invocation: Invocation): object => ({}),
): Command {
  return {
    name: `rules ${type}`,
    args: ["ID"],
    summary,
    examples: [`agentctl rules ${type} rule-7c1e`],
    ...more,
    async run(invocation) {
      const change = { type, ...details(invocation) } as RuleChange;
      const rule = await (await invocation.connect()).changeRule(invocation.args[0]!, change);
      return { data: rule, text: describe(rule) };
    },
  };
}

export const rulesAdopt = changing("adopt", "Put a proposal in force");
export const rulesReopen = changing("reopen", "Consider a rule again");

export const rulesReject = changing(
  "reject",
  "Turn a proposal down",
  {
    flags: { reason: { value: "TEXT", help: "Why, for the audit trail (required)" } },
    examples: ['agentctl rules reject rule-7c1e --reason "it deploys"'],
  },
  (invocation) => {
    if (!invocation.has("reason")) throw usageError("Say why, for the audit trail: --reason TEXT.");
    return { reason: invocation.value("reason") };
  },
);

export const rulesRollback = changing(
  "rollback",
  "Go to another version; 0 is none",
  { args: ["ID", "VERSION"], examples: ["agentctl rules rollback rule-7c1e 0"] },
  ({ args: [, version = ""] }) => {
    if (!/^\d{1,9}$/.test(version)) throw usageError(`VERSION is a whole number, not "${version}".`);
    return { version: Number(version) };
  },
);
