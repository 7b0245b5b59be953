import type { z } from "zod";

/** An odd value in a field that we can do without must not cost a whole message. */
export const lenient = <Type extends z.ZodType>(type: Type) => type.nullish().catch(undefined);
