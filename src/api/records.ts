// What requests answer with. Each record is written once, as its fields. Its type and its shape share one name.
import { ACCESSES } from "../../machines/domain/sandbox.ts";
import {
  answer,
  applied,
  approval,
  approvalAnswer,
  approvalKind,
  approveMode,
  changedFile,
  changeSize,
  checkResult,
  contentBlock,
  denial,
  failure,
  inCheckout,
  jobStatus,
  money,
  origin,
  outcome,
  price,
  question,
  reviewResult,
  ruleState,
  ruleStep,
  toolKind,
  usage,
} from "./domain-shapes.ts";
import { landed, Plan } from "./plan-records.ts";
import { AGENT_SETTINGS, type AgentSettings, namesOf } from "./settings.ts";
import {
  anything,
  both,
  count,
  dictionary,
  either,
  flag,
  list,
  nested,
  nullable,
  oneOf,
  optional,
  record,
  type Shape,
  text,
  time,
  type ValueOf,
} from "./shape.ts";

const worktreeInfoFields = record({
  path: text,
  branch: text,
});
/** A checkout of a conversation's own. */
export interface WorktreeInfo extends ValueOf<typeof worktreeInfoFields> {}
export const WorktreeInfo: Shape<WorktreeInfo> = worktreeInfoFields;

/** Null leaves the choice to the agent. */
const agentSettings = Object.fromEntries(namesOf(AGENT_SETTINGS).map((name) => [name, nullable(text)])) as Record<
  keyof AgentSettings,
  Shape<string | null>
>;

const agreedCost = record({
  price,
  confirmed: nullable(money),
  confirmedBy: nullable(oneOf(["caller", "gate", "budget"])),
  charged: nullable(money),
});

const jobFields = record({
  id: text,
  conversation: text,
  agent: text,
  /** The job that delegated this one. */
  parent: nullable(text),
  depth: count,
  turn: count,
  origin,
  status: jobStatus,
  stopReason: nullable(text),
  /** It has ended, and so have its descendants and the reports that they caused. */
  settled: flag,
  /** How it all went, once it has settled: the outcome of its last report, or else of its own turn. `job` says which. */
  outcome: nullable(both(outcome, record({ job: text }))),
  reply: text,
  /** `reply` is only the beginning: in a list, or under a `replyLimit`. */
  truncated: flag,
  /** While it is queued, and no event has its prompt yet: how that begins. */
  queuedPrompt: optional(text),
  /** The reply as JSON, if a schema was given and met. */
  output: optional(anything),
  worktree: nullable(WorktreeInfo),
  /** The plan whose task it does, and which lands its work. */
  plan: optional(text),
  /** What it has changed, once it has settled, if that is on record. `changedFiles` has the first 50 files. */
  changes: optional(changeSize),
  changedFiles: optional(list(changedFile)),
  /** For a job that was to be applied as it ended: what that changed, with the first 50 files, or why it was not. */
  applied: optional(applied),
  applyError: optional(failure),
  /** Its changes have been taken back. */
  undone: optional(flag),
  /** Only its record is still to be closed, so it is about to settle. */
  recording: optional(flag),
  /** After a later turn in a worktree: what all the turns there have changed and used. */
  allWork: optional(record({ changes: changeSize, usage })),
  /** If it has one. */
  check: optional(checkResult),
  review: optional(reviewResult),
  /** It reviews the work of the job above it, or the user's. */
  reviewer: optional(flag),
  /** The first ten conversations below it whose last job has failed, whatever its own agent says of them. */
  failedChildren: optional(list(record({ job: text, conversation: text, code: text }))),
  /** The turns in which it was handed results that it had not collected or went on by itself, and those of its successor at a limit. */
  reports: list(nested<Job>("A job")),
  /** It did not complete, and `resume` would have it go on. */
  resumable: optional(flag),
  /** The follow-ups of its conversation that were not sent, since a turn before them died. `resume` queues them again. */
  held: optional(list(text)),
  /** It has not settled, and since a restart nobody has waited for it or resumed it. */
  dormant: optional(flag),
  /** The job that it goes on with. */
  resumes: optional(text),
  /** The conversation that has taken its work over. */
  handedTo: optional(text),
  /** It is confined, here or by its host. */
  sandbox: optional(flag),
  /** The agent of the job above started this one by itself, inside its own process. */
  subagent: optional(flag),
  /** What its agent was still running when it stopped waiting for that. */
  leftRunning: optional(list(text)),
  /** Approvals refused in this job and below it. */
  denied: count,
  /** The latest ten of those, and of the questions that nobody answered. */
  denials: optional(list(denial)),
  /** In milliseconds: how long each of its requests waits for an answer. */
  approvalTimeout: count,
  usage: record({
    own: usage,
    /** With everything below it. */
    total: usage,
    /** Jobs that ran and reported no cost, which `total` therefore lacks. */
    unpriced: count,
  }),
  /** For an agent with a price: the estimate that was agreed to, by whom, and what the price came to. */
  cost: optional(agreedCost),
  /** For an agent on another machine. */
  remote: optional(
    record({
      url: text,
      /** Its id there. */
      job: nullable(text),
      /** Why that cannot be reached just now. */
      unreachable: nullable(text),
      /** In a pool, once one has taken it. */
      worker: optional(text),
    }),
  ),
  /** Null once it has settled. These lines are for people: they hold no tool's output, and mask what looks like a secret. */
  now: nullable(
    record({
      activity: nullable(text),
      waitingFor: nullable(text),
      /** Its last sign of life. */
      since: time,
    }),
  ),
  error: optional(failure),
  createdAt: time,
  startedAt: nullable(time),
  endedAt: nullable(time),
  /** When a caller asked to cancel it. It may take a moment to stop, and a turn that had completed stays so. */
  cancelledAt: nullable(time),
});
/** One turn of a conversation. Times are ISO 8601. */
export interface Job extends ValueOf<typeof jobFields> {}
export const Job: Shape<Job> = jobFields;

