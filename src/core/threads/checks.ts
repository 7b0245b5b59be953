/**
 * Work whose cost an agent or a file decides. Each entry loads what its check needs and returns the check, so a thread
 * loads only what it uses, and no deadline counts the loading.
 */
export const CHECKS = {
  schemaFlaw: async () => (await import("../schema/validate.ts")).schemaFlaw,
  validateReply: async () => (await import("../schema/validate.ts")).validateReply,
  ruling: async () => (await import("../policy/ruling.ts")).rulingOn,
  matchesPattern: async () => (text: string, pattern: string) => new RegExp(pattern, "u").test(text),
};

export type CheckName = keyof typeof CHECKS;
export type Check<Name extends CheckName> = Awaited<ReturnType<(typeof CHECKS)[Name]>>;

export interface CheckCall<Name extends CheckName = CheckName> {
  readonly name: Name;
  readonly args: Parameters<Check<Name>>;
}
