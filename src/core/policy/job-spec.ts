import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import { mapAgentOptions } from "../../../machines/domain/turn-settings.ts";
import type { Config } from "../config/load.ts";

/**
 * The kind of each field in a job's stored settings. A report or a subagent gets the `inherited` fields of the job above
 * it, and no others. A `fact` comes about as the job runs. A new field does not compile until it is listed here.
 */
const FIELDS = {
  ...mapAgentOptions(() => "inherited" as const),
  approve: "inherited",
  modeBounds: "inherited",
  agentRules: "inherited",
  limits: "inherited",
  root: "inherited",
  configFile: "inherited",
  parkWhenSettled: "inherited",
  takesReports: "inherited",
  takesQuestions: "inherited",
  host: "inherited",
  grant: "inherited",
  cost: "inherited",
  placement: "inherited",
  mayWrite: "inherited",
  recordsIn: "inherited",
  sandboxed: "inherited",
  sandbox: "inherited",
  onLimit: "inherited",
  attended: "inherited",
  budget: "own",
  closeWhenSettled: "own",
  results: "own",
  ownTurn: "own",
  setUp: "own",
  check: "own",
  apply: "own",
  defaultCheck: "own",
  review: "own",
  defaultReview: "own",
  onlyVerdict: "own",
  reviews: "own",
  replySchema: "own",
  resumes: "own",
  takesOver: "own",
  note: "own",
  wasQueued: "own",
  deniedUnasked: "fact",
  prompted: "fact",
  steeredBy: "fact",
  awaitsTasks: "fact",
  leftRunning: "fact",
  denials: "fact",
  recordFailure: "fact",
  changes: "fact",
  changedFiles: "fact",
  undone: "fact",
  checked: "fact",
  reviewed: "fact",
  lastSnapshot: "fact",
  allChanges: "fact",
  applied: "fact",
  applyError: "fact",
  handedTo: "fact",
} as const satisfies Record<keyof JobSettings, "inherited" | "own" | "fact">;

type Field = keyof typeof FIELDS;
type FieldsOf<Kind> = Pick<JobSettings, { [Name in Field]: (typeof FIELDS)[Name] extends Kind ? Name : never }[Field]>;

/** What a job was admitted with. Only a change of its mode alters it. */
export type JobSpec = FieldsOf<"inherited" | "own">;

/** These are read from the journal alone, so no copy goes stale. */
export type JobFacts = FieldsOf<"fact">;

/** For a job that runs in the same process as the one above it. */
export function specBelow(above: JobSpec): JobSpec {
  const inherited = Object.entries(above).filter(([name]) => FIELDS[name as Field] === "inherited");
  return { ...(Object.fromEntries(inherited) as FieldsOf<"inherited">), budget: null, closeWhenSettled: false };
}

/** Rules that hold only for what the agent asks about. Its own it enforces itself. */
export const hasRulesToEnforce = (
  { rules }: Pick<Config, "rules">,
  { agentRules = [] }: Pick<JobSpec, "agentRules">,
  agent: string,
): boolean => rules.some(({ action }) => action === "deny") || agentRules.some((rule) => rule.agent !== agent);
