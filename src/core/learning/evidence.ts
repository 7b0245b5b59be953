import { hash } from "node:crypto";
import { dirname, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { RuleRow } from "../../../adapters/journal/rules.ts";
import { shellWords } from "../../../adapters/process/shell-words.ts";
import { type Answer, type Approval, PATH_KINDS } from "../../../machines/domain/approval.ts";
import { governs } from "../policy/governing.ts";
import { directoryOf, isFitToKeep, narrowCommand } from "../policy/narrow.ts";
import { isWithin, realPath, withSlashes } from "../policy/paths.ts";
import { leadingWords } from "../policy/shell.ts";

/** The gates behind which there is a person. */
const HUMAN_GATES = ["terminal", "inbox", "top", "web", "editor", "elicitation"];
const MIN_EVIDENCE = { answers: 3, conversations: 2 };
const MAX_MATCHES = 50;

/** One answer of a person, as evidence for the rule with this id. */
export interface Observation {
  readonly id: string;
  readonly subject: RuleRow["subject"];
  readonly answer: Answer;
  readonly matches: readonly string[];
}

/** A name that like requests share, and this request's exact command or files. */
function nameAndMatches(
  { kind, command, paths, input, cwd }: Approval,
  project: string,
): readonly [string, string[]] | undefined {
  if (kind === "execute") {
    const words = narrowCommand(command ?? "", directoryOf(input, cwd), [project]);
    // A rule that could not be read back would take the whole config down.
    if (!words || !isDeepStrictEqual(leadingWords(shellWords(words)), words)) return undefined;
    const verbs = words
      .slice(0, words[1] === "run" ? 3 : 2)
      .filter((word, index) => index === 0 || /^[a-z][\w:-]*$/i.test(word));
    return [verbs.join(" "), [shellWords(words)]];
  }
  const real = paths.map((path) => realPath(path, cwd));
  if (
    !PATH_KINDS.includes(kind) ||
    real.length === 0 ||
    !real.every((path) => isWithin(project, path) && path !== project)
  )
    return undefined;
  const files = real.map((path) => withSlashes(relative(project, path)));
  return real.some((path) => governs(project, path)) ? undefined : [`${dirname(files[0] ?? "")}/`, files];
}

/** The evidence in an answer, if a person gave the answer and a narrow rule could say the same. */
export function observationOf(approval: Approval, project: string): Observation | undefined {
  const { answer, answeredBy, kind } = approval;
  if (
    (answer !== "allow" && answer !== "deny") ||
    kind === "launch" ||
    kind === "tests" ||
    !HUMAN_GATES.includes(answeredBy ?? "")
  )
    return undefined;
  const found = nameAndMatches(approval, project);
  if (!found) return undefined;
  const [name, matches] = found;
  if (approval.besides || !matches.every(isFitToKeep)) return undefined;
  return {
    id: `rule-${hash("sha256", JSON.stringify([project, kind, name])).slice(0, 8)}`,
    subject: { project, kind, name },
    answer,
    matches,
  };
}

export { observationOf as lessonOf };

export function withObservation(
  row: RuleRow | undefined,
  { id, subject, answer, matches }: Observation,
  conversation: string,
): RuleRow {
  const evidence = row?.evidence ?? { allow: 0, deny: 0, conversations: [], matches: [] };
  return {
    ...(row ?? { id, subject, state: "observing", version: 0, versions: [], audit: [] }),
    evidence: {
      ...evidence,
      [answer]: evidence[answer] + 1,
      conversations: [...new Set([...evidence.conversations, conversation])],
      matches: [...new Set([...evidence.matches, ...matches])].slice(0, MAX_MATCHES),
    },
  };
}

export const actionOf = ({ evidence }: RuleRow): Answer => (evidence.allow >= evidence.deny ? "allow" : "deny");

export const proposalOf = (row: RuleRow): string =>
  hash("sha256", JSON.stringify([actionOf(row), row.evidence.matches])).slice(0, 16);

/** Why the evidence makes no new version, or null if it does. */
export function whyNotAdoptable({
  evidence: { allow, deny, conversations, matches },
  versions,
  version,
}: RuleRow): string | null {
  if (allow > 0 && deny > 0) return `the answers conflict (${allow} allowed, ${deny} denied)`;
  if (allow + deny < MIN_EVIDENCE.answers || conversations.length < MIN_EVIDENCE.conversations)
    return `it needs ${MIN_EVIDENCE.answers} answers from ${MIN_EVIDENCE.conversations} conversations, and has ${allow + deny} from ${conversations.length}`;
  return versions[version - 1]?.matches.length === matches.length
    ? `version ${version} already says all that the evidence does`
    : null;
}
