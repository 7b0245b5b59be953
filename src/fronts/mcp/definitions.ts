import { APPROVE_MODES, tighter } from "../../../machines/domain/approval.ts";
import type { TOOL_NAMES } from "../../api/delegation.ts";
import type { AgentInfo } from "../../api/records.ts";
import { describeAgent } from "./describe-agent.ts";
import type { HostLimits } from "./hosts.ts";

export type ToolName = (typeof TOOL_NAMES)[number];

export interface Property {
  readonly type: "string" | "integer" | "boolean" | "array";
  readonly items?: { readonly type: "string" };
  readonly description: string;
  readonly minimum?: number;
  readonly enum?: readonly string[];
}

interface Definition {
  readonly description: string;
  /** The tool waits for a job, for as long as its host lets it. */
  readonly waits?: boolean;
  readonly properties: Readonly<Record<string, Property>>;
  readonly required: readonly string[];
  readonly readOnly?: boolean;
}

/** Some hosts show their model only the names of tools until the model looks one up, but all of these instructions. */
export const INSTRUCTIONS =
  "To have another coding agent do something (Codex, Claude, Gemini or any other), call this server's `agent` tool. " +
  "Do not run that agent's own command: the user could then neither see, approve nor stop its work.";

const job: Property = { type: "string", description: "The job's id, from the result of `agent`." };

/** Written out, not made with zod: every agent starts this server, and Codex gives it about a second. */
const session: Property = { type: "string", description: "Its handle, such as codex-1." };

export const TOOLS: Readonly<Record<ToolName, Definition>> = {
  agent: {
    description:
      "Delegate a task to another coding agent and get its reply. It sees the same files but none of your conversation, so give it all it needs.",
    waits: true,
    properties: {
      prompt: { type: "string", description: "What the agent should do." },
      agent: { type: "string", description: "The agent to start. Leave it out when you give `session`." },
      session: { type: "string", description: "To go on with an earlier conversation: its handle, such as codex-1." },
      resume: {
        type: "boolean",
        description:
          "With `session`: go on with its job that was cut off, under the same check. The prompt is added to that.",
      },
      cwd: { type: "string", description: "The directory to work in. Default: yours." },
      model: { type: "string", description: "The agent's model. Default: its own choice." },
      effort: { type: "string", description: "The agent's reasoning effort, such as low or high." },
      approve: {
        type: "string",
        enum: APPROVE_MODES,
        description: "To give it fewer rights than usual, such as `reads` for a review. It can never get more.",
      },
      timeout_seconds: { type: "integer", minimum: 1, description: "Stop the job after this long." },
      worktree: {
        type: "boolean",
        description:
          "Work in a new git worktree on a branch of its own, starting with your uncommitted changes. agent_apply brings the work back.",
      },
      sandbox: {
        type: "boolean",
        description:
          "Confine it and all that it starts: it writes only in its directory, and reaches only allowed hosts. Its conversation stays so.",
      },
      check: {
        type: "string",
        description:
          "A shell command that must succeed when the agent is done, such as `npm test`. If it fails, the agent gets its output and goes on.",
      },
      rounds: {
        type: "integer",
        minimum: 1,
        description: "With `check`: how many turns in all the agent gets. Default: 3.",
      },
      protect: {
        type: "array",
        items: { type: "string" },
        description: "With `check`: patterns of files that it may not weaken, beside the usual tests.",
      },
      review: {
        type: "string",
        description:
          "An agent that must approve the work. agentctl starts it, and sends its blocking findings back to the author.",
      },
      review_rounds: {
        type: "integer",
        minimum: 1,
        description: "With `review`: how many reviews at most. Default: 3.",
      },
      background: { type: "boolean", description: "Return at once with the running job." },
      dry_run: { type: "boolean", description: "Start nothing, and return the plan with its cost." },
      confirm_cost: { type: "boolean", description: "For an agent with a price: the user has agreed to pay it." },
    },
    required: ["prompt"],
  },
  agent_wait: {
    description: "Wait for the result of a job, or of several.",
    waits: true,
    properties: {
      job,
      jobs: { type: "array", items: { type: "string" }, description: "In place of `job`: the ids of several." },
      any: { type: "boolean", description: "With `jobs`: return as soon as one has finished." },
      timeout_seconds: { type: "integer", minimum: 0, description: "Return after this long. The job goes on." },
    },
    required: [],
    readOnly: true,
  },
  agent_status: {
    description: "Show a job as it stands, without waiting. Without `job`, list your jobs.",
    properties: {
      job,
      offset: {
        type: "integer",
        minimum: 0,
        description: "To read on in a reply that was cut: the offset that you were given.",
      },
    },
    required: [],
    readOnly: true,
  },
  agent_cancel: {
    description: "Stop a job and everything that it started.",
    properties: { job },
    required: ["job"],
  },
  agent_diff: {
    description: "Show what a conversation has changed, as a patch.",
    properties: {
      session,
      offset: {
        type: "integer",
        minimum: 0,
        description: "To read on in a patch that was cut: the offset that you were given.",
      },
    },
    required: ["session"],
    readOnly: true,
  },
  agent_apply: {
    description:
      "Merge the changes that a conversation has made in its worktree into your directory: all of them, or on a conflict none.",
    properties: {
      session,
      markers: {
        type: "boolean",
        description:
          "Merge in spite of conflicting lines, and leave both sides between conflict markers for you to resolve.",
      },
    },
    required: ["session"],
  },
  agent_land: {
    description:
      "Make one commit of a conversation's work in its worktree, checked on top of a branch. A conflict goes back to its agent.",
    properties: {
      session,
      branch: { type: "string", description: "Default: the one that it began on. A new name makes the branch." },
    },
    required: ["session"],
  },
  agent_plan: {
    description:
      "Hand over a list of tasks. An agent does each in a worktree of its own, and each lands as one checked commit on a branch. " +
      "It waits for the end, or else returns the plan as it stands: call it again with `plan` alone to go on waiting.",
    properties: {
      text: {
        type: "string",
        description:
          "The tasks in Markdown, each a line `- [ ] Title` with its details indented below. Each waits for the one before it. " +
          "Neighbours marked `[P]` run together, `(after 2, 3)` names the tasks to wait for, and an indented `agent: NAME` or `check: COMMAND` holds for that task.",
      },
      file: { type: "string", description: "In place of `text`: such a file in the repository." },
      plan: { type: "string", description: "In place of both: the id of a plan that was started." },
      agent: { type: "string", description: "For the tasks that name none." },
      check: { type: "string", description: "A shell command that must succeed at every commit, such as `npm test`." },
      review: { type: "string", description: "An agent that must approve each task's work." },
      branch: { type: "string", description: "Default: a new one under agentctl/." },
      any_order: { type: "boolean", description: "No task waits for the one before it, unless it says so." },
      no_sandbox: { type: "boolean", description: "Only if the user says so, or this machine has no sandbox." },
      retry: { type: "boolean", description: "Go on with it, and try the tasks that have failed again." },
      cancel: { type: "boolean", description: "With `plan`: stop it." },
      dry_run: { type: "boolean", description: "Start nothing, and return the order of the tasks." },
      background: { type: "boolean", description: "Return once it has begun." },
    },
    required: [],
  },
  agent_list: {
    description: "List the agents that you can delegate to, and what each is for.",
    properties: {},
    required: [],
    readOnly: true,
  },
  agent_verify: {
    description:
      "Check a signed receipt, and name its signer. With `job`, get and check the receipt of one that has ended.",
    properties: {
      job,
      receipt: { type: "string", description: "A receipt's JSON." },
      key: { type: "string", description: "The signer that it must have: ed25519:…" },
    },
    required: [],
    readOnly: true,
  },
};

