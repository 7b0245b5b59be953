import { APPROVE_MODES, type ApproveMode } from "../../../machines/domain/approval.ts";
import { timeoutInMillis } from "../../api/deadline.ts";
import { CHECK_SETTINGS, type CheckSettings } from "../../api/settings.ts";
import { serveMcp } from "../../fronts/mcp/server.ts";
import { type Command, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { serveStdio } from "../stdio.ts";

const AGENT = { value: "NAME", help: "The agent or role; default: the first installed" };

/** SCV's policies. `always` would also ask about reads, which no mode of ours does. `edits` is ours alone. */
const POLICIES: Readonly<Record<string, ApproveMode>> = {
  auto: "all",
  edits: "edits",
  "on-risk": "ask",
  always: "ask",
  "read-only": "reads",
  never: "reads",
};
/** A parent SCV kills its child two seconds after it has closed that child's stdin. */
const SCV_EXIT = 1500;

function oneOf<Value extends string>(
  flag: string,
  value: string | undefined,
  choices: readonly Value[],
): Value | undefined {
  if (value === undefined || choices.includes(value as Value)) return value as Value | undefined;
  throw usageError(`--${flag} takes one of ${choices.join(", ")}, not "${value}".`);
}

/** Refused at the start, where the core would refuse each prompt. */
function checkingOf(invocation: Invocation): CheckSettings {
  const settings = readSettings<CheckSettings>(invocation, CHECK_SETTINGS);
  const { check, rounds, protect, allowTestChanges, review, reviewRounds } = settings;
  if (check?.trim() === "") throw usageError("--check is blank. Give a command, such as `npm test`.");
  if (rounds !== undefined && check === undefined)
    throw usageError("--rounds are the turns that a job gets to pass its check, so give --check too.");
  if ((protect ?? allowTestChanges) && check === undefined)
    throw usageError("Tests are protected for a check, so give --check too.");
  if (reviewRounds !== undefined && review === undefined)
    throw usageError("--review-rounds needs a reviewer, so give --review too.");
  if (rounds === 0 || reviewRounds === 0) throw usageError(`--${rounds === 0 ? "" : "review-"}rounds takes 1 or more.`);
  return settings;
}

export const acp: Command = {
  name: "acp",
  args: [],
  summary: "Be an editor's agent, over ACP",
  flags: {
    agent: AGENT,
    ...flagsFor(CHECK_SETTINGS),
    "cancel-on-exit": { help: "Stop the work when the editor leaves" },
  },
  examples: ["agentctl acp --agent claude", 'agentctl acp --check "npm test"'],
  async run(invocation) {
    const { serveAcp } = await import("../../fronts/acp/server.ts");
    const parting = invocation.has("cancel-on-exit") ? "cancel" : "keep";
    const options = { agent: invocation.value("agent"), checking: checkingOf(invocation) };
    return serveStdio(invocation, (stdio) => serveAcp({ ...stdio, ...options, parting }));
  },
};

export const mcp: Command = {
  name: "mcp",
  args: [],
  summary: "Serve the delegation tools over MCP",
  flags: {
    approve: { value: "MODE", help: "The loosest mode that the host's model can get" },
    sandbox: { help: "Confine every job, asked for or not" },
    "max-wait": { value: "DURATION", help: "End a call after this long; just under the host's limit" },
  },
  examples: ["agentctl mcp", "agentctl mcp --approve reads", "agentctl mcp --sandbox"],
  run(invocation) {
    const maxWait = invocation.value("max-wait");
    const callSeconds = maxWait === undefined ? undefined : timeoutInMillis(maxWait, "--max-wait") / 1000;
    return serveStdio(invocation, (stdio) => serveMcp({ ...stdio, callSeconds, sandbox: invocation.has("sandbox") }), {
      mcp: { approve: oneOf("approve", invocation.value("approve"), APPROVE_MODES) },
    });
  },
};

export const scv: Command = {
  name: "scv",
  args: [],
  summary: "Be a server that SCV can nest",
  flags: {
    agent: AGENT,
    policy: { value: "POLICY", help: "on-risk, always, read-only, edits or auto" },
    "approval-policy": { value: "POLICY", help: "SCV's older name for --policy" },
    ...flagsFor(CHECK_SETTINGS),
  },
  examples: ["agentctl scv --agent codex --policy on-risk"],
  async run(invocation) {
    const policy = oneOf(
      "policy",
      invocation.value("policy") ?? invocation.value("approval-policy"),
      Object.keys(POLICIES),
    );
    const options = {
      agent: invocation.value("agent"),
      approve: policy === undefined ? undefined : POLICIES[policy],
      checking: checkingOf(invocation),
    };
    const { serveScv } = await import("../../fronts/scv/server.ts");
    return serveStdio(invocation, (stdio) => serveScv({ ...stdio, ...options }), { lastWords: SCV_EXIT });
  },
};
