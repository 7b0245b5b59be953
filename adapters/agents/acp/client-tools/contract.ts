// What an ACP child and its runner exchange. The runner is the process that acts for an agent, confined as the agent is.

export const CLIENT_TOOLS = ["terminal", "files"] as const;
export type ClientTool = (typeof CLIENT_TOOLS)[number];

/** Holds a terminal's id, so that a sweep finds what has left the terminal's process group. */
export const TERMINAL_VARIABLE = "AGENTCTL_TERMINAL";

export interface TerminalOrder {
  readonly terminalId: string;
  /** Without `args`, a line for the shell. */
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly variables: Readonly<Record<string, string>>;
  readonly outputByteLimit: number | undefined;
}

export interface ExitStatus {
  readonly exitCode: number | null;
  readonly signal: string | null;
}

/** The parameters of the runner's one notification, which comes before any answer that tells of the exit. */
export interface TerminalExited extends ExitStatus {
  readonly terminalId: string;
  /** Its end. */
  readonly output: string;
}

export interface FileRead {
  readonly path: string;
  readonly line?: number | null;
  readonly limit?: number | null;
}

export interface FileWrite {
  readonly path: string;
  readonly content: string;
}