const conversationFields = record({
  id: text,
  agent: text,
  /** The conversation that started this one. */
  parent: nullable(text),
  title: text,
  cwd: text,
  ...agentSettings,
  approve: approveMode,
  state: oneOf(["idle", "busy", "lost", "closed"]),
  pid: nullable(count),
  worktree: nullable(WorktreeInfo),
  /** In a status, and in a page by `use`: the checkout or the directory that it works for. */
  project: optional(text),
  /** It shares this with those that were given the same task side by side. */
  contest: optional(text),
  turns: count,
  /** An editor holds it, and nobody else can prompt it. */
  attached: flag,
  /** It has a job that has not settled, or its agent has work of its own. */
  working: flag,
  /** One of those jobs has waited since a restart. */
  dormant: optional(flag),
  /** The user's checkout has all of its worktree's changes. */
  applied: optional(flag),
  /** Once it has been applied: how many of its files the checkout has, has lost again, and has yet to get. */
  inCheckout: optional(inCheckout),
  /** What came of landing its work, until its next turn. */
  landed: optional(landed),
  landError: optional(failure),
  /** The URL of its work's pull request. */
  pullRequest: optional(text),
  /** It had a worktree, whose changes can still be read and applied. */
  discarded: optional(flag),
  /** In a page of conversations: how its last job went, once that has settled. */
  lastOutcome: optional(jobStatus),
  /** Each of its turns is confined. */
  sandbox: optional(flag),
  /** Unsettled jobs that it has delegated, and those that its agent runs on its own. */
  backgroundJobs: count,
  /** What its agent now runs on its own, such as a dev server. */
  background: list(text),
  /** For a root conversation: what a person has allowed for good, and the `denials` of its last turn. */
  grants: list(text),
  denials: list(denial),
  createdAt: time,
  updatedAt: time,
});
/** A series of turns with one agent in one directory. */
export interface Conversation extends ValueOf<typeof conversationFields> {}
export const Conversation: Shape<Conversation> = conversationFields;

const agentInfoFields = record({
  name: text,
  protocol: text,
  format: nullable(text),
  command: text,
  args: list(text),
  installed: flag,
  /** Where its command was found. */
  path: nullable(text),
  preset: flag,
  configured: flag,
  /** The version that its preset is tested with. */
  tested: nullable(text),
  /** The command that installs it. */
  install: nullable(text),
  /** It is taken to ask before it acts, so that starting it inside a tree needs no consent. */
  asks: flag,
  /** agentctl sets it up to ask. Otherwise a mode governs only what it chooses to ask about. */
  madeToAsk: flag,
  /** The loosest mode that it runs under. */
  approve: nullable(approveMode),
  /** The entry or the preset whose settings it has. */
  extends: nullable(text),
  takes: list(oneOf(namesOf(AGENT_SETTINGS))),
  ...agentSettings,
  useFor: nullable(text),
  price: nullable(price),
});
export interface AgentInfo extends ValueOf<typeof agentInfoFields> {}
export const AgentInfo: Shape<AgentInfo> = agentInfoFields;

const patchFields = record({
  /** The commit that it applies to. */
  base: text,
  /** For `git apply`. Empty if nothing has changed. */
  patch: text,
});
/** What a conversation has changed in its clone of a repo. */
export interface Patch extends ValueOf<typeof patchFields> {}
export const Patch: Shape<Patch> = patchFields;

