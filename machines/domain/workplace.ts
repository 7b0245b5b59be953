/** Where a conversation works on another machine, if not where its agent's entry says. */
export interface Workplace {
  readonly cwd?: string;
  readonly repo?: string;
  readonly ref?: string;
  /** The id of a plan's task. */
  readonly task?: string;
}
