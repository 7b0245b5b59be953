/** The client, as the parts of the front need it. */
export interface Editor {
  readonly subagents: boolean;
  readonly notices: boolean;
  update(sessionId: string, update: { readonly sessionUpdate: string; readonly [field: string]: unknown }): void;
  /** Resolves when the editor can take more updates. */
  readonly room: () => Promise<void>;
  askPermission(params: object, signal: AbortSignal): Promise<unknown>;
  /** Missing if the editor shows no forms. */
  readonly showForm?: (params: object, signal: AbortSignal) => Promise<unknown>;
  warn(text: string): void;
}
