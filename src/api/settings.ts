// The settings of a turn, declared once. The requests, the library's options, the CLI's flags, a batch's keys and
// the HTTP bodies all come from here.
import type { z } from "zod";
import type { ApproveMode } from "../../machines/domain/approval.ts";
import type { ParamFields } from "./fields.ts";

/** `"90s"`, `"5m"`, `"1h30m"`, or a number of seconds. */
export type Duration = string | number;

/** What the agent is asked to use. Each also holds for the conversation's later turns. */
export interface AgentSettings {
  readonly model?: string;
  readonly effort?: string;
}

export interface LastingSettings extends AgentSettings {
  /** Also holds for the conversation's later turns. */
  readonly approve?: ApproveMode;
}

export interface TurnSettings extends LastingSettings {
  readonly timeout?: Duration;
  /** How long a request or a question waits for its answer. Also holds for the conversation's later turns. */
  readonly approvalTimeout?: Duration;
}

/** Each but `allowTestChanges` also holds for the conversation's later turns. */
export interface CheckSettings {
  /** A shell command that must succeed after the turn. If it fails, the agent gets its output and another turn. */
  readonly check?: string;
  /** How many turns in all the agent gets to pass the check. Default: 3. */
  readonly rounds?: number;
  /** Patterns, as in `.gitignore`, of files that count as tests beside the usual ones. */
  readonly protect?: string[];
  /** Agrees beforehand to changed tests without which the check would fail. No agent can. */
  readonly allowTestChanges?: boolean;
  /** The agent that reviews the work once the check has passed. Its blocking findings go back to the author. */
  readonly review?: string;
  /** How many reviews the work gets at most. Default: 3. */
  readonly reviewRounds?: number;
}

/** Each also holds for the conversation's later turns. */
export interface TreeSettings {
  readonly maxDepth?: number;
  /** US dollars for each turn's tree. */
  readonly budget?: string | number;
  /** Confines the whole tree, or refuses with `sandbox.unavailable`. `false` turns no sandbox off. */
  readonly sandbox?: boolean;
  /** Further hosts that the sandbox may reach, as `sandbox.hosts` lists them. Only the user can add any. */
  readonly hosts?: string[];
  /** Further variables that the sandbox passes on, as `sandbox.env` lists them. Only the user can add any. */
  readonly passEnv?: string[];
  /** At an agent's usage limit: `fail` (the default), `wait` for its end, or the agent to hand over to. */
  readonly onLimit?: string;
}

export interface Setting {
  /** What checks the value. */
  readonly field: Exclude<keyof ParamFields, "z">;
  /** The holder of a token for the HTTP API may set it. */
  readonly overHttp: boolean;
  /** The placeholder for the value, and the line of help, at the command line. */
  readonly value?: string;
  readonly help: string;
  /** For a list: the flag that gives one item, and can be repeated. */
  readonly itemFlag?: string;
}

type Table<Settings> = { readonly [Name in keyof Settings]-?: Setting };

export const AGENT_SETTINGS = {
  model: { field: "text", overHttp: true, value: "MODEL", help: "The agent's model" },
  effort: { field: "text", overHttp: true, value: "EFFORT", help: "The agent's reasoning effort" },
} as const satisfies Table<AgentSettings>;

export const LASTING_SETTINGS = {
  approve: { field: "approveMode", overHttp: true, value: "MODE", help: "none, reads, ask (default), edits or all" },
  ...AGENT_SETTINGS,
} as const satisfies Table<LastingSettings>;

export const TURN_SETTINGS = {
  timeout: {
    field: "period",
    overHttp: true,
    value: "DURATION",
    help: "Stop the turn after this long, such as 90s or 5m",
  },
  approvalTimeout: {
    field: "period",
    overHttp: true,
    value: "DURATION",
    help: "Deny a request after this long; default 10m",
  },
  ...LASTING_SETTINGS,
} as const satisfies Table<TurnSettings>;

export const TREE_SETTINGS = {
  maxDepth: { field: "count", overHttp: true, value: "N", help: "How deep the tree may grow; 1 forbids delegation" },
  budget: { field: "dollars", overHttp: true, value: "USD", help: "Stop the tree when its reported cost passes this" },
  sandbox: { field: "flag", overHttp: true, help: "Confine the tree's files, processes and network" },
  hosts: {
    field: "hosts",
    overHttp: false,
    itemFlag: "host",
    value: "HOST",
    help: "Let the sandbox reach this name or name:port",
  },
  passEnv: {
    field: "variablePatterns",
    overHttp: false,
    itemFlag: "env",
    value: "NAME",
    help: "Pass this variable into the sandbox",
  },
  onLimit: {
    field: "text",
    overHttp: true,
    value: "ACTION",
    help: "At a usage limit: fail, wait, or AGENT to go on",
  },
} as const satisfies Table<TreeSettings>;

export const CHECK_SETTINGS = {
  check: {
    field: "check",
    overHttp: true,
    value: "COMMAND",
    help: "Must pass after the turn, or the agent goes on",
  },
  rounds: { field: "count", overHttp: true, value: "N", help: "Turns in all to pass the check; default 3" },
  protect: {
    field: "patterns",
    overHttp: true,
    itemFlag: "protect",
    value: "GLOB",
    help: "Count these files as tests too",
  },
  allowTestChanges: { field: "flag", overHttp: true, help: "Accept a check that needs changed tests" },
  review: { field: "reviewer", overHttp: true, value: "AGENT", help: "Must approve the work, or the author goes on" },
  reviewRounds: { field: "count", overHttp: true, value: "N", help: "Reviews at most; default 3" },
} as const satisfies Table<CheckSettings>;

export const SETTINGS = { ...TURN_SETTINGS, ...TREE_SETTINGS, ...CHECK_SETTINGS };

export const namesOf = <Name extends string>(settings: Record<Name, Setting>): Name[] =>
  Object.keys(settings) as Name[];

/** Only these settings of a record. */
export function pickSettings<Name extends string, Source extends Record<Name, unknown>>(
  settings: Record<Name, Setting>,
  source: Source,
): Pick<Source, Name> {
  return Object.fromEntries(namesOf(settings).map((name) => [name, source[name]])) as Pick<Source, Name>;
}

export function openOverHttp<Name extends string>(settings: Record<Name, Setting>): Name[] {
  return namesOf(settings).filter((name) => settings[name].overHttp);
}

/** These settings as parameters of a request. */
export function optionalParams<Settings extends Record<string, Setting>>(settings: Settings, fields: ParamFields) {
  const params = Object.entries(settings).map(([name, { field }]) => [name, fields[field].optional()]);
  return Object.fromEntries(params) as {
    -readonly [Name in keyof Settings]: z.ZodOptional<ParamFields[Settings[Name]["field"]]>;
  };
}

/** The same, where null takes a setting back. */
export function nullishParams<Settings extends Record<string, Setting>>(settings: Settings, fields: ParamFields) {
  const params = Object.entries(settings).map(([name, { field }]) => [name, fields[field].nullish()]);
  return Object.fromEntries(params) as {
    -readonly [Name in keyof Settings]: z.ZodOptional<z.ZodNullable<ParamFields[Settings[Name]["field"]]>>;
  };
}
