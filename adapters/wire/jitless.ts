/** For zod, where a schema sees a value or two for each turn. Compiling a parser for it would cost more than it saves. */
export const JITLESS = { jitless: true } as const;