/** For a path, the deepest rule that covers it holds. */
export const sandboxPolicy = record({
  paths: list(record({ path: text, access: oneOf(ACCESSES), why: text })),
  hosts: list(text),
  /** The names of the caller's variables that reach the agent. */
  env: list(text),
});

const previewFields = record({
  agent: text,
  protocol: text,
  /** The agent works on another machine. */
  remote: flag,
  conversation: nullable(text),
  /** Without what a launch adds for delegation and resuming. */
  command: text,
  args: list(text),
  cwd: text,
  worktree: flag,
  depth: count,
  approve: approveMode,
  /** Under this mode the agent could change files. */
  mayWrite: flag,
  /** What the turn changes would be on record. */
  recorded: optional(flag),
  /** For a new worktree or clone. */
  setUp: optional(
    record({
      copy: list(text),
      command: nullable(text),
      dependencies: optional(list(text)),
      installs: optional(list(record({ folder: text, command: text }))),
    }),
  ),
  check: optional(record({ command: text, rounds: count })),
  review: optional(record({ agent: text, rounds: count })),
  /** Null if the agent's host confines it, by a policy of its own. */
  sandbox: optional(nullable(sandboxPolicy)),
  ...agentSettings,
  budget: nullable(text),
  /** For a price by tokens, the estimate is that of the prompt alone. */
  cost: nullable(record({ price, estimate: money })),
  /** As they would be written in the config. */
  limits: dictionary(either(text, count)),
  notices: list(text),
  /** Unless the job would fail at a usage limit. */
  onLimit: optional(text),
});
/** What a request would start. */
export interface Preview extends ValueOf<typeof previewFields> {}
export const Preview: Shape<Preview> = previewFields;

const listingFields = record({
  jobs: list(Job),
  conversations: list(Conversation),
});
export interface Listing extends ValueOf<typeof listingFields> {}
export const Listing: Shape<Listing> = listingFields;

const statusFields = record({
  /** An approval or a question waits in their trees, or a restart has left them to be resumed. */
  needsYou: list(Job),
  running: list(Job),
  /** With the cancelled ones. */
  failed: list(Job),
  done: list(Job),
  /** A plan stands for its tasks' jobs, which are in none of those lists. */
  plans: list(Plan),
  /** Of those plans and jobs, and of the earlier turns of their conversations within the period. */
  usage,
  /** Those that ran and reported no cost, which `usage` therefore lacks. */
  unpriced: count,
  conversations: list(Conversation),
  /** When the period began. */
  since: time,
  /** The period has more settled jobs than are listed and counted. */
  truncated: flag,
});
/** The jobs that were started from outside any tree. Each list has the newest first. */
export interface Status extends ValueOf<typeof statusFields> {}
export const Status: Shape<Status> = statusFields;

const pageFields = <Item>(item: Shape<Item>) =>
  record({
    items: list(item),
    /** For the next page. Null on the last. */
    cursor: nullable(text),
  });
export interface Page<Item> extends ValueOf<ReturnType<typeof pageFields<Item>>> {}
export const Page: <Item>(item: Shape<Item>) => Shape<Page<Item>> = pageFields;

const snapshotFields = record({
  conversation: Conversation,
  cursor: count,
  /** Those in and under it that have not settled, without their replies. Each comes after the one above it. */
  jobs: list(Job),
  /** Those that are pending. */
  approvals: list(approval),
  questions: list(question),
});
/** A conversation at one instant. The events after `cursor` tell all that has happened since. */
export interface Snapshot extends ValueOf<typeof snapshotFields> {}
export const Snapshot: Shape<Snapshot> = snapshotFields;

const foundFields = record({
  conversation: text,
  agent: text,
  /** Its outcome, once it has settled. While it waits for work below it, it is still `running`. */
  status: jobStatus,
  createdAt: time,
  job: text,
  in: oneOf(["prompt", "reply", "tool", "error"]),
  /** The match is the conversation's title or handle, for which its first prompt stands. */
  isTitle: optional(flag),
  excerpt: text,
  /** The event in which the match ends. */
  seq: count,
});
/** A job in which a search has found its text. */
export interface Found extends ValueOf<typeof foundFields> {}
export const Found: Shape<Found> = foundFields;

const spendingFields = record({
  agent: text,
  jobs: count,
  /** Those that reported no cost. */
  unpriced: count,
  usage,
});
/** What an agent's stored jobs have used themselves. */
export interface Spending extends ValueOf<typeof spendingFields> {}
export const Spending: Shape<Spending> = spendingFields;

