export type JsonSchema = Readonly<Record<string, unknown>>;

/** A reply's value, or why the reply has none. A flaw is a clause about the reply, for the agent and the user alike. */
export type Reading = { readonly value: unknown } | { readonly flaw: string };

/** The journal keeps 256 levels, and the record that holds a value takes one of them. */
export const MAX_DEPTH = 255;