interface Listing {
  readonly asTasks: boolean;
  /** The host is an agent inside a tree, which gets reports. */
  readonly inside: boolean;
  readonly limits: HostLimits;
  /** Every job is confined, so there is nothing to choose. */
  readonly sandbox: boolean;
}

const HOUR = 3600;

function howItWaits({ inside, limits: { usualWait, longestWait } }: Listing): string {
  const longer =
    longestWait > usualWait ? `, which can wait ${longestWait} seconds if you give it timeout_seconds` : "";
  return [
    usualWait >= HOUR
      ? " It returns when the job has finished, however long that takes, so there is no need to poll."
      : ` After ${usualWait} seconds it returns the job as it stands, and the job goes on: call agent_wait${longer}.`,
    inside
      ? " If you end your turn while a job runs, its result is sent to you as a new message."
      : " Nothing is sent to you later, so do not end your turn before you have a result that you need.",
  ].join("");
}

/** The answer to `tools/list`. The list offers only what can be used: no agents, no tools. */
export function listTools(installed: readonly AgentInfo[], listing: Listing): object[] {
  if (installed.length === 0) return [];
  const notes = installed
    .flatMap((agent) => (agent.useFor || agent.approve ? `\n${describeAgent(agent)}` : []))
    .join("");
  const modes = APPROVE_MODES.filter((mode) =>
    installed.some(({ approve }) => tighter(mode, approve ?? mode) === mode),
  );
  const offer = ([name, property]: [string, Property]): [string, object][] => {
    if (name === "agent")
      return [
        [name, { ...property, description: property.description + notes, enum: installed.map((agent) => agent.name) }],
      ];
    if (name === "approve") return [[name, { ...property, enum: modes }]];
    if (name === "sandbox" && listing.sandbox) return [];
    const untaken = (name === "model" || name === "effort") && !installed.some(({ takes }) => takes.includes(name));
    return untaken ? [] : [[name, property]];
  };
  return Object.entries(TOOLS).map(([name, { description, properties, required, readOnly, waits }]) => ({
    name,
    description: description + (waits ? howItWaits(listing) : ""),
    inputSchema: {
      type: "object",
      properties: Object.fromEntries(Object.entries(properties).flatMap(offer)),
      required,
      additionalProperties: false,
    },
    ...(listing.asTasks && name === "agent" && { execution: { taskSupport: "optional" } }),
    ...(readOnly && { annotations: { readOnlyHint: true } }),
  }));
}
