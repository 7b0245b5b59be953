import { AgentctlError } from "../../../machines/domain/failure.ts";
import { Overrun } from "../threads/overrun.ts";
import type { Threads } from "../threads/threads.ts";
import { type JsonSchema, MAX_DEPTH, type Reading } from "./types.ts";

const COMPILE_DEADLINE = 3000;
/** Longer, because the check of a reply compiles the schema again. */
const REPLY_DEADLINE = 4000;
/** In characters. Nothing can interrupt `JSON.parse`, so a parse that outgrew its thread's heap would end the process. */
const MAX_LENGTH = 8_000_000;

const COSTLY_KEYWORDS = [
  [/"pattern":"|"patternProperties":/, 'a "pattern" that backtracks'],
  [/"uniqueItems":true/, '"uniqueItems" on a long array'],
  [/"\$(?:ref|dynamicRef)":"/, 'a "$ref" that is followed many times over'],
] as const;

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner));
}

function likelyCause(schema: JsonSchema): string {
  const text = JSON.stringify(schema);
  const causes = COSTLY_KEYWORDS.filter(([keyword]) => keyword.test(text)).map(([, cause]) => cause);
  return causes.length > 0 ? `the schema has ${causes.join(", or ")}` : "the reply is very large";
}

async function flawOf(threads: Threads, schema: JsonSchema, signal?: AbortSignal): Promise<string | undefined> {
  // Checked here, because a value that is deep enough cannot even be copied to a thread.
  if (isDeeperThan(MAX_DEPTH, schema)) return `it is nested more than ${MAX_DEPTH} levels deep`;
  const text = JSON.stringify(schema);
  if (text.length > MAX_LENGTH) return `it is longer than ${MAX_LENGTH} characters`;
  try {
    return await threads.compute({ name: "schemaFlaw", args: [text] }, { deadline: COMPILE_DEADLINE, signal });
  } catch (error) {
    if (error instanceof Overrun) return `compiling it ${error.message}, so make it smaller`;
    throw error;
  }
}

/** Rejects with `usage.invalid` unless replies can be checked against the schema. */
export async function validateSchema(threads: Threads, schema: JsonSchema, signal?: AbortSignal): Promise<void> {
  const flaw = await flawOf(threads, schema, signal);
  if (flaw !== undefined) throw new AgentctlError("usage.invalid", `The schema is not a usable JSON Schema: ${flaw}.`);
}

/** Rejects only for what is no fault of the reply or the schema: an abort, or a thread that cannot start. */
export async function readReply(
  threads: Threads,
  schema: JsonSchema,
  reply: string,
  signal?: AbortSignal,
): Promise<Reading> {
  if (reply.length > MAX_LENGTH) return { flaw: `it is longer than ${MAX_LENGTH} characters` };
  try {
    return await threads.compute(
      { name: "validateReply", args: [JSON.stringify(schema), reply] },
      { deadline: REPLY_DEADLINE, signal },
    );
  } catch (error) {
    if (!(error instanceof Overrun)) throw error;
    return { flaw: `checking it ${error.message}, probably because ${likelyCause(schema)}` };
  }
}
