/**
 * Work whose cost an agent or a file decides. Each entry loads what its computation needs and returns the computation, so a thread
 * loads only what it uses, and no deadline counts the loading.
 */
export const COMPUTATIONS = {
  schemaFlaw: async () => (await import("../schema/validate.ts")).schemaFlaw,
  validateReply: async () => (await import("../schema/validate.ts")).validateReply,
  ruling: async () => (await import("../policy/ruling.ts")).rulingOn,
  matchesPattern: async () => (text: string, pattern: string) => new RegExp(pattern, "u").test(text),
};

export type ComputationName = keyof typeof COMPUTATIONS;
export type Computation<Name extends ComputationName> = Awaited<ReturnType<(typeof COMPUTATIONS)[Name]>>;

export interface ComputationCall<Name extends ComputationName = ComputationName> {
  readonly name: Name;
  readonly args: Parameters<Computation<Name>>;
}