const learnedRuleFields = record({
  id: text,
  project: text,
  kind: toolKind,
  /** The command's first words, or the folder. */
  name: text,
  state: ruleState,
  /** What adopting it now would do, and to exactly which commands or files. */
  action: answer,
  matches: list(text),
  evidence: record({ allowed: count, denied: count, conversations: count }),
  /** Why it cannot be adopted now, or null if the evidence would do. */
  lacking: nullable(text),
  /** The one in force, counting from 1. Zero is none. */
  version: count,
  versions: list(record({ action: answer, matches: list(text) })),
  file: nullable(text),
  /** If the file no longer says what that version does: what it says now, or why it says nothing. The file holds. */
  edited: optional(record({ rules: list(text), problem: nullable(text) })),
  /** Changes whenever `action` or `matches` do. An adoption that names it is refused once it has changed. */
  proposal: text,
  audit: list(ruleStep),
});
/** A rule that a person's answers in one project suggest. */
export interface LearnedRule extends ValueOf<typeof learnedRuleFields> {}
export const LearnedRule: Shape<LearnedRule> = learnedRuleFields;

const receiptFields = record({
  conversation: text,
  agent: text,
  createdAt: time,
  format: text,
  job: text,
  prompt: list(contentBlock),
  outcome: record({ status: jobStatus, stopReason: nullable(text), error: nullable(failure) }),
  /** Its own. */
  usage,
  cost: nullable(agreedCost),
  /** Its verdicts, and the git tree of the files that they are about. */
  check: optional(checkResult),
  review: optional(reviewResult),
  snapshot: optional(text),
  endedAt: time,
  approvals: list(
    record({
      id: text,
      kind: approvalKind,
      summary: text,
      answer: approvalAnswer,
      answeredBy: nullable(text),
      at: time,
    }),
  ),
  /** Of its own events, each as a line of canonical JSON. */
  transcript: record({ events: count, sha256: text }),
  children: list(nested<Receipt>("A receipt")),
  /** For a remote job, that of its host. */
  host: nullable(nested<Receipt>("A receipt")),
  signer: text,
  signature: text,
});
/** What a supervisor's journal says of an ended job, under its user's signature. */
export interface Receipt extends ValueOf<typeof receiptFields> {}
export const Receipt: Shape<Receipt> = receiptFields;

export interface Verification {
  readonly valid: boolean;
  /** Null unless it is valid. */
  readonly job: string | null;
  readonly signer: string | null;
  readonly problem: string | null;
}

const tokenInfoFields = record({
  name: text,
  agents: list(text),
  directories: list(text),
  /** All of its jobs are confined. */
  sandbox: optional(flag),
  createdAt: time,
});
/** What the holder of a token for the HTTP API may use. */
export interface TokenInfo extends ValueOf<typeof tokenInfoFields> {}
export const TokenInfo: Shape<TokenInfo> = tokenInfoFields;

/** A project's `.agentctl.json`. */
export interface Trust {
  readonly file: string;
  readonly sha256: string;
  readonly trusted: boolean;
  /** Its keys, and its whole text. */
  readonly adds: readonly string[];
  readonly text: string;
  /** Those under `.claude/agents/` and `.codex/agents/`, if any. If the project has only those, `sha256` and `text` are empty. */
  readonly roles?: readonly {
    readonly name: string;
    readonly file: string;
    readonly text: string;
    readonly trusted: boolean;
  }[];
}

const pluginInfoFields = record({
  name: text,
  /** The config that names it. */
  from: text,
  state: oneOf(["loaded", "untrusted", "failed"]),
  reason: nullable(text),
  agents: list(text),
});
export interface PluginInfo extends ValueOf<typeof pluginInfoFields> {}
export const PluginInfo: Shape<PluginInfo> = pluginInfoFields;

const pluginsFields = record({
  plugins: list(PluginInfo),
  /** Why the list is empty, if it is. */
  reason: nullable(text),
});
export interface Plugins extends ValueOf<typeof pluginsFields> {}
export const Plugins: Shape<Plugins> = pluginsFields;

const removedFields = record({
  conversations: list(text),
  jobs: count,
  /** Worktrees that stay, because something would be lost with them. */
  kept: list(text),
  /** By each of those paths, the reason. */
  keptBecause: optional(dictionary(text)),
  /** What did not go as it should, such as a teardown that has failed. */
  notes: optional(list(text)),
});
/** What `remove` or `gc` deleted. */
export interface Removed extends ValueOf<typeof removedFields> {}
export const Removed: Shape<Removed> = removedFields;

/** The turn that `Job.outcome` is of, for its reply or its times. */
export function finalTurn(job: Job): Job {
  return job.reports.at(-1) ?? job;
}
